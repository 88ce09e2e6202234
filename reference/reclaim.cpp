#include "reference/reclaim.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "controlplane/borrowers.h"

namespace stowage::reference {
namespace {

/// One pod, or a whole gang.
using Crew = std::vector<const PodOnNode*>;

std::int32_t top_priority_of(const Crew& pods) { return std::ranges::max(pods, {}, &PodOnNode::priority)->priority; }

/// The trial of one node.
class ReclaimTrial {
 public:
  ReclaimTrial(const Attempt& attempt, NodeIndex index, const Entitlements& entitlements)
      : attempt_(attempt),
        index_(index),
        node_(attempt.state.nodes[index]),
        before_(entitlements),
        after_(entitlements) {
    const std::vector<std::string_view> requested = before_.units_of(attempt.pod);
    std::ranges::copy_if(requested, std::back_inserter(lacking_), [&](std::string_view unit) {
      return Amount{node_.used.amount(unit)} + attempt.spec.requests.held.amount(unit) >
             node_.node->allocatable.amount(unit);
    });
    if (lacking_.empty()) lacking_ = requested;
  }

  /// Empty if no eviction makes room.
  Crew find_victims() && {
    if (lacking_.empty() || !filters_.judge(node_, index_).might_yield) return {};
    std::vector<Crew> taken;
    for (const auto& [rank, crew] : borrowers()) {
      if (!fits() && take_if_spare(crew)) taken.push_back(crew);
    }
    if (!fits()) return {};
    Crew victims;
    for (const Crew& crew : std::views::reverse(taken)) {
      move(crew, 1);
      if (fits()) continue;
      move(crew, -1);
      victims.insert(victims.end(), crew.begin(), crew.end());
    }
    return victims;
  }

 private:
  using Rank = std::tuple<std::int32_t, std::size_t, Amount, std::int64_t, std::string_view, std::string_view>;

  bool fits() { return filters_.judge(node_, index_).is_feasible(); }

  void move(const Crew& crew, int sign) {
    for (const PodOnNode* pod : crew) {
      if (pod->node == index_) sign > 0 ? filters_.add(*pod, node_) : filters_.remove(*pod, node_);
    }
  }

  /// The lowest priority first, then the fewest pods, the largest on this node, and the latest started.
  std::map<Rank, Crew> borrowers() const {
    std::map<Rank, Crew> crews;
    for (const PodOnNode* pod : node_.bound_pods) {
      const QueueId holder = before_.holder_of(*pod->pod);
      const Crew crew = pod->gang != nullptr ? attempt_.state.members_of(*pod->gang) : Crew{pod};
      const auto may_go = [&](const PodOnNode* each) {
        return !each->queued && may_be_reclaimed(*each->pod, each->priority, *attempt_.state.backlog.policy()) &&
               before_.holder_of(*each->pod) == holder && (each->gang == nullptr || each->gang != attempt_.entry.gang);
      };
      if (!std::ranges::all_of(crew, may_go) || !before_.has_claim(attempt_.pod, holder)) continue;
      Amount size = 0;
      for (const PodOnNode* each : crew)
        size += each->node == index_ ? each->pod->spec->requests.held.amount(lacking_.front()) : 0;
      crews[{top_priority_of(crew), crew.size(), -size, ~std::ranges::min(crew, {}, &PodOnNode::started)->started,
             pod->pod->ns, std::ranges::min(crew, {}, &PodOnNode::name)->name}] = crew;
    }
    return crews;
  }

  bool take_if_spare(const Crew& crew) {
    for (const PodOnNode* pod : crew) after_.add(*pod, -1);
    const bool is_spare = std::ranges::any_of(lacking_, [&](std::string_view unit) {
      const auto holds_it = [&](const PodOnNode* each) { return each->pod->spec->requests.held.amount(unit) > 0; };
      return std::ranges::any_of(crew, holds_it) &&
             after_.is_filled(after_.holder_of(*crew.front()->pod), unit, after_.holder_of(attempt_.pod));
    });
    if (is_spare) {
      move(crew, -1);
    } else {
      for (const PodOnNode* pod : crew) after_.add(*pod, 1);
    }
    return is_spare;
  }

  const Attempt& attempt_;
  NodeIndex index_;
  NodeState node_;
  Filters filters_{attempt_};
  const Entitlements& before_;
  Entitlements after_;  ///< Without the crews that have been taken.
  std::vector<std::string_view> lacking_;
};

}  // namespace

std::optional<Eviction> find_reclaim(const Attempt& attempt, const std::vector<NodeIndex>& tie_order,
                                     const Entitlements& entitlements) {
  const auto cost_of = [](const Crew& victims) { return std::pair(top_priority_of(victims), victims.size()); };
  std::optional<Eviction> best;
  for (const NodeIndex node : tie_order) {
    const Crew victims = ReclaimTrial(attempt, node, entitlements).find_victims();
    if (!victims.empty() && (!best || cost_of(victims) < cost_of(best->victims))) best = {node, victims};
  }
  return best;
}

}  // namespace stowage::reference
