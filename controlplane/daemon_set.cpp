#include "controlplane/daemon_set.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace stowage {
namespace {

void add_controller_tolerations(PodSpec& spec) {
  const auto tolerate = [&](const std::string& condition, TaintEffect effect) {
    spec.tolerations.push_back({"node.kubernetes.io/" + condition, std::nullopt, effect});
  };
  for (const char* condition : {"not-ready", "unreachable"}) tolerate(condition, TaintEffect::kNoExecute);
  for (const char* condition : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(condition, TaintEffect::kNoSchedule);
  }
  if (spec.host_network) tolerate("network-unavailable", TaintEffect::kNoSchedule);
}

std::string target_of(const Pod& daemon) {
  if (!daemon.node_name.empty()) return daemon.node_name;
  return daemon.spec->node_affinity.only_named_node();
}

}  // namespace

Replicas missing_daemons(Pod& pod, std::span<const Pod* const> active, const std::vector<Node>& nodes) {
  auto spec = std::make_shared<PodSpec>(*pod.spec);
  add_controller_tolerations(*spec);

  absl::flat_hash_set<std::string> served;
  for (const Pod* daemon : active) served.insert(target_of(*daemon));

  Replicas daemons{.pod = &pod};
  for (NodeIndex index{}; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if ((pod.node_name.empty() || pod.node_name == node.name) && spec->node_affinity.allows(node) &&
        tolerates_hard_taints(spec->tolerations, node.taints) && !served.contains(node.name)) {
      daemons.pinned_to.push_back(index);
    }
  }
  std::ranges::sort(daemons.pinned_to, {}, [&](NodeIndex index) -> const std::string& { return nodes[index].name; });
  daemons.count = static_cast<std::uint32_t>(daemons.pinned_to.size());

  spec->node_affinity.required.clear();  // The pin replaces them.
  pod.spec = std::move(spec);
  pod.node_name.clear();
  return daemons;
}

}  // namespace stowage
