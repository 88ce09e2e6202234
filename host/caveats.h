// Names what kube-scheduler might place otherwise, because of rules that stowage does not apply.
#pragma once

#include "model/plan.h"

namespace stowage::host {

void add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings);

// Its two parts, for a cluster that is kept elsewhere.
void add_pod_caveats(const Backlog& backlog, const Plan& plan, std::int32_t lowest_running_priority,
                     Warnings& warnings);
void add_node_caveats(const Node& node, Warnings& warnings);

}  // namespace stowage::host
