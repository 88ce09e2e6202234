// What Kubernetes' controllers would create for the workloads of a cluster.
#pragma once

#include <deque>
#include <vector>

#include "model/cluster.h"
#include "model/replicas.h"

namespace stowage {

struct MissingReplicas {
  Replicas replicas;
  /// The selector of their owner, where default spreading uses it.
  const LabelSelector* owner_selector = nullptr;
};

/// Objects that the input implies but does not hold. Their addresses are stable.
struct DerivedObjects {
  std::deque<Pod> pods;
  std::deque<LabelSelector> selectors;
};

/// The replicas that each workload lacks, in the order of `cluster.workloads`. They point into `cluster` and `derived`.
/// Throws InputError above `kMostPendingPods`.
std::vector<MissingReplicas> missing_replicas(const Cluster& cluster, DerivedObjects& derived);

}  // namespace stowage
