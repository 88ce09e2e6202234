// The one place that makes new nodes, for every question that adds some.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "host/session/trials.h"
#include "model/input.h"
#include "whatif/node_devices.h"

namespace stowage::whatif {

/// A node, and all that comes with a copy of it. It points into the factory that made it.
struct NodeTemplate {
  /// The labels that hold the node's name hold the new one.
  Node copy_named(const std::string& name) const;

  Node shape;
  std::optional<CsiNode> volume_limits;
  std::vector<const Pod*> daemons;  ///< Its DaemonSet and static pods, admitted.
  /// The DaemonSet pods that do not fit on such a node by itself. Some may fit once the rest of the cluster is counted,
  /// as with pod affinity. They are pinned to no node yet.
  std::vector<Replicas> misfits;
  NodeDevices devices;
};

/// Whether it tells of one node's present state. cluster-autoscaler leaves such taints out of its templates.
bool is_passing(const Taint& taint);

/// `number` counts from 0.
std::string name_of_copy(const Node& shape, std::int64_t number);

/// Prepares templates as cluster-autoscaler does, and adds their copies to a cluster under trial.
class NodeFactory {
 public:
  /// The input must outlive it, and keep its pods and workloads.
  explicit NodeFactory(Input& input);
  NodeFactory(const NodeFactory&) = delete;
  NodeFactory& operator=(const NodeFactory&) = delete;

  /// One for each node of `--node-template`. Throws InputError if there is none.
  std::vector<NodeTemplate> read(const Cluster& files, Warnings& warnings);
  /// For a node that takes the place of one of the cluster's. It has pulled no images yet.
  NodeTemplate like(Node node, Warnings& warnings);

  /// With its daemons on it. `trials` must be of the input's cluster.
  NodeIndex add(const NodeTemplate& pattern, const std::string& name, host::Trials& trials);

 private:
  std::vector<Pod> own_pods_of(const Node& shape, std::span<const Pod> given) const;
  NodeTemplate prepare(Node shape, std::vector<Pod> own_pods, const Catalog& given, Warnings& warnings);
  NodeDevices devices_of(const Node& shape, std::span<const Pod> own_pods, const Catalog& given) const;
  void try_daemon_sets(NodeTemplate& pattern, Warnings& warnings);
  void warn_of_unknown_pods(Warnings& warnings) const;

  Input& input_;
  Cluster daemon_sets_;                                                              ///< With one new node.
  absl::flat_hash_map<std::string_view, std::vector<const Pod*>> own_pods_;          ///< By the name of their node.
  absl::flat_hash_map<std::string_view, std::vector<const ResourceSlice*>> slices_;  ///< Likewise.
  DerivedObjects derived_;
};

}  // namespace stowage::whatif
