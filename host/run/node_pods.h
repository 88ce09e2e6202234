#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "controlplane/admission.h"
#include "host/classify/packed_cluster.h"

namespace stowage::host {

bool is_more_important(const PodOnNode& a, const PodOnNode& b);

/// The pods of each node, most important first. Only preemption and nominations need them, so nothing is kept until a
/// node is first loaded.
class NodePods {
 public:
  NodePods(PackedCluster& cluster, const Plan& plan) : cluster_(cluster), plan_(plan) {}

  std::span<const PodOnNode> load(NodeId node);
  /// The node must have been loaded. Several threads may call this at once.
  std::span<const PodOnNode> on(NodeId node) const { return by_node_[node]; }

  /// Whether a pod of lower priority is still terminating there because of preemption.
  bool are_making_way(NodeId node, std::int32_t priority);

  /// A pod of the queue, as it is on the node from this step of the plan.
  PodOnNode queued(PodIndex pod, const QueueEntry& entry, const PodClass& pod_class, NodeId node,
                   std::size_t step) const {
    return {{.pod = entry.pod, .node = cluster_.nodes().index_of(node), .arrival = kFirstPlacedArrival + step},
            &pod_class.load,
            entry.gang,
            entry.priority,
            {},
            pod,
            &entry};
  }
  PodOnNode queued(PodIndex pod, NodeId node, std::size_t step) const;
  /// As it would be on the node, which is loaded.
  PodOnNode foreign(const ForeignNominee& nominee, NodeId node);

  /// Lists a pod or, with a negative sign, drops it. The plan must have the step already.
  void count(const PodOnNode& pod, NodeId node, int sign) {
    if (priorities_) sign > 0 ? insert(pod, node) : erase(pod, node);
  }

 private:
  /// What like pods have in common.
  struct Likeness {
    PodLoad load;
    absl::InlinedVector<const DisruptionBudget*, 1> budgets;
    std::int32_t priority = 0;
  };

  void start();
  const Likeness& likeness_of(const Pod& pod);
  void insert(PodOnNode pod, NodeId node);
  void erase(const PodOnNode& pod, NodeId node);

  PackedCluster& cluster_;
  const Plan& plan_;
  std::optional<Priorities> priorities_;
  std::shared_ptr<const BudgetIndex> budgets_;
  std::vector<std::vector<PodOnNode>> by_node_;
  std::vector<bool> is_loaded_;
  std::deque<Likeness> storage_;
  absl::flat_hash_map<const Pod*, const Likeness*> by_pod_;
  absl::flat_hash_map<const PodSpec*, std::pair<const Pod*, const Likeness*>> latest_by_spec_;
};

}  // namespace stowage::host
