#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/merge/node_changes.h"
#include "host/policy/loans.h"
#include "host/run/gang_table.h"
#include "host/run/node_pods.h"

namespace stowage::host {

/// One pod whose turn has come, with what it needs beyond its class.
struct PendingPod {
  PodIndex pod{};
  const QueueEntry* entry = nullptr;
  ClassId class_id{};
  const PodClass* pod_class = nullptr;
  std::optional<NodeId> pin;  ///< A DaemonSet's node for it.
  GangDomain domain;
  Rules::Needs needs;
  const Account* account = nullptr;  ///< Null without a policy.
};

/// The plan so far, and the cluster as it leaves it. Every step goes into its journal.
class RunState {
 public:
  RunState(PackedCluster& cluster, NodeChanges& node_changes);

  PackedCluster& cluster() const { return cluster_; }
  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  NodePods& node_pods() { return node_pods_; }
  const NodePods& node_pods() const { return node_pods_; }
  GangTable& gangs() { return gangs_; }
  const GangTable& gangs() const { return gangs_; }
  /// Null if there is none.
  PolicyRun* policy() const { return cluster_.policy(); }
  /// Outside a gang's trial, equal versions mean equal states.
  std::size_t version() const { return plan_.progress() + (policy() != nullptr ? policy()->version() : 0); }

  /// Whether the policy keeps the pod off all nodes alike.
  bool is_held(const Account* account) const {
    return account != nullptr && (policy()->has_forfeited(*account) || policy()->holds(*account));
  }
  /// What the policy holds against the node, or null.
  const Objection* objection_on(NodeId node, const PendingPod& pending) const {
    return pending.pod_class->has_node_limits
               ? policy()->objection_on(cluster_.nodes().index_of(node), *pending.account)
               : nullptr;
  }
  /// Appends the nodes on which that may have changed since `mark`, or returns false if it may have on any.
  bool collect_policy_changes(const PendingPod& pending, Meters::Watermark& mark, std::vector<NodeId>& nodes) const;

  /// It is out of date after the next step.
  PendingPod pending_pod(const PodRange& range, PodIndex pod, GangDomain domain);

  /// The nodes that could take the pod, and perhaps others.
  std::span<const NodeId> candidates(const PendingPod& pending);

  /// `kNoNode` if its pods have none, or that is unknown.
  NodeId nominated_node(const QueueEntry& entry) {
    return entry.is_nominated ? cluster_.nodes().find(entry.pod->nominated_node) : kNoNode;
  }
  bool has_nominations() const { return !nominees_.empty(); }
  bool is_nominated(NodeId node) const { return nominees_.contains(node); }
  /// Those on which the pending pod must leave room for a nominee.
  std::span<const NodeId> nodes_kept_from(const PendingPod& pending);

  /// Calls `visit(nominee)` for each pod that the node is kept for, and that the pending pod must leave room for.
  template <class Visit>
  void for_each_nominee(NodeId node, const PendingPod& pending, Visit visit) const {
    if (nominees_.empty()) return;
    const auto found = nominees_.find(node);
    if (found == nominees_.end()) return;
    for (const PodOnNode& nominee : found->second) {
      if (counts_against(nominee, pending)) visit(nominee);
    }
  }

  /// Whether the entry's pods may preempt, and some pod has had a lower priority.
  bool may_preempt(const QueueEntry& entry);

  /// Whether the entry's pods may reclaim, and some queue has borrowed what they are entitled to.
  bool may_reclaim(const QueueEntry& entry) const {
    return entry.may_reclaim && loans_ && loans_->has_any_claim(entry);
  }
  /// Only if some entry may reclaim.
  const Loans& loans() const { return *loans_; }

  /// Reclaim too.
  void forbid_preemption() {
    may_preempt_ = false;
    loans_.reset();
  }

  /// The nodes whose pods or nominees have changed since the first call, in order.
  std::span<const NodeId> touched();

  void place(const PendingPod& pending, NodeId node);
  void evict(PodOnNode victim, PodIndex preemptor);
  /// The same for a pod that was on its node before the run.
  void evict_bound(const BoundPod& victim, PodIndex preemptor);

  Journal& journal() { return journal_; }

 private:
  bool counts_against(const PodOnNode& nominee, const PendingPod& pending) const {
    return nominee.priority >= pending.entry->priority && nominee.queued != pending.pod && is_waiting(nominee);
  }
  bool is_waiting(const PodOnNode& nominee) const { return !nominee.queued || !plan_.is_placed(*nominee.queued); }

  void count(const PodOnNode& pod, NodeId node, int sign);
  void note_nominee(const QueueEntry& entry, PodIndex pod);

  PackedCluster& cluster_;
  NodeChanges& node_changes_;
  Plan plan_;
  Journal journal_;
  GangTable gangs_;
  NodePods node_pods_;
  std::optional<Loans> loans_;
  absl::flat_hash_map<NodeId, std::vector<PodOnNode>> nominees_;
  std::vector<const PodOnNode*> waiting_nominees_;  ///< And some that have been placed since.
  bool may_preempt_ = cluster_.backlog().preempts();
  std::optional<std::int32_t> lowest_bound_priority_;
  std::int32_t lowest_placed_priority_ = INT32_MAX;
  std::optional<std::vector<NodeId>> touched_;
  std::vector<NodeId> kept_;
};

}  // namespace stowage::host
