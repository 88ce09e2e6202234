// The labels by which a StatefulSet, an indexed Job and a PodSet tell their pods apart.
#pragma once

#include <set>
#include <string_view>

#include "model/cluster.h"

namespace stowage {

inline constexpr std::string_view kPodNameLabel = "statefulset.kubernetes.io/pod-name";
inline constexpr std::string_view kPodIndexLabel = "apps.kubernetes.io/pod-index";
inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

/// Replicas stay one template and a count unless some rule could read these labels.
class OrdinalLabels {
 public:
  explicit OrdinalLabels(const Cluster& cluster);

  bool matter_for(const Workload& workload) const;

 private:
  void note_rules(const Pod& pod);
  void note(std::string_view ns, std::string_view key);

  bool is_read(std::string_view ns, std::string_view key) const;

  std::set<std::string_view> keys_;
  std::set<std::pair<std::string_view, std::string_view>> read_;  ///< A namespace, which is empty for any, and a key.
};

/// Whether each of its pods has a number of its own, which a replacement takes again.
inline bool has_fixed_ordinals(const Workload& workload) {
  return workload.kind == Workload::Kind::kStatefulSet || workload.indexed ||
         workload.has_naming(PodSetRules::Naming::kNumbered);
}

inline bool has_ordinal_labels(const Workload& workload) {
  return has_fixed_ordinals(workload) || (workload.pod_set && !workload.pod_set->index_label.empty());
}

/// One replica, with its name and its own labels.
Pod with_ordinal(Pod pattern, const Workload& workload, std::uint32_t ordinal);

}  // namespace stowage
