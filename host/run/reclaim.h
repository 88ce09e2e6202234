#pragma once

#include <optional>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "host/run/preemption.h"

namespace stowage::host {

/// Finds where a pod can have the room that other queues have borrowed.
class Reclaimer {
 public:
  explicit Reclaimer(RunState& state) : state_(state) {}

  /// For a pod that has no feasible node, and for which `RunState::may_reclaim` holds.
  std::optional<Eviction> find(const PendingPod& pending);

 private:
  /// The highest priority among the victims, and their number. The lowest wins.
  using Cost = std::pair<std::int32_t, std::size_t>;

  /// A node that had pods of borrowers when the run began.
  struct Host {
    NodeId node{};
    std::int32_t lowest_priority = INT32_MAX;   ///< Of those pods.
    const kernels::Demand* bounded = nullptr;   ///< For which, until the node changes,
    std::optional<std::size_t> fewest_victims;  ///< no fewer will do. Absent if none will.
  };

  /// A pod or a whole gang.
  struct Borrower : Loans::Loss {
    std::vector<const PodOnNode*> pods;  ///< Empty if it must stay.
    std::int32_t priority = INT32_MIN;
    std::int64_t started = kNotStarted;
    const PodOnNode* first = nullptr;  ///< By name.
  };

  using Borrowers = std::vector<const Borrower*>;

  void list_hosts();
  void follow_changes();
  bool is_suspect(const PodOnNode& pod);
  void bound_victims(Host& host, const PodClass& pod_class);
  const Borrower& borrower_with(const PodOnNode& pod, const PendingPod& pending);
  std::vector<std::size_t> lacking_units(NodeId node, const PendingPod& pending) const;
  Borrowers borrowers_on(NodeId node, std::size_t unit, const PendingPod& pending);
  /// Empty if no eviction makes room.
  Borrowers try_node(NodeId node, const PendingPod& pending, NodeTrial& trial);

  RunState& state_;
  std::optional<std::vector<Host>> hosts_;  ///< By lowest priority, and then in tie-break order.
  absl::flat_hash_map<NodeId, Host*> by_node_;
  std::size_t touched_read_ = 0;
  absl::flat_hash_map<const Pod*, bool> is_suspect_;
  absl::node_hash_map<const void*, Borrower> borrowers_;  ///< For the pod in hand, by gang or pod.
  /// How far `RunState::touched` and the policy's version had got when a plain pod of this sort last found nothing.
  absl::flat_hash_map<std::pair<ClassId, const Account*>, std::pair<std::size_t, std::size_t>> failures_;
};

}  // namespace stowage::host
