#include "host/run/preemption.h"

#include "model/sort_unique.h"

namespace stowage::host {

std::optional<Eviction> Preemptor::find(const PendingPod& pending, NodeId nominated) {
  if (nominated != kNoNode && awaits_victims(pending, nominated)) return std::nullopt;
  const std::optional<Candidate> best = best_candidate(pending);
  if (!best) return std::nullopt;
  if (best->node != last_tried_) {
    prices_.prepare(best->node, pending, state_);
    finder_->try_node(best->node);
  }
  return Eviction{best->node, finder_->victims()};
}

std::optional<EvictionCost> Preemptor::least_cost(const PendingPod& pending) {
  const std::optional<Candidate> best = best_candidate(pending);
  return best ? std::optional(best->cost) : std::nullopt;
}

std::optional<Preemptor::Candidate> Preemptor::best_candidate(const PendingPod& pending) {
  state_.gangs().load();
  finder_.emplace(state_, pending, prices_);
  last_tried_ = kNoNode;
  const std::span<const NodeId> candidates = candidates_for(pending);
  if (candidates.size() <= 1 || pending.needs.refuses_every_node()) {
    Search own;
    bound_nodes(candidates, pending, own);
    return best_of(own, pending);
  }
  const PodClass& pod_class = *pending.pod_class;
  const auto* const spread =
      std::ranges::find(pod_class.counts.coarse, TopologyCount::Effect::kLimitedPeers, &TopologyCount::effect);
  if (spread == pod_class.counts.coarse.end()) return best_in({}, candidates, pending);

  pod_class.counts.catch_up();
  const LabelColumn& key = spread->table->key();
  std::optional<Candidate> best;
  for (ValueId domain = 0; domain < key.domain_count(); ++domain) {
    const std::span<const NodeId> nodes = key.nodes_in(domain);
    if (nodes.empty()) continue;
    const Sector sector{spread, domain, pod_class.excess(*spread, nodes.front())};
    const std::optional<Candidate> found =
        best_in(sector, nodes.size() < candidates.size() ? nodes : candidates, pending);
    if (found && (!best || is_worse(*best, *found))) best = found;
  }
  return best;
}

std::optional<Preemptor::Candidate> Preemptor::best_in(const Sector& sector, std::span<const NodeId> nodes,
                                                       const PendingPod& pending) {
  Search& search = shared_search(sector, pending);
  const auto keep_own_nodes = [&] {
    std::erase_if(changed_, [&](NodeId node) { return !sector.has(node) || !pending.domain.admits(node); });
  };
  const bool follows = collect_changes(search, sector, pending);
  keep_own_nodes();
  sort_unique(changed_);
  if (follows && changed_.size() + search.heap.size() <= 2 * nodes.size()) {
    for (const NodeId node : changed_) search.retried_in[node] = search.round;
  } else {
    search.heap.clear();
    search.retried_in.clear();
    changed_.assign(nodes.begin(), nodes.end());
    keep_own_nodes();
  }
  bound_nodes(changed_, pending, search);
  return best_of(search, pending);
}

std::optional<Preemptor::Candidate> Preemptor::best_of(Search& search, const PendingPod& pending) {
  const auto is_stale = [&](const Candidate& candidate) {
    const auto retried = search.retried_in.find(candidate.node);
    return retried != search.retried_in.end() && retried->second > candidate.round;
  };
  // Where bounds say little, ever more nodes are tried at once, and so on every thread.
  for (std::size_t batch = 1;; batch *= 2) {
    untried_.clear();
    while (!search.heap.empty() && untried_.size() < batch) {
      const Candidate& best = search.heap.front();
      if (!is_stale(best) && best.is_tried) break;
      if (!is_stale(best)) untried_.push_back(best);
      std::ranges::pop_heap(search.heap, std::bind_front(&Preemptor::is_worse, this));
      search.heap.pop_back();
    }
    if (untried_.empty()) return search.heap.empty() ? std::nullopt : std::optional(search.heap.front());
    try_nodes(untried_, pending, search);
  }
}

/// No eviction lifts a static filter.
std::span<const NodeId> Preemptor::candidates_for(const PendingPod& pending) {
  constexpr std::size_t kMostCandidatesKept = 4'000'000;
  const PackedCluster& cluster = state_.cluster();
  if (candidates_made_ > std::max(kMostCandidatesKept, 8 * cluster.nodes().node_count())) {
    searches_.clear();
    allowed_.clear();
    candidates_made_ = 0;
  }
  const std::span<const NodeId> candidates = state_.candidates(pending);
  if (candidates.size() < cluster.nodes().node_count()) return candidates;
  const auto [allowed, is_new] = allowed_.try_emplace(pending.pod_class->statics);
  for (const NodeId node : std::span(cluster.nodes().occupied_rows()).first(is_new ? candidates.size() : 0)) {
    if (cluster.is_allowed(*pending.pod_class, node)) allowed->second.push_back(node);
  }
  if (is_new) candidates_made_ += allowed->second.size() / 8;
  return allowed->second;
}

bool Preemptor::awaits_victims(const PendingPod& pending, NodeId nominated) {
  if (!state_.node_pods().are_making_way(nominated, pending.entry->priority)) return false;
  return NodeTrial(state_, pending).verdict_on(nominated).might_yield;
}

Preemptor::Search& Preemptor::shared_search(const Sector& sector, const PendingPod& pending) {
  // A pod spares its own gang, which matters only if that has pods of lower priority.
  const Gang* gang = pending.entry->gang;
  if (gang != nullptr && state_.gangs()[*gang].lowest_priority >= pending.entry->priority) gang = nullptr;
  return searches_[{pending.class_id, Rules::likeness_of(pending.needs), pending.domain.key, pending.domain.value, gang,
                    sector.domain, sector.excess}];
}

/// Fills `changed_`, or returns false if any node's answer may have changed.
bool Preemptor::collect_changes(Search& search, const Sector& sector, const PendingPod& pending) {
  const bool is_new = search.round++ == 0;
  const auto news_in = [&](auto log, std::size_t& read) {
    return log.subspan(is_new ? read = log.size() : std::exchange(read, log.size()));
  };
  const std::span<const NodeId> touched = news_in(state_.touched(), search.touched_read);
  changed_.assign(touched.begin(), touched.end());

  // Which of a gang's members are spare, and what it costs whole, depend on all of them.
  absl::flat_hash_set<const Gang*> gangs;
  for (const Gang* gang : news_in(state_.gangs().log(), search.gangs_read)) {
    if (state_.gangs()[*gang].lowest_priority >= pending.entry->priority || !gangs.insert(gang).second) continue;
    for (const auto& [node, members] : state_.gangs()[*gang].members_by_node) changed_.push_back(node);
  }
  const bool domains_suffice = collect_moved_domains(search, sector, *pending.pod_class);
  const bool policy_suffices = state_.collect_policy_changes(pending, search.policy, changed_);
  return search.stale_nodes.collect(state_, pending, changed_) && domains_suffice && policy_suffices && !is_new;
}

bool Preemptor::collect_moved_domains(Search& search, const Sector& sector, const PodClass& pod_class) {
  if (!pod_class.is_filtered_by_counts) return true;
  bool suffices = !search.counts.empty();
  pod_class.counts.catch_up();
  search.counts.resize(pod_class.counts.size());
  auto next = search.counts.begin();
  absl::flat_hash_set<ValueId> domains;
  pod_class.counts.for_each([&](const TopologyCount& count) {
    CountSeen& seen = *next++;
    CountTable& table = *count.table;
    const bool is_spread = count.effect == TopologyCount::Effect::kLimitedPeers;
    if (!count.filters() || &count == sector.spread) return;
    const auto news = std::span(table.moves()).subspan(std::exchange(seen.moves, table.moves().size()));
    const std::int64_t level = is_spread ? table.least() : table.inhabited_domains();
    const std::int64_t level_before = std::exchange(seen.level, level);
    // While all partners may be on one node, evicting them there would let the pod be the first.
    const bool is_waivable = count.effect == TopologyCount::Effect::kRefuseIfNone;
    if (is_spread ? level != level_before : is_waivable && !news.empty() && std::min(level, level_before) <= 1)
      suffices = false;
    domains.clear();
    for (const Move move : news.first(suffices ? news.size() : 0)) {
      const ValueId domain = table.key()[move.node];
      if (domain != kNoValue && domains.insert(domain).second)
        std::ranges::copy(table.key().nodes_in(domain), std::back_inserter(changed_));
    }
  });
  return suffices;
}

void Preemptor::bound_nodes(std::span<const NodeId> nodes, const PendingPod& pending, Search& search) {
  estimates_.begin(pending, nodes.size());
  const bool was_empty = search.heap.empty();
  for (const NodeId node : nodes) {
    if (!state_.cluster().is_allowed(*pending.pod_class, node)) continue;
    const auto estimate = estimates_.estimate(node);
    if (!estimate) continue;
    search.heap.push_back({estimate->cost, node, search.round, estimate->is_exact, estimate->is_shared});
    if (!was_empty) std::ranges::push_heap(search.heap, std::bind_front(&Preemptor::is_worse, this));
    ++candidates_made_;
  }
  if (was_empty) std::ranges::make_heap(search.heap, std::bind_front(&Preemptor::is_worse, this));
}

void Preemptor::try_nodes(std::span<const Candidate> untried, const PendingPod& pending, Search& search) {
  for (const Candidate& each : untried.first(state_.gangs().empty() ? 0 : untried.size()))
    prices_.prepare(each.node, pending, state_);
  costs_.resize(untried.size());
  constexpr std::size_t kNodesPerPart = 128;
  if (untried.size() <= kNodesPerPart) {
    for (std::size_t i = 0; i < untried.size(); ++i) costs_[i] = finder_->try_node(last_tried_ = untried[i].node);
  } else {
    run_on_team(untried.size(), kNodesPerPart, [&](std::size_t first, std::size_t end) {
      VictimFinder finder = *finder_;
      for (std::size_t i = first; i < end; ++i) costs_[i] = finder.try_node(untried[i].node);
    });
  }
  for (std::size_t i = 0; i < untried.size(); ++i) {
    if (untried[i].is_shared) estimates_.share(untried[i].node, costs_[i]);
    if (!costs_[i]) continue;
    search.heap.push_back({*costs_[i], untried[i].node, untried[i].round, true});
    std::ranges::push_heap(search.heap, std::bind_front(&Preemptor::is_worse, this));
  }
}

bool Preemptor::is_worse(const Candidate& a, const Candidate& b) const {
  const auto order = a.cost.keys() <=> b.cost.keys();
  return order != 0 ? order > 0 : state_.cluster().nodes().wins_tie(b.node, a.node);
}

}  // namespace stowage::host
