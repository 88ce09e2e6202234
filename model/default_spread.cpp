#include "model/default_spread.h"

#include <algorithm>

namespace stowage {

using Kind = Workload::Kind;

DefaultSelectors::DefaultSelectors(const Cluster& cluster, DerivedObjects& derived)
    : cluster_(cluster), derived_(derived) {
  for (std::uint32_t id = 0; id < cluster.services.size(); ++id) {
    const Service& service = cluster.services[id];
    if (!service.selector.empty()) services_.add(id, service.ns, LabelSelector::requiring(service.selector));
  }
  for (const Workload& workload : cluster.workloads) {
    if (workload.kind == Kind::kReplicaSet || workload.kind == Kind::kStatefulSet ||
        workload.kind == Kind::kReplicationController) {
      owners_[{workload.pod.ns, name_of(workload.kind), workload.pod.name}] = &workload;
    }
  }
}

bool DefaultSelectors::spreads_by_owner(const Pod& pod) {
  const auto& [api_version, kind, name] = pod.owner;
  if (api_version == "v1") return kind == name_of(Kind::kReplicationController);
  return api_version == "apps/v1" && (kind == name_of(Kind::kReplicaSet) || kind == name_of(Kind::kStatefulSet));
}

const LabelSelector* DefaultSelectors::of_owner(const Pod& pod) const {
  if (!spreads_by_owner(pod)) return nullptr;
  const auto found = owners_.find({pod.ns, pod.owner.kind, pod.owner.name});
  return found == owners_.end() ? nullptr : &found->second->selector;
}

const LabelSelector* DefaultSelectors::combined(const Pod& pod, const LabelSelector* owner_selector) {
  std::vector<std::uint32_t> matching;
  services_.find_candidates(pod.ns, pod.labels, matching);
  std::erase_if(matching, [&](std::uint32_t id) {
    const Service& service = cluster_.services[id];
    return service.ns != pod.ns || !std::ranges::includes(pod.labels, service.selector);
  });
  if (matching.empty()) return owner_selector != nullptr && !owner_selector->empty() ? owner_selector : nullptr;

  const LabelSelector*& known = combined_[{matching, owner_selector}];
  if (known != nullptr) return known;

  Labels from_services;
  for (const std::uint32_t id : matching) {
    for (const auto& [key, value] : cluster_.services[id].selector) from_services.set(key, value);
  }
  LabelSelector& selector = derived_.selectors.emplace_back(LabelSelector::requiring(from_services));
  if (owner_selector != nullptr) {
    for (const Requirement& requirement : owner_selector->requirements) {
      if (pod.owner.kind == name_of(Kind::kReplicationController)) {
        std::erase_if(selector.requirements, [&](const Requirement& each) { return each.key == requirement.key; });
      }
      selector.requirements.push_back(requirement);
    }
  }
  return known = &selector;
}

}  // namespace stowage
