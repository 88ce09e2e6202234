#include "whatif/availability.h"

#include <fmt/format.h>

namespace stowage::whatif {

Availability::WorkloadId Availability::workload_of(const Pod& pod) {
  const auto [kind, name] = [&]() -> std::pair<std::string_view, std::string_view> {
    if (pod.owner.kind.empty()) return {"Pod", pod.name};
    const std::string_view deployment = owners_.deployment_name_of(pod);
    if (deployment.empty()) return {pod.owner.kind, pod.owner.name};
    return {stowage::name_of(Workload::Kind::kDeployment), deployment};
  }();
  const auto [known, is_new] =
      ids_.try_emplace(fmt::format("{} {}/{}", kind, pod.ns, name), static_cast<WorkloadId>(names_.size()));
  if (is_new) {
    names_.push_back(known->first);
    running_.push_back(0);
  }
  return known->second;
}

}  // namespace stowage::whatif
