#include "io/read/marks_collector.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "io/read/decode_rules.h"

namespace stowage::io {
namespace {

std::string first_unsafe_volume(Field pod) {
  for (const Field volume : pod["spec"]["volumes"].items()) {
    if (!volume["hostPath"] && (!volume["emptyDir"] || volume["emptyDir"]["medium"].text() == "Memory")) continue;
    const std::string name(volume["name"].text_or("(unnamed)"));
    const std::vector<std::string> safe =
        absl::StrSplit(std::string(find_annotation(pod["metadata"], kSafeVolumesAnnotation).value_or("")), ',');
    if (std::ranges::count(safe, name) == 0) return name;
  }
  return {};
}

whatif::AutoscalerMarks::OfPod marks_of_pod(Field object, bool belongs_to_node) {
  const auto safe = find_annotation(object["metadata"], kSafeToEvictAnnotation);
  whatif::AutoscalerMarks::OfPod marks{.local_volume = first_unsafe_volume(object), .is_safe_to_evict = safe == "true"};
  // cluster-autoscaler passes over the pods that belong to their node, and Karpenter does not.
  if (safe == "false" && !belongs_to_node) marks.protection = kSafeToEvictAnnotation;
  // A duration protects the pod for a while, and the input does not say what time it is.
  const std::string_view value = find_annotation(object["metadata"], kDoNotDisruptAnnotation).value_or("");
  if (value == "true" || (!value.empty() && absl::ascii_isdigit(value.front()) && absl::ascii_isalpha(value.back())))
    marks.protection = kDoNotDisruptAnnotation;
  return marks;
}

}  // namespace

void MarksCollector::inspect(const Change& object, Field field) {
  if (const auto* node = std::get_if<Node>(&object)) {
    for (const std::string_view key : {kDoNotDisruptAnnotation, kNoScaleDownAnnotation}) {
      if (find_annotation(field["metadata"], key) != "true") continue;
      const std::lock_guard lock(mutex_);
      marks_.nodes[node->name] = key;
    }
  }
  const auto* pod = std::get_if<Pod>(&object);
  const auto* workload = std::get_if<Workload>(&object);
  if (pod == nullptr && workload == nullptr) return;
  whatif::AutoscalerMarks::OfPod marks =
      pod != nullptr ? marks_of_pod(field, pod->is_static || pod->owner.kind == "DaemonSet")
                     : marks_of_pod(field["spec"]["template"], workload->kind == Workload::Kind::kDaemonSet);
  if (marks == whatif::AutoscalerMarks::OfPod()) return;
  const std::lock_guard lock(mutex_);
  if (pod != nullptr) {
    marks_.pods[pod->qualified_name()] = std::move(marks);
  } else {
    marks_.templates[title_of(*workload)] = std::move(marks);
  }
}

}  // namespace stowage::io
