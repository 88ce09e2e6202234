#pragma once

#include "host/ledger.h"
#include "host/run/gang_table.h"
#include "host/run/mount_table.h"
#include "host/run/occupants.h"

namespace stowage::host {

/// One pod whose turn has come, with what it needs beyond its class.
struct Applicant {
  PodIndex pod = 0;
  const QueueEntry* entry = nullptr;
  std::uint32_t class_id = 0;
  const PodClass* pod_class = nullptr;
  std::optional<NodeId> pin;  ///< A DaemonSet's node for it.
  GangDomain domain;
  VolumeNeeds volumes;
  int exclusive_claims_in_use = 0;
  const Account* account = nullptr;  ///< Null without a policy.
};

/// The plan so far, and the cluster as it leaves it. Every step can be undone.
class RunState {
 public:
  struct Mark {
    std::size_t steps = 0;
    std::size_t claim_changes = 0;
  };

  RunState(PackedCluster& cluster, Ledger& ledger);

  PackedCluster& cluster() const { return cluster_; }
  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  Occupants& occupants() { return occupants_; }
  const Occupants& occupants() const { return occupants_; }
  GangTable& gangs() { return gangs_; }
  const GangTable& gangs() const { return gangs_; }
  const MountTable& mounts() const { return mounts_; }
  /// Null if there is none.
  PolicyRun* policy() const { return cluster_.policy(); }
  /// Outside a gang's trial, equal versions mean equal states.
  std::size_t version() const { return plan_.steps().size() + (policy() != nullptr ? policy()->version() : 0); }

  /// Whether the policy keeps the pod off all nodes alike.
  bool is_held(const Account* account) const {
    return account != nullptr && (policy()->has_forfeited(*account) || policy()->holds(*account));
  }
  /// What the policy holds against the node, or null.
  const Objection* objection_on(NodeId node, const Applicant& applicant) const {
    return applicant.pod_class->is_gated ? policy()->objection_on(cluster_.nodes().index_of(node), *applicant.account)
                                         : nullptr;
  }
  /// Appends the nodes on which that may have changed since `mark`, or returns false if it may have on any.
  bool collect_policy_changes(const Applicant& applicant, Meters::Watermark& mark, std::vector<NodeId>& nodes) const;

  /// It is out of date after the next step.
  Applicant applicant(const Run& run, PodIndex pod, GangDomain domain);

  /// The nodes that could take the pod, and perhaps others.
  std::span<const NodeId> candidates(const Applicant& applicant);

  /// `kNoNode` if its pods have none, or that is unknown.
  NodeId nominated_node(const QueueEntry& entry) {
    return entry.is_nominated ? cluster_.nodes().find(entry.pod->nominated_node) : kNoNode;
  }
  bool has_nominations() const { return !nominees_.empty(); }
  bool is_nominated(NodeId node) const { return nominees_.contains(node); }
  /// Those on which the applicant must leave room for a nominee.
  std::span<const NodeId> nodes_kept_from(const Applicant& applicant);

  /// Calls `visit(occupant)` for each pod that the node is kept for, and that the applicant must leave room for.
  template <class Visit>
  void for_each_nominee(NodeId node, const Applicant& applicant, Visit visit) const {
    if (nominees_.empty()) return;
    const auto found = nominees_.find(node);
    if (found == nominees_.end()) return;
    for (const Occupant& nominee : found->second) {
      if (counts_against(nominee, applicant)) visit(nominee);
    }
  }

  /// Whether the entry's pods may preempt, and some pod has had a lower priority.
  bool has_prey(const QueueEntry& entry);

  void forbid_preemption() { may_preempt_ = false; }

  /// The nodes whose pods or nominees have changed since the first call, in order.
  std::span<const NodeId> touched();

  void place(const Applicant& applicant, NodeId node);
  void remove(Occupant victim, PodIndex preemptor);

  Mark mark() const { return {plan_.steps().size(), cluster_.claims().changes().size()}; }
  void roll_back(Mark to);
  /// No step so far will be undone.
  void settle() { removals_.clear(); }

 private:
  struct Removal {
    Occupant victim;
    std::vector<Occupant> occupants_before;
  };

  bool counts_against(const Occupant& nominee, const Applicant& applicant) const {
    return nominee.priority() >= applicant.entry->priority && nominee.queued != applicant.pod &&
           !plan_.is_placed(*nominee.queued);
  }

  void take_room(const Footprint& footprint, const Memberships& memberships, NodeId node);
  void give_room_back(const Footprint& footprint, const Memberships& memberships, NodeId node);
  void note_nominee(const QueueEntry& entry, PodIndex pod);
  void count_ports(NodeId node, int sign);
  void undo_place(PodIndex pod, NodeId node);
  void undo_removal(NodeId node);

  PackedCluster& cluster_;
  Ledger& ledger_;
  Plan plan_;
  MountTable mounts_;
  GangTable gangs_;
  Occupants occupants_;
  absl::flat_hash_map<NodeId, std::vector<Occupant>> nominees_;
  std::vector<const Occupant*> waiting_nominees_;  ///< And some that have been placed since.
  bool may_preempt_ = cluster_.backlog().preempts();
  std::optional<std::int32_t> lowest_resident_priority_;
  std::int32_t lowest_placed_priority_ = INT32_MAX;
  std::optional<std::vector<NodeId>> touched_;
  std::vector<Removal> removals_;
  std::vector<NodeId> kept_;
};

}  // namespace stowage::host
