// What the API server fills in when a pod is created, as far as it depends on labels or on other objects.
#pragma once

#include <optional>

#include "model/cluster.h"

namespace stowage {

/// The pod with its `matchLabelKeys` and `mismatchLabelKeys` merged into their selectors, or nothing if it has none.
std::optional<Pod> merge_label_keys(const Pod& pod);

class Priorities {
 public:
  explicit Priorities(const Cluster& cluster);

  std::int32_t priority_of(const PodSpec& spec) const { return spec.priority.value_or(class_of(spec).value); }
  bool may_preempt(const PodSpec& spec) const {
    return spec.may_preempt.value_or(spec.priority || class_of(spec).may_preempt);
  }

  /// Whether the pod's priority rests on a class that does not exist.
  bool lacks_class(const PodSpec& spec) const {
    return !spec.priority && !spec.priority_class.empty() && !classes_.contains(spec.priority_class);
  }

 private:
  const PriorityClass& class_of(const PodSpec& spec) const;

  std::map<std::string, PriorityClass, std::less<>> classes_;
  PriorityClass default_;
};

}  // namespace stowage
