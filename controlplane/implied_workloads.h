// Settles the workloads that operators' objects imply with those that exist.
#pragma once

#include <span>
#include <vector>

#include "model/cluster.h"

namespace stowage {

/// Where the operator has created a workload already, that one stays and the implied one goes. Then each PodSet takes
/// the template that it refers to.
void settle_implied_workloads(std::vector<Workload>& workloads);

/// A pod does not say which operator's object it is a part of. This puts those that exist into the gangs that are
/// implied by their workloads' topology requests.
void join_implied_gangs(Cluster& cluster);

/// Gives each PodSet the template that it refers to, if that is among `lenders`.
void borrow_templates(std::span<Workload> workloads, std::span<const Workload> lenders);

}  // namespace stowage
