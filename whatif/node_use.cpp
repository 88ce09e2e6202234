#include "whatif/node_use.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "model/usage.h"
#include "whatif/drain.h"

namespace stowage::whatif {

std::vector<NodeUse> use_of_nodes(const std::vector<Node>& nodes, std::span<const Resources> held) {
  std::vector<NodeUse> uses;
  uses.reserve(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    uses.push_back({nodes[i].name, nodes[i].labels, nodes[i].allocatable, i < held.size() ? held[i] : Resources()});
  return uses;
}

std::vector<NodeUse> use_of_nodes(const Cluster& cluster) {
  std::vector<NodeUse> uses = use_of_nodes(cluster.nodes, {});
  absl::flat_hash_map<std::string_view, NodeUse*> by_name;
  for (NodeUse& use : uses) by_name[use.name] = &use;
  for (const Pod& pod : cluster.pods) {
    const auto node = pod.finished ? by_name.end() : by_name.find(pod.node_name);
    if (node != by_name.end()) node->second->held += admitted_spec_of(pod, cluster.catalog)->requests.held;
  }
  return uses;
}

std::vector<NodeUse> use_of_nodes(const host::Trials& trials, const host::Placement& placement) {
  const std::vector<BoundPod> bound = trials.bound_pods().list(trials.nodes().size());
  return use_of_nodes(trials.nodes(), Usage(*placement.backlog, bound, placement.plan).held);
}

std::vector<NodeUse> with_lost_nodes(std::vector<NodeUse> after, const std::vector<NodeUse>& before,
                                     std::span<const std::string> lost) {
  const absl::flat_hash_set<std::string_view> names(lost.begin(), lost.end());
  std::erase_if(after, [&](const NodeUse& node) { return names.contains(node.name); });
  for (const NodeUse& node : before) {
    if (names.contains(node.name)) after.emplace_back(node).is_lost = true;
  }
  return after;
}

}  // namespace stowage::whatif
