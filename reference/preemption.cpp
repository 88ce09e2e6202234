#include "reference/preemption.h"

#include <algorithm>
#include <tuple>

namespace stowage::reference {
namespace {

using Pods = std::vector<const PodOnNode*>;

bool is_more_important(const PodOnNode* a, const PodOnNode* b) {
  if (a->priority != b->priority) return a->priority > b->priority;
  if ((a->gang != nullptr) != (b->gang != nullptr)) return a->gang != nullptr;
  if (a->started != b->started) return a->started < b->started;
  return a->started == kNotStarted ? b->arrived_before(*a) : a->arrived_before(*b);
}

/// What is left of each disruption budget.
class Allowance {
 public:
  explicit Allowance(const Catalog& catalog) {
    catalog.for_each<DisruptionBudget>([&](const DisruptionBudget& each) { left_[&each] = each.allowed; });
  }

  /// Takes a unit from each budget that selects the pod, and returns how many of those are now overdrawn.
  int take(const PodOnNode& pod) {
    int overdrawn = 0;
    for (auto& [budget, left] : left_) {
      if (budget->ns() != pod.pod->ns || budget->selector.empty() || pod.pod->labels.empty()) continue;
      if (!budget->selector.matches(pod.pod->labels) || std::ranges::count(budget->disrupted_pods, pod.name) > 0)
        continue;
      overdrawn += --left < 0 ? 1 : 0;
    }
    return overdrawn;
  }

 private:
  std::map<const DisruptionBudget*, std::int64_t> left_;
};

/// The trial of one node.
class Trial {
 public:
  /// Of a gang that cannot go whole, a `careful` trial takes out no more than the least important spare members.
  Trial(const Attempt& attempt, Filters& filters, NodeIndex index, bool careful)
      : attempt_(attempt), filters_(filters), index_(index), node_(attempt.state.nodes[index]) {
    const Pods removed = removable(careful);
    for (const PodOnNode* pod : removed) take_out(pod);
    const bool makes_room = !removed.empty() && fits();
    if (makes_room) put_back(removed);
    for (const PodOnNode* pod : out_) filters_.add(*pod, node_);
    if (makes_room) list_victims();
  }

  bool breaks_a_gang() const {
    return std::ranges::any_of(doomed_, [&](const Gang* gang) { return !may_go_whole(*gang); });
  }

  /// kube-scheduler's five keys. The lowest wins.
  EvictionKeys cost() const {
    const auto key = [](const PodOnNode* pod) { return std::pair(-std::int64_t{pod->priority}, pod->started); };
    const PodOnNode* first = std::ranges::min(victims, {}, key);
    std::int64_t sum = 0;
    for (const PodOnNode* victim : victims) sum += victim->priority + (std::int64_t{1} << 31);
    return std::tuple(guarded_victims_, first->priority, sum, victims.size(), ~first->started);
  }

  Pods victims;

 private:
  bool fits() { return filters_.judge(node_, index_).is_feasible(); }
  bool is_lower(const PodOnNode* pod) const { return pod->priority < attempt_.entry.priority && !pod->pod->is_static; }

  void take_out(const PodOnNode* pod) {
    if (out_.insert(pod).second) filters_.remove(*pod, node_);
  }

  bool may_go_whole(const Gang& gang) const {
    return std::ranges::all_of(attempt_.state.members_of(gang), [&](const PodOnNode* each) { return is_lower(each); });
  }

  /// By importance.
  Pods removable(bool careful) const {
    Pods candidates = node_.bound_pods;
    std::sort(candidates.rbegin(), candidates.rend(), is_more_important);
    Pods removed;
    std::map<const Gang*, std::size_t> taken;
    for (const PodOnNode* pod : candidates) {
      const Gang* gang = pod->gang;
      if (!is_lower(pod) || (gang != nullptr && gang == attempt_.entry.gang)) continue;
      const bool is_rationed = careful && gang != nullptr && !may_go_whole(*gang);
      if (is_rationed && ++taken[gang] > gang->spare_members(attempt_.state.members_of(*gang).size())) continue;
      removed.insert(removed.begin(), pod);
    }
    return removed;
  }

  void put_back(Pods removed) {
    Allowance allowance(attempt_.state.cluster.catalog);
    for (const PodOnNode* pod : removed) {
      if (allowance.take(*pod) > 0) guarded_.insert(pod);
    }
    std::ranges::stable_partition(removed, [&](const PodOnNode* pod) { return guarded_.contains(pod); });
    std::map<const Gang*, std::size_t> taken;
    for (const PodOnNode* pod : removed) {
      const Gang* gang = pod->gang;
      if (doomed_.contains(gang)) continue;
      out_.erase(pod);
      filters_.add(*pod, node_);
      if (fits()) continue;
      take_out(pod);
      if (gang == nullptr || ++taken[gang] <= gang->spare_members(attempt_.state.members_of(*gang).size())) continue;
      doomed_.insert(gang);
      for (const PodOnNode* other : removed) {
        if (other->gang == gang) take_out(other);
      }
    }
  }

  void list_victims() {
    for (const PodOnNode* pod : out_) {
      if (doomed_.contains(pod->gang)) continue;
      victims.push_back(pod);
      guarded_victims_ += guarded_.contains(pod) ? 1 : 0;
    }
    for (const Gang* gang : doomed_) {
      Allowance allowance(attempt_.state.cluster.catalog);
      for (const PodOnNode* member : attempt_.state.members_of(*gang)) {
        victims.push_back(member);
        guarded_victims_ += allowance.take(*member);
      }
    }
  }

  const Attempt& attempt_;
  Filters& filters_;
  NodeIndex index_;
  NodeState node_;
  std::set<const PodOnNode*> out_;
  std::set<const PodOnNode*> guarded_;
  std::set<const Gang*> doomed_;
  std::int64_t guarded_victims_ = 0;
};

}  // namespace

std::optional<Eviction> find_eviction(const Attempt& attempt, const std::vector<NodeIndex>& tie_order,
                                      std::optional<NodeIndex> nominated) {
  Filters filters(attempt);
  const auto might_yield = [&](NodeIndex node) { return filters.judge(attempt.state.nodes[node], node).might_yield; };
  if (nominated && might_yield(*nominated) && attempt.state.nodes[*nominated].is_making_way_for(attempt.entry.priority))
    return std::nullopt;

  std::optional<Eviction> best;
  for (const NodeIndex node : tie_order) {
    if (!might_yield(node)) continue;
    std::optional<Trial> trial(std::in_place, attempt, filters, node, false);
    if (trial->breaks_a_gang()) trial.emplace(attempt, filters, node, true);
    if (!trial->victims.empty() && (!best || trial->cost() < best->cost)) best = {node, trial->victims, trial->cost()};
  }
  return best;
}

}  // namespace stowage::reference
