#pragma once

#include <optional>
#include <vector>

#include "host/session/trials.h"
#include "model/input.h"
#include "whatif/node_factory.h"
#include "whatif/node_use.h"

namespace stowage::whatif {

/// A cluster that grows by copies of some nodes, taken in turn. Each copy comes with its DaemonSets' pods and
/// its static pods on it.
class GrowingCluster {
 public:
  /// Throws InputError unless `templates` has a node.
  GrowingCluster(Input input, const Cluster& templates, Warnings& warnings);

  /// Once, before the functions below. No run evicts anybody.
  void begin(host::PlaceOptions options, Warnings& warnings);
  void set_added_nodes(std::int64_t added);
  /// The added nodes' DaemonSet pods that do not fit on such a node by itself. A run queues them, since some may fit
  /// once the rest of the cluster is counted, as with pod affinity.
  std::vector<Replicas> misfits() const;
  host::Placement place(std::span<const Replicas> further, Warnings& warnings) {
    return trials_->run(further, warnings);
  }

  /// `placement` is of the nodes as they are now.
  std::vector<NodeUse> use_after(const host::Placement& placement) const { return use_of_nodes(*trials_, placement); }

  std::size_t own_nodes() const { return own_nodes_; }
  const std::vector<NodeTemplate>& templates() const { return templates_; }

 private:
  Input input_;
  NodeFactory factory_{input_};
  std::vector<NodeTemplate> templates_;
  std::size_t own_nodes_ = input_.cluster.nodes.size();
  std::optional<host::Trials> trials_;
  std::vector<host::Journal::Mark> marks_;  ///< From before each added node.
};

}  // namespace stowage::whatif
