// The `busy` workload: a running cluster, as a snapshot would show it.
#pragma once

#include <functional>
#include <string_view>

#include "bench/seeded_random.h"
#include "bench/workloads.h"

namespace stowage::bench {

/// Gives each object as one line of JSON. With `explicit_pods`, there are no Deployments, and the replicas that they
/// lack are pending Pods.
void emit_busy_cluster(const WorkloadSize& size, SeededRandom& random,
                       const std::function<void(std::string_view)>& emit);

}  // namespace stowage::bench
