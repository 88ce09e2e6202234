#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "controlplane/eviction.h"

namespace stowage::whatif {

/// How many pods each workload has running, and what each disruption budget allows, as pods come and go.
class Availability {
 public:
  /// A Deployment is one workload whatever its ReplicaSets, and a pod without a controller is its own.
  using WorkloadId = std::uint32_t;

  /// As for `EvictionApi`, whose budgets start with the cluster's pods counted. The workloads start with none.
  Availability(const Cluster& cluster, const PodOwners& owners, std::span<const Pod> uncreated)
      : owners_(owners), eviction_api_(cluster, owners, uncreated) {}

  WorkloadId workload_of(const Pod& pod);
  /// "Deployment shop/web".
  const std::string& name_of(WorkloadId workload) const { return names_[workload]; }
  /// By workload.
  const std::vector<std::int64_t>& running() const { return running_; }
  const EvictionApi& eviction_api() const { return eviction_api_; }

  void count_initial(WorkloadId workload) { ++running_[workload]; }
  /// The pod has come to its node or, with a negative sign, has left it or been lost with it.
  void count(const Pod& pod, WorkloadId workload, int sign) {
    running_[workload] += sign;
    eviction_api_.count(pod, sign);
  }

 private:
  const PodOwners& owners_;
  EvictionApi eviction_api_;
  absl::flat_hash_map<std::string, WorkloadId> ids_;
  std::vector<std::string> names_;
  std::vector<std::int64_t> running_;
};

}  // namespace stowage::whatif
