// What Kubernetes' controllers would create for the workloads of a cluster.
#pragma once

#include <vector>

#include "model/cluster.h"
#include "model/errors.h"
#include "model/ranges.h"
#include "model/replicas.h"

namespace stowage {

inline constexpr std::string_view kUnmarkedPodsWarning =
    "these pods are outside the topology request of their Job, since they lack its annotations; those belong in the "
    "pod "
    "template";

/// The replicas that each workload lacks, in the order of `cluster.workloads`. They point into `cluster` and `derived`.
/// `nodes` stand in for the cluster's own. Throws InputError above `kMostPendingPods`.
std::vector<Replicas> missing_replicas(const Cluster& cluster, const std::vector<Node>& nodes, DerivedObjects& derived,
                                       RangeRunner run = run_in_one_range, Warnings* warnings = nullptr);

}  // namespace stowage
