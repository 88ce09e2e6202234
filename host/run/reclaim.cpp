#include "host/run/reclaim.h"

#include <algorithm>
#include <tuple>

#include "controlplane/borrowers.h"

namespace stowage::host {

std::optional<Eviction> Reclaimer::find(const PendingPod& pending) {
  if (!hosts_) list_hosts();
  follow_changes();
  const QueueEntry& entry = *pending.entry;
  const bool is_plain = entry.gang == nullptr && !entry.is_nominated && !pending.pin && !Rules::vary_by_pod(entry);
  const std::pair sort(pending.class_id, pending.account);
  const std::pair stamp(touched_read_, state_.policy()->version());
  if (is_plain && failures_.contains(sort) && failures_.at(sort) == stamp) return std::nullopt;

  borrowers_.clear();
  NodeTrial trial(state_, pending);
  std::optional<Eviction> best;
  Cost least;
  const auto beats_best = [&](Cost cost, NodeId node) {
    return !best || (cost != least ? cost < least : state_.cluster().nodes().wins_tie(node, best->node));
  };
  for (Host& host : *hosts_) {
    if (!beats_best({host.lowest_priority, 1}, host.node)) break;
    if (host.bounded != pending.pod_class->demand) bound_victims(host, *pending.pod_class);
    if (!host.fewest_victims || !beats_best({host.lowest_priority, *host.fewest_victims}, host.node)) continue;
    Eviction eviction{host.node};
    std::int32_t priority = INT32_MIN;
    for (const Borrower* borrower : try_node(host.node, pending, trial)) {
      priority = std::max(priority, borrower->priority);
      for (const PodOnNode* pod : borrower->pods) eviction.victims.push_back(*pod);
    }
    const Cost cost{priority, eviction.victims.size()};
    if (eviction.victims.empty() || !beats_best(cost, host.node)) continue;
    least = cost;
    best = std::move(eviction);
  }
  if (is_plain && !best) failures_[sort] = stamp;
  return best;
}

void Reclaimer::list_hosts() {
  state_.gangs().load();
  touched_read_ = state_.touched().size();
  const NodeTable& nodes = state_.cluster().nodes();
  const Priorities priorities(state_.cluster().backlog().cluster());
  absl::flat_hash_map<NodeId, std::int32_t> lowest;
  for (const BoundPod& each : state_.policy()->bound_pods()) {
    if (!state_.loans().has_borrowed(state_.loans().holder_of(*each.pod))) continue;
    std::int32_t& priority = lowest.try_emplace(nodes.id_of(each.node), INT32_MAX).first->second;
    priority = std::min(priority, priorities.priority_of(*each.pod->spec));
  }
  hosts_.emplace();
  for (const auto& [node, priority] : lowest) hosts_->push_back({node, priority});
  std::ranges::sort(*hosts_, [&](const Host& a, const Host& b) {
    if (a.lowest_priority != b.lowest_priority) return a.lowest_priority < b.lowest_priority;
    return a.node != b.node && nodes.wins_tie(a.node, b.node);
  });
  for (Host& host : *hosts_) by_node_[host.node] = &host;
}

void Reclaimer::follow_changes() {
  const std::span<const NodeId> touched = state_.touched();
  for (const NodeId node : touched.subspan(std::exchange(touched_read_, touched.size()))) {
    if (const auto host = by_node_.find(node); host != by_node_.end()) host->second->bounded = nullptr;
  }
}

bool Reclaimer::is_suspect(const PodOnNode& pod) {
  if (pod.queued) return false;
  const auto [known, is_new] = is_suspect_.try_emplace(pod.pod);
  if (is_new) {
    known->second = state_.loans().has_borrowed(state_.loans().holder_of(*pod.pod)) &&
                    may_be_reclaimed(*pod.pod, pod.priority, *state_.cluster().backlog().policy());
  }
  return known->second;
}

void Reclaimer::bound_victims(Host& host, const PodClass& pod_class) {
  host.bounded = pod_class.demand;
  host.fewest_victims.reset();
  absl::InlinedVector<const PodOnNode*, 16> suspects;
  for (const PodOnNode& pod : state_.node_pods().load(host.node)) {
    if (is_suspect(pod)) suspects.push_back(&pod);
  }
  if (suspects.empty()) return;
  const kernels::ResourceBlock resources = state_.cluster().columns().resources.block();
  Amount fewest = 1;
  for (const kernels::Row& need : state_.cluster().needs_of(pod_class)) {
    const Amount shortfall = Amount{need.amount} - resources.free[resources.at({need.column}, host.node)];
    if (shortfall <= 0) continue;
    std::int64_t largest = 0;
    for (const PodOnNode* pod : suspects) largest = std::max(largest, pod->load->footprint[need.column]);
    if (largest == 0) return;
    fewest = std::max(fewest, (shortfall + largest - 1) / largest);
  }
  if (fewest <= std::ssize(suspects)) host.fewest_victims = static_cast<std::size_t>(fewest);
}

const Reclaimer::Borrower& Reclaimer::borrower_with(const PodOnNode& pod, const PendingPod& pending) {
  const auto [known, is_new] = borrowers_.try_emplace(pod.gang != nullptr ? static_cast<const void*>(pod.gang) : &pod);
  Borrower& borrower = known->second;
  const Loans& loans = state_.loans();
  if (!is_new) return borrower;
  borrower.holder = loans.holder_of(*pod.pod);
  if ((pod.gang != nullptr && pod.gang == pending.entry->gang) || !loans.has_claim(*pending.entry, borrower.holder))
    return borrower;
  std::vector<const PodOnNode*> pods;
  if (pod.gang == nullptr) {
    pods.push_back(&pod);
  } else {
    for (const auto& [host, count] : state_.gangs()[*pod.gang].members_by_node) {
      for (const PodOnNode& member : state_.node_pods().load(host)) {
        if (member.gang == pod.gang) pods.push_back(&member);
      }
    }
  }
  borrower.amounts.resize(loans.units().size());
  for (const PodOnNode* each : pods) {
    if (!is_suspect(*each) || loans.holder_of(*each->pod) != borrower.holder) return borrower;
    std::ranges::transform(borrower.amounts, loans.requests_of(*each->pod), borrower.amounts.begin(), std::plus());
    borrower.priority = std::max(borrower.priority, each->priority);
    borrower.started = std::min(borrower.started, each->started);
  }
  borrower.first = std::ranges::min(pods, {}, [](const PodOnNode* each) { return each->name; });
  borrower.pods = std::move(pods);
  return borrower;
}

/// Of those that the pod requests, the ones that the node is short of, or else all.
std::vector<std::size_t> Reclaimer::lacking_units(NodeId node, const PendingPod& pending) const {
  std::vector<std::size_t> requested;
  std::vector<std::size_t> lacking;
  const std::span<const std::string_view> units = state_.loans().units();
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    Amount total = pending.entry->pod->spec->requests.held.amount(units[unit]);
    if (total == 0) continue;
    requested.push_back(unit);
    for (const PodOnNode& pod : state_.node_pods().on(node)) total += pod.pod->spec->requests.held.amount(units[unit]);
    if (total > state_.cluster().nodes()[node].allocatable.amount(units[unit])) lacking.push_back(unit);
  }
  return lacking.empty() ? requested : lacking;
}

/// In the order in which they are taken.
Reclaimer::Borrowers Reclaimer::borrowers_on(NodeId node, std::size_t unit, const PendingPod& pending) {
  std::vector<std::pair<const Borrower*, Amount>> sizes;
  for (const PodOnNode& pod : state_.node_pods().on(node)) {
    const Borrower* borrower = is_suspect(pod) ? &borrower_with(pod, pending) : nullptr;
    if (borrower == nullptr || borrower->pods.empty()) continue;
    auto size = std::ranges::find(sizes, borrower, [](const auto& each) { return each.first; });
    if (size == sizes.end()) size = sizes.emplace(size, borrower, 0);
    size->second += pod.pod->spec->requests.held.amount(state_.loans().units()[unit]);
  }
  std::ranges::sort(sizes, {}, [](const auto& each) {
    const Borrower& borrower = *each.first;
    return std::tuple(borrower.priority, borrower.pods.size(), -each.second, ~borrower.started,
                      std::string_view(borrower.first->pod->ns), borrower.first->name);
  });
  Borrowers borrowers;
  for (const auto& [borrower, size] : sizes) borrowers.push_back(borrower);
  return borrowers;
}

Reclaimer::Borrowers Reclaimer::try_node(NodeId node, const PendingPod& pending, NodeTrial& trial) {
  if (!trial.verdict_on(node).might_yield) return {};
  const Loans& loans = state_.loans();
  const NodeIndex index = state_.cluster().nodes().index_of(node);
  const auto move = [&](const Borrower& borrower, int sign) {
    for (const PodOnNode* pod : borrower.pods) {
      if (pod->node == index) trial.move(*pod, sign);
    }
    return trial.verdict().is_feasible();
  };
  const std::vector<std::size_t> lacking = lacking_units(node, pending);
  const QueueId claimant = loans.holder_of(*pending.entry->pod);
  Borrowers taken;
  std::vector<const Loans::Loss*> losses;
  bool fits = false;
  for (const Borrower* borrower : borrowers_on(node, lacking.front(), pending)) {
    const auto can_spare = [&](std::size_t unit) { return loans.can_spare(*borrower, losses, unit, claimant); };
    if (fits || std::ranges::none_of(lacking, can_spare)) continue;
    losses.push_back(taken.emplace_back(borrower));
    fits = move(*borrower, -1);
  }
  if (!fits) return {};
  for (std::size_t i = taken.size(); i-- > 0;) {
    if (move(*taken[i], 1)) {
      taken[i] = nullptr;
    } else {
      move(*taken[i], -1);
    }
  }
  std::erase(taken, nullptr);
  return taken;
}

}  // namespace stowage::host
