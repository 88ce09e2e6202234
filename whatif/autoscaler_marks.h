#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

namespace stowage::whatif {

/// What Karpenter and cluster-autoscaler read of nodes and running pods, and no scheduling rule does.
struct AutoscalerMarks {
  struct OfPod {
    std::string protection;    ///< The annotation that forbids its eviction, if it has one.
    std::string local_volume;  ///< The first `hostPath`, or `emptyDir` on disk, that is not marked safe to lose.
    bool is_safe_to_evict = false;

    bool operator==(const OfPod&) const = default;
  };

  absl::flat_hash_map<std::string, std::string> nodes;  ///< The annotation that forbids a node's removal.
  absl::flat_hash_map<std::string, OfPod> pods;         ///< By qualified name. Most pods have no entry.
  absl::flat_hash_map<std::string, OfPod> templates;    ///< Likewise, by the `title_of` their workloads.
};

}  // namespace stowage::whatif
