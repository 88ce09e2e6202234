// What may keep a controller from replacing the pods that are evicted together.
#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "controlplane/pod_owners.h"
#include "controlplane/pod_sets.h"
#include "model/errors.h"

namespace stowage {

class ReplacementObstacles {
 public:
  /// How many pods each Job has lost.
  using JobLosses = absl::flat_hash_map<const Workload*, std::uint32_t>;

  /// `owners` and the cluster's quotas and LimitRanges must outlive it.
  ReplacementObstacles(const Cluster& cluster, const PodOwners& owners);

  /// Warns where a cluster might not make the replacement that `replace_pod` does.
  JobLosses assess(std::span<const Pod* const> evicted, Warnings& warnings) const;

  /// Empty if the pod is replaced.
  std::string_view why_not_replaced(const Pod& evicted, const JobLosses& losses) const;

 private:
  const PodOwners& owners_;
  PodSets pod_sets_;
  absl::flat_hash_set<std::string_view> limited_namespaces_;
  std::vector<const Pod*> unready_;  ///< Of ordered StatefulSets.
};

}  // namespace stowage
