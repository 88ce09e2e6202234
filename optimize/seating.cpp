#include "optimize/seating.h"

#include <cmath>
#include <numeric>

#include "host/run/node_trial.h"

namespace stowage::optimize {
namespace {

/// Bounded, so that a run can end before its time limit.
std::int64_t trials_for(std::int64_t pods, std::int64_t of_all) {
  constexpr std::int64_t kForEachPod = 20'000;
  constexpr std::int64_t kMost = 60'000'000;
  return pods * std::min(kForEachPod, kMost / std::max<std::int64_t>(1, of_all));
}

}  // namespace

Seating::Seating(RunState& state, const Problem& problem, const Relaxation& relaxation, const Plan& by_default,
                 Deadline& deadline)
    : state_(state), problem_(problem), relaxation_(relaxation), by_default_(by_default), deadline_(deadline) {
  for (const Problem::Kind& kind : problem.kinds) {
    if (kind.entry().gang != nullptr) members_[kind.entry().gang].push_back(static_cast<KindId>(waiting_.size()));
    waiting_.push_back(kind.count);
    cursors_.emplace_back(state.plan(), kind.ranges);
  }
}

void Seating::seat_most_pods(bool fixed_go_first) {
  seat_fixed_pods(fixed_go_first);
  std::vector<Shelf> groups;
  for (const NodeGroup& group : relaxation_.groups()) groups.push_back({group.nodes});
  std::vector<std::int64_t> admitted(waiting_.size());
  std::vector<std::size_t> bucket_of(waiting_.size());
  std::vector<std::vector<double>> shares;
  for (const Bucket& bucket : relaxation_.buckets()) {
    const std::span<const double> given = relaxation_.shares_of(shares.size());
    std::int64_t left = std::llround(std::accumulate(given.begin(), given.end(), 0.0));
    for (const KindId kind : bucket) {
      left -= admitted[kind] = std::clamp<std::int64_t>(left, 0, waiting_[kind]);
      bucket_of[kind] = shares.size();
    }
    shares.emplace_back(given.begin(), given.end());
  }
  on_seat_ = [&](KindId kind, NodeId node) { --shares[bucket_of[kind]][relaxation_.group_of(node)]; };
  // First the groups that are owed most of its bucket, and then the cheapest.
  const ShelvesFor shelves_for = [&](KindId kind) {
    std::vector<std::tuple<double, double, Shelf*>> order;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      if (relaxation_.groups()[group].capacity_for(problem_.kinds[kind]) == 0) continue;
      order.emplace_back(-std::max(0.5, shares[bucket_of[kind]][group]),
                         relaxation_.price_of(problem_.kinds[kind].size, group), &groups[group]);
    }
    std::ranges::sort(order);
    Shelves shelves;
    for (const auto& each : order) shelves.push_back(std::get<Shelf*>(each));
    return shelves;
  };

  std::map<std::int32_t, std::vector<KindId>, std::greater<>> tiers;
  for (KindId kind = 0; kind < waiting_.size(); ++kind) tiers[problem_.kinds[kind].entry().priority].push_back(kind);
  for (const auto& [priority, tier] : tiers) seat_tier(tier, admitted, shelves_for);
  on_seat_ = {};
  bind_movable_pods();
}

void Seating::seat_tier(std::span<const KindId> tier, std::span<const std::int64_t> admitted,
                        const ShelvesFor& shelves_for) {
  std::vector<KindId> order(tier.begin(), tier.end());
  std::ranges::stable_sort(
      order, {}, [&](KindId kind) { return std::pair(problem_.kinds[kind].is_movable, -problem_.kinds[kind].bulk); });
  for (const KindId kind : order) seat(kind, admitted[kind], shelves_for);

  std::map<KindId, double> prices;
  for (const KindId kind : order) prices[kind] = relaxation_.cost_of(problem_.kinds[kind]);
  std::ranges::stable_sort(order, {}, [&](KindId kind) { return prices.at(kind); });
  for (const KindId kind : order) seat(kind, waiting_[kind], shelves_for);

  std::vector<std::int64_t> left(waiting_.size());
  std::int64_t pods = 0;
  for (const KindId kind : tier) {
    left[kind] = waiting_[kind];
    pods += problem_.kinds[kind].count;
  }
  search_.pack_more(left, trials_for(pods, state_.plan().size()));
  for (const KindId kind : tier) waiting_[kind] = left[kind];
}

void Seating::seat_on_fewest_nodes(const Plan* start) {
  seat_fixed_pods(true);
  if (start != nullptr) copy_seats(*start);
  std::vector<std::pair<double, double>> worth;
  for (NodeId node{}; node < problem_.nodes; ++node) {
    const std::span<const std::int64_t> room = problem_.room_of(node);
    worth.emplace_back(relaxation_.price_of(room, relaxation_.group_of(node)),
                       std::inner_product(room.begin(), room.end(), problem_.scale.begin(), 0.0));
  }
  const std::vector<KindId> order = choosiest_first();
  const auto seat_all = [&] {
    Shelf open{.candidates = 64};
    Shelf closed{.candidates = 1};
    std::vector<bool> is_open(problem_.nodes);
    for (NodeId node{}; node < problem_.nodes; ++node)
      ((is_open[node] = packing_.is_in_use(node)) ? open : closed).nodes.push_back(node);
    std::ranges::stable_sort(closed.nodes, std::greater(), [&](NodeId node) { return worth[node]; });
    on_seat_ = [&](KindId, NodeId node) {
      if (!is_open[node]) open.nodes.push_back(node);
      is_open[node] = true;
    };
    for (std::int64_t before = -1, left = 0; before != left;) {  // One pod's partner may come after it.
      for (const KindId kind : order) seat(kind, waiting_[kind], [&](KindId) { return Shelves{&open, &closed}; });
      before = std::exchange(left, std::accumulate(waiting_.begin(), waiting_.end(), std::int64_t{0}));
    }
    on_seat_ = {};
  };
  seat_all();
  const std::int64_t trials = trials_for(state_.plan().size(), state_.plan().size()) / 4;
  search_.pack_more(waiting_, trials);
  search_.empty_nodes(trials);
  bind_movable_pods();
  seat_all();
}

/// The choosiest take their nodes, those that need most nodes open them, and the smallest fill the gaps.
std::vector<Seating::KindId> Seating::choosiest_first() const {
  std::vector<std::int64_t> choices;
  for (const std::vector<bool>& mask : problem_.masks) choices.push_back(std::ranges::count(mask, true));
  std::vector<KindId> order(waiting_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](KindId index) {
    const Problem::Kind& kind = problem_.kinds[index];
    return std::tuple(choices[kind.mask], kind.most_on_a_node == 1 ? -kind.count : 0, kind.is_movable, -kind.bulk);
  });
  return order;
}

/// Those that the rules allow without the pods that are not bound yet.
void Seating::copy_seats(const Plan& plan) {
  std::map<PodIndex, KindId> kinds_by_first_pod;
  for (KindId kind = 0; kind < waiting_.size(); ++kind) {
    for (const PodRange& range : problem_.kinds[kind].ranges) kinds_by_first_pod[range.first] = kind;
  }
  for (const PodRange& range : problem_.fixed) kinds_by_first_pod[range.first] = UINT32_MAX;
  on_seat_ = [](KindId, NodeId) {};
  for (const PodIndex pod : plan.bind_order()) {
    const KindId kind = std::prev(kinds_by_first_pod.upper_bound(pod))->second;
    if (kind == UINT32_MAX || waiting_[kind] == 0) continue;
    Shelf own{{state_.cluster().nodes().id_of(plan.node(pod))}};
    seat_one(kind, {&own}, {});
  }
}

/// The default plan has packed them as tightly as they ask, so each gets the same nodes, or is left to the engine.
void Seating::keep_nested_gangs() {
  const PackedCluster& cluster = state_.cluster();
  std::map<std::uint32_t, std::vector<PodIndex>> gangs;
  for (const PodIndex pod : by_default_.bind_order()) {
    const Gang* gang = cluster.backlog().entry_of(pod).gang;
    if (gang != nullptr && gang->is_nested()) gangs[gang->id].push_back(pod);
  }
  for (const auto& [id, pods] : gangs) {
    const Journal::Mark before = state_.journal().mark();
    if (!std::ranges::all_of(pods, std::bind_front(&Seating::repeat_placement, this)) ||
        !state_.gangs().has_started(*cluster.backlog().entry_of(pods.front()).gang)) {
      state_.journal().roll_back(before);
      continue;
    }
    for (const PodIndex pod : pods) {
      packing_.reserve(problem_.size_of(cluster.range_of(pod), cluster), cluster.nodes().id_of(by_default_.node(pod)),
                       1, true);
    }
  }
}

bool Seating::repeat_placement(PodIndex pod) {
  const PodRange& range = state_.cluster().range_of(pod);
  const NodeId node = state_.cluster().nodes().id_of(by_default_.node(pod));
  const PendingPod pending = state_.pending_pod(range, pod, state_.gangs().domain_for(*range.entry));
  if (state_.is_held(pending.account) || !NodeTrial(state_, pending).verdict_on(node).is_feasible()) return false;
  state_.place(pending, node);
  return true;
}

void Seating::seat_fixed_pods(bool seats_all) {
  std::vector<PodRange> ranges = problem_.fixed;
  const bool has_gangs = std::erase_if(ranges, [](const PodRange& range) { return range.entry->gang != nullptr; }) > 0;
  if (has_gangs && seats_all) keep_nested_gangs();
  const auto rest = std::ranges::stable_partition(
      ranges, [&](const PodRange& range) { return problem_.homes.contains(range.first); });
  if (!seats_all) ranges.erase(rest.begin(), rest.end());
  for (const PodRange& range : ranges) {
    const Problem::Vector size = problem_.size_of(range, state_.cluster());
    for (PodIndex pod = range.first; pod < range.end(); ++pod) {
      const PendingPod pending = state_.pending_pod(range, pod, {});
      if (state_.is_held(pending.account)) break;
      NodeTrial trial(state_, pending);
      const auto is_feasible = [&](NodeId node) { return node != kNoNode && trial.verdict_on(node).is_feasible(); };
      NodeId node = problem_.homes.contains(pod) ? problem_.homes.at(pod) : state_.nominated_node(*range.entry);
      if (!is_feasible(node)) {
        const std::span<const NodeId> candidates = state_.candidates(pending);
        const auto found = std::ranges::find_if(candidates, is_feasible);
        if (found == candidates.end()) continue;
        node = *found;
      }
      state_.place(pending, node);
      packing_.reserve(size, node, 1, !belongs_to_its_node(*range.entry->pod, range.entry->workload));
    }
  }
}

void Seating::seat(KindId kind, std::int64_t most, const ShelvesFor& shelves_for) {
  const Gang* gang = problem_.kinds[kind].entry().gang;
  if (most == 0 || deadline_.has_passed()) return;
  ++visits_;
  if (gang != nullptr && !state_.gangs().has_started(*gang)) start_gang(*gang, shelves_for);
  if (gang != nullptr && !state_.gangs().has_started(*gang)) return;
  const GangDomain domain = gang != nullptr ? state_.gangs()[*gang].domain() : GangDomain();
  for (most = std::min(most, waiting_[kind]); most > 0 && seat_one(kind, shelves_for(kind), domain); --most) {
    if (deadline_.has_passed()) return;
  }
}

void Seating::start_gang(const Gang& gang, const ShelvesFor& shelves_for) {
  const GangDomain settled = state_.gangs()[gang].domain();
  const ValueId domains = settled.is_open() ? settled.key->domain_count() : 1;
  for (ValueId value = 0; value < domains && !deadline_.has_passed(); ++value) {
    const GangDomain domain = settled.is_open() ? GangDomain{settled.key, value} : settled;
    Shelf own{{domain.nodes().begin(), domain.nodes().end()}};
    const Journal::Mark before = state_.journal().mark();
    const std::size_t bound_before = bound_.size();
    for (const KindId kind : members_.at(&gang)) {
      while (waiting_[kind] > 0 && !state_.gangs().has_started(gang) &&
             seat_one(kind, domain.key != nullptr ? Shelves{&own} : shelves_for(kind), domain)) {
      }
    }
    if (state_.gangs().has_started(gang)) return;
    state_.journal().roll_back(before);
    for (; bound_.size() > bound_before; bound_.pop_back()) {
      const auto [kind, node] = bound_.back();
      packing_.reserve(problem_.kinds[kind].size, node, -1, true);
      ++waiting_[kind];
      cursors_[kind] = Cursor(state_.plan(), problem_.kinds[kind].ranges);
    }
  }
}

PendingPod Seating::next_pod(KindId kind, GangDomain domain) {
  const PodRange next = cursors_[kind].peek().value();
  return state_.pending_pod(next, next.first, domain);
}

bool Seating::seat_one(KindId kind, const Shelves& shelves, GangDomain domain) {
  std::optional<PendingPod> pending;
  std::optional<NodeTrial> trial;
  if (!problem_.kinds[kind].is_movable || binds_at_once_) {
    if (state_.is_held(pending.emplace(next_pod(kind, domain)).account)) return false;
    trial.emplace(state_, *pending);
  }
  for (Shelf* shelf : shelves) {
    const std::optional<NodeId> node =
        choose(kind, *shelf, [&](NodeId each) { return !trial || trial->verdict_on(each).is_feasible(); });
    if (!node) continue;
    pending ? bind(*pending, kind, *node) : packing_.add(kind, *node);
    --waiting_[kind];
    on_seat_(kind, *node);
    return true;
  }
  return false;
}

std::optional<NodeId> Seating::choose(KindId kind, Shelf& shelf, absl::FunctionRef<bool(NodeId)> is_feasible) {
  const Problem::Vector& size = problem_.kinds[kind].size;
  std::optional<NodeId> best;
  double least = INFINITY;
  if (std::exchange(shelf.visit, visits_) != visits_ || !problem_.kinds[kind].is_movable) shelf.spent = 0;
  if (shelf.candidates == 1 || shelf.next < shelf.spent) shelf.next = shelf.spent;
  for (std::size_t looked = shelf.spent, found = 0; looked < shelf.nodes.size() && found < shelf.candidates; ++looked) {
    if (shelf.next >= shelf.nodes.size()) shelf.next = shelf.spent;
    const NodeId node = shelf.nodes[shelf.next++];
    if (!packing_.has_room(size, node) || !packing_.admits(kind, node) || !is_feasible(node)) continue;
    ++found;
    if (const double added = packing_.imbalance_added_by(size, node); added < least)
      std::tie(least, best) = std::pair(added, node);
  }
  if (!best || shelf.candidates == 1) shelf.spent = best ? shelf.next - 1 : shelf.nodes.size();
  return best;
}

void Seating::bind(const PendingPod& pending, KindId kind, NodeId node) {
  state_.place(pending, node);
  packing_.reserve(problem_.kinds[kind].size, node, 1, true);
  bound_.emplace_back(kind, node);
}

void Seating::bind_movable_pods() {
  binds_at_once_ = true;
  for (NodeId node{}; node < problem_.nodes; ++node) {
    while (!packing_.pods_on(node).empty()) {
      const KindId kind = packing_.remove(node, 0);
      const PendingPod pending = next_pod(kind, {});
      if (NodeTrial(state_, pending).verdict_on(node).is_feasible()) {
        bind(pending, kind, node);
      } else {
        ++waiting_[kind];
      }
    }
  }
}

}  // namespace stowage::optimize
