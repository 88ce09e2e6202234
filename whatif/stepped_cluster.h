#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controlplane/claim_controller.h"
#include "controlplane/rollout/apply.h"
#include "controlplane/rollout/budget_watch.h"
#include "host/session/trials.h"

namespace stowage::whatif {

/// A cluster whose pods come and go, and the scheduler that follows them. A step costs in proportion to the pods that
/// it changes and that wait.
class SteppedCluster {
 public:
  /// By the position of a pod, or of the workload that lacks it.
  using Ownerships = absl::flat_hash_map<std::uint64_t, rollout::OwnedPods*>;

  struct Eviction {
    const rollout::LivePod* victim = nullptr;
    const rollout::LivePod* preemptor = nullptr;
    const rollout::LivePod* replacement = nullptr;  ///< Null if there is none, or if a rollout sees to that.
    std::string why_not_replaced;
  };

  struct Verification {
    std::size_t placements = 0;
    std::vector<std::string> violations;
  };

  /// Places the pods that are pending or missing, as `place` would. The arguments must outlive it. It changes the
  /// cluster, but neither its nodes nor its pods.
  SteppedCluster(Cluster& cluster, const std::vector<Profile>& profiles, const host::PlaceOptions& options,
                 const Ownerships& ownerships, bool verifies, Warnings& warnings);

  rollout::LivePods& pods() { return pods_; }
  const PodOwners& owners() const { return owners_; }

  /// Pods that wait are then tried again.
  std::vector<rollout::AppliedObject> apply(const std::vector<Change>& objects);
  /// From now on, it keeps the budgets' statuses true, and its evictions.
  void start_watching();

  /// Lets the next thing happen: the scheduler evicts, else terminating pods end, else started pods become ready.
  /// Before any of those, pending pods are placed. Returns false if nothing more will.
  bool advance();

  std::size_t pending_pods() const { return pending_.size(); }
  /// What the pods on each node request.
  std::vector<Resources> use_of_nodes() const;
  const std::vector<Eviction>& evictions() const { return evictions_; }
  std::vector<rollout::BudgetBreach> breaches() const;
  const Verification& verification() const { return verification_; }

 private:
  using LivePod = rollout::LivePod;
  using Slot = host::Trials::Slot;

  /// A pod has come to a node, begun to terminate there, or left it.
  struct Move {
    const Pod* pod = nullptr;
    NodeIndex node{};
    bool has_left = false;
  };

  LivePod& follow_bound(Slot slot, rollout::OwnedPods* owned);
  void place_backlog(const Ownerships& ownerships);
  void note_change(const LivePod& pod, LivePod::Phase before);
  void free_devices_of(const LivePod& pod);

  std::vector<LivePod*> take_due_pods();
  bool may_gain_from(const Move& move, const LivePod& waiting) const;
  bool might_have_room(NodeIndex node, const PodSpec& spec) const;
  /// Returns whether it has evicted a pod.
  bool schedule();
  bool carry_out(const Backlog& backlog, const Plan& plan, const std::vector<LivePod*>& queued);
  LivePod& victim_in(const BoundPod& evicted);
  Eviction replace(const LivePod& victim);
  void verify(const Backlog& backlog, const Plan& plan);

  Cluster& cluster_;
  const std::vector<Profile>& profiles_;
  const host::PlaceOptions options_;
  const bool verifies_;
  Warnings& warnings_;
  const PodOwners owners_;
  SelectorOwners selector_owners_;
  Priorities priorities_;
  rollout::LivePods pods_;
  std::deque<Pod> terminating_copies_;
  host::Trials trials_;
  absl::flat_hash_map<const LivePod*, Slot> slots_;
  absl::flat_hash_map<Slot, LivePod*> followed_;  ///< The pods of the input.
  std::uint64_t arrivals_ = 0;
  ClaimController devices_{cluster_.catalog};
  absl::flat_hash_map<const LivePod*, Reservation> reservations_;  ///< Of the pods that have been placed here.

  std::map<std::size_t, bool> pending_;  ///< By number: whether the scheduler has yet to try it.
  std::vector<Move> moves_;              ///< Since the scheduler last looked.
  bool any_move_may_help_ = false;

  bool is_watching_ = false;
  std::optional<rollout::BudgetWatch> budgets_;
  std::vector<Eviction> evictions_;
  Verification verification_;
};

}  // namespace stowage::whatif
