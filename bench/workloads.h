// Synthetic clusters, as Kubernetes objects. docs/performance.md describes each.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/cluster.h"

namespace stowage::bench {

struct WorkloadSize {
  std::uint32_t nodes = 0;            ///< 0 stands for 5,000, or for the 450 of `gridengine`.
  std::optional<std::uint32_t> pods;  ///< By default twice the nodes, or as many for the scheduler_perf shapes.
  std::uint64_t seed = 1;
  bool explicit_pods = false;  ///< ReplicaSets and Pods, which an API server without controllers can take.
  bool is_half = false;        ///< For `busy`: nodes of twice the size, and no missing replicas.

  bool operator==(const WorkloadSize&) const = default;
};

/// The one workload whose pods follow from its nodes, so that `pods` cannot be given.
inline constexpr std::string_view kBusy = "busy";

const std::vector<std::string>& workload_names();

/// Throws InputError unless `name` is one of `workload_names()` and can have this size.
void check_workload(std::string_view name, const WorkloadSize& size);

/// Gives each object as one line of JSON. Throws as `check_workload` does.
void generate(std::string_view name, const WorkloadSize& size, const std::function<void(std::string_view)>& emit);

/// The same objects, read as a file of them would be.
Cluster generate_cluster(std::string_view name, const WorkloadSize& size);

}  // namespace stowage::bench
