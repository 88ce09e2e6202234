#pragma once

#include "reference/bookings.h"
#include "reference/grants.h"
#include "reference/preemption.h"

namespace stowage::reference {

/// Tries one pod at a time, and keeps the cluster and the plan in step.
class Attempts {
 public:
  using GangDomain = decltype(Attempt::gang_domain);

  struct Checkpoint {
    std::vector<NodeState> nodes;
    PolicyCounts policy_counts;
    std::optional<Bookings> bookings;
    std::size_t steps = 0;
    std::size_t claim_changes = 0;
    std::size_t deallocations = 0;
    std::size_t device_changes = 0;
  };

  Attempts(const Backlog& backlog, std::optional<std::uint64_t> seed);

  /// Places the pod, or gives it its reason.
  bool try_to_place(PodIndex index, const GangDomain& domain, bool may_preempt);

  /// All of the feasible nodes, best first.
  Ranking rank(PodIndex pod, const GangDomain& domain = {});

  /// The best way to make room, whether or not the pod needs it.
  std::optional<Eviction> best_eviction(PodIndex pod, const GangDomain& domain) const;
  bool has_feasible_node(PodIndex pod) const;
  /// False if the pod fails before its nodes are judged, whatever else is placed or ends.
  bool may_ever_start(PodIndex pod) const;
  std::optional<NodeIndex> find_node(const std::string& name) const;

  /// `pod` is the queued one, spelt out.
  Attempt attempt_for(PodIndex index, const Pod& pod, const GangDomain& domain) const;
  const std::vector<NodeIndex>& tie_order() const { return tie_order_; }
  /// Makes the first so many steps of a plan of this backlog, unchecked.
  void replay(const Plan& other, std::size_t steps);
  /// Makes the evictions that Kueue has decided on.
  void evict_for(const Admissions& admissions);

  Checkpoint checkpoint() const {
    return {state.nodes,
            state.policy_counts,
            bookings,
            plan.steps().size(),
            state.claims.changes().size(),
            plan.deallocations().size(),
            state.devices.claims.change_count()};
  }
  void roll_back(Checkpoint to);

  State state;
  Plan plan;
  QueueGrants grants{state};
  std::optional<Bookings> bookings;  ///< Absent until a pod of this pass asks for one.

 private:
  Ranking decide(const Attempt& attempt, PodIndex pod, std::optional<NodeIndex> nominated);
  std::optional<Explanation> find_hold(const Pod& pod) const;
  /// Sets `is_reclaim` if the victims are borrowers.
  std::optional<Eviction> make_room(const Attempt& attempt, PodIndex pod, std::optional<NodeIndex> nominated,
                                    bool& is_reclaim) const;
  const ResourceClaim* claim_to_deallocate(const Attempt& attempt) const;
  Ranking by_turn(const Attempt& attempt, const std::vector<const NodeState*>& feasible) const;
  void place(PodIndex pod, NodeIndex node);
  void remove(const PodOnNode& victim, PodIndex preemptor);

  std::vector<NodeIndex> tie_order_;
  std::vector<const PodOnNode*> nominees_;
};

}  // namespace stowage::reference
