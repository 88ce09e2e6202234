#include "host/run/device_steps.h"

#include <algorithm>

#include "host/run/node_trial.h"

namespace stowage::host {

NodeId find_device_error(const RunState& state, const PendingPod& pending) {
  const DeviceDemand* demand = part_of<Devices>(pending.needs).demand;
  if (demand == nullptr || demand->failing_nodes().empty()) return kNoNode;
  NodeTrial trial(state, pending);
  for (const auto& [name, node] : demand->failing_nodes()) {
    if (trial.verdict_on(node).kind == NodeVerdict::Kind::kError) return node;
  }
  return kNoNode;
}

std::optional<Explanation> explain_device_error(const RunState& state, const PendingPod& pending) {
  const NodeId node = find_device_error(state, pending);
  if (node == kNoNode) return std::nullopt;
  const Devices& rule = state.cluster().rules().rule<Devices>();
  return explain_filter_error(Plugin::kDynamicResources,
                              rule.describe_error(part_of<Devices>(pending.needs), pending.pod, node));
}

bool deallocate_a_claim(RunState& state, const PendingPod& pending) {
  const Devices::Needs& needs = part_of<Devices>(pending.needs);
  if (needs.confined_to == nullptr) return false;
  const NodeTable& nodes = state.cluster().nodes();
  NodeTrial trial(state, pending);
  for (const PodDevices::Claim& claim : needs.devices->claims) {
    const auto is_kept_off = [&](NodeId node) {
      return !claim.allocation()->reach.has(nodes[node]) &&
             trial.verdict_on(node).refusals == Refusals{Refusal::kClaimUnavailable};
    };
    if (!needs.devices->may_deallocate(claim) || std::ranges::none_of(nodes.occupied_rows(), is_kept_off)) continue;
    state.cluster().rules().rule<Devices>().deallocate(*claim.state->claim, state.journal());
    state.plan().deallocate(*claim.state->claim, pending.pod);
    state.journal().record([&plan = state.plan()] { plan.undo_last_deallocation(); });
    return true;
  }
  return false;
}

}  // namespace stowage::host
