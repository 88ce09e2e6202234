#pragma once

#include "host/packed_cluster.h"

namespace stowage::host {

/// Which volumes are in use where. It is empty unless the queue has volumes.
class MountTable {
 public:
  explicit MountTable(PackedCluster& cluster);

  std::span<const Mounts* const> on(NodeId node) const;
  int exclusive_claims_in_use(const Mounts& mounts) const;

  /// Appends at least the nodes on which a pod uses one of these volumes, where that could matter.
  void add_nodes_sharing(const Mounts& mounts, std::vector<NodeId>& nodes) const;

  /// The nodes whose answer to some pod's volumes may have changed, in order.
  std::span<const NodeId> log() const { return log_; }

  void add(const Mounts& mounts, NodeId node);
  void remove(const Mounts& mounts, NodeId node);
  /// Once the change has been made, or undone.
  void note(Claims::Change change);

 private:
  template <class Visit>
  void for_each_token(const Mounts& mounts, Visit visit) const;
  void count_exclusive(const Mounts& mounts, int sign);

  PackedCluster& cluster_;
  bool any_pod_has_several_claims_ = false;
  absl::flat_hash_map<NodeId, absl::InlinedVector<const Mounts*, 3>> by_node_;
  absl::flat_hash_map<const ClaimState*, int> exclusive_users_;
  /// By the hash of a claim, a volume or a disk. Nodes stay listed after its pods have left.
  absl::flat_hash_map<std::size_t, absl::InlinedVector<NodeId, 2>> nodes_by_token_;
  std::vector<NodeId> log_;
};

}  // namespace stowage::host
