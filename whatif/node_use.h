#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/session/trials.h"
#include "model/cluster.h"

namespace stowage::whatif {

/// How full a node is at some point of an answer.
struct NodeUse {
  std::string name;
  Labels labels;
  Resources allocatable;
  Resources held;  ///< Its pods' requests.
  bool is_lost = false;
};

/// `held` is by node.
std::vector<NodeUse> use_of_nodes(const std::vector<Node>& nodes, std::span<const Resources> held);
/// With the pods that the input has on them.
std::vector<NodeUse> use_of_nodes(const Cluster& cluster);
/// After a run on the nodes as they are now.
std::vector<NodeUse> use_of_nodes(const host::Trials& trials, const host::Placement& placement);
/// The `lost` nodes are as they were `before`, whether or not `after` has them.
std::vector<NodeUse> with_lost_nodes(std::vector<NodeUse> after, const std::vector<NodeUse>& before,
                                     std::span<const std::string> lost);

}  // namespace stowage::whatif
