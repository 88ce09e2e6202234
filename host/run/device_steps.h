// The two ways in which DynamicResources bears on an attempt as a whole, and not on one node.
#pragma once

#include <optional>

#include "host/run/run_state.h"

namespace stowage::host {

/// The first by name of the nodes that reach the filter, and on which its search fails with an error. That ends the
/// attempt, even if other nodes fit. `kNoNode` if there is none.
NodeId find_device_error(const RunState& state, const PendingPod& pending);
std::optional<Explanation> explain_device_error(const RunState& state, const PendingPod& pending);

/// For a pod that has no feasible node. Deallocates the first of its claims that keeps it off a node, and that no
/// other pod has reserved. Returns whether there was one.
bool deallocate_a_claim(RunState& state, const PendingPod& pending);

}  // namespace stowage::host
