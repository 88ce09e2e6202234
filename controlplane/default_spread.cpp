#include "controlplane/default_spread.h"

#include <algorithm>

namespace stowage {

SelectorOwners::SelectorOwners(const Cluster& cluster, RangeRunner run) {
  constexpr std::size_t kWorthAThread = 1000;
  run(2, cluster.services.size() > kWorthAThread ? 1 : 2, [&](std::size_t first, std::size_t end) {
    for (const Service& service : std::span(cluster.services).first(first == 0 ? cluster.services.size() : 0))
      add(service);
    for (const Workload& workload : std::span(cluster.workloads).first(end == 2 ? cluster.workloads.size() : 0))
      add(workload);
  });
}

void SelectorOwners::add(const Service& service) {
  if (!service.selector.empty()) services_.add(&service, service.ns, LabelSelector::requiring(service.selector));
}

void SelectorOwners::remove(const Service& service) {
  services_.remove(&service, service.ns, LabelSelector::requiring(service.selector));
}

void SelectorOwners::add(const Workload& workload) {
  using enum Workload::Kind;
  if (workload.kind == kReplicaSet || workload.kind == kStatefulSet || workload.kind == kReplicationController) {
    owners_[{workload.pod.ns, name_of(workload.kind), workload.pod.name}] = &workload;
  } else if (workload.kind == kJob && asks_for_topology(workload.pod)) {
    gangs_of_jobs_[{workload.pod.ns, workload.pod.name}] = workload.pod.group.get();
  }
}

void SelectorOwners::remove(const Workload& workload) {
  owners_.erase({workload.pod.ns, name_of(workload.kind), workload.pod.name});
  if (workload.kind == Workload::Kind::kJob) gangs_of_jobs_.erase({workload.pod.ns, workload.pod.name});
}

const GroupRef* SelectorOwners::gang_of_job(const Pod& pod) const {
  if (gangs_of_jobs_.empty() || pod.owner.kind != name_of(Workload::Kind::kJob)) return nullptr;
  const auto found = gangs_of_jobs_.find({pod.ns, pod.owner.name});
  return found != gangs_of_jobs_.end() ? found->second : nullptr;
}

bool SelectorOwners::spreads_by_owner(const Pod& pod) {
  using enum Workload::Kind;
  const auto& [api_version, kind, name] = pod.owner;
  if (api_version == "v1") return kind == name_of(kReplicationController);
  return api_version == "apps/v1" && (kind == name_of(kReplicaSet) || kind == name_of(kStatefulSet));
}

const LabelSelector* SelectorOwners::selector_of_owner(const Pod& pod) const {
  if (!spreads_by_owner(pod)) return nullptr;
  const auto found = owners_.find({pod.ns, pod.owner.kind, pod.owner.name});
  return found == owners_.end() ? nullptr : &found->second->selector;
}

std::vector<const Service*> SelectorOwners::services_of(const Pod& pod) const {
  std::vector<const Service*> matching;
  services_.find_candidates(pod.ns, pod.labels, matching);
  std::erase_if(matching, [&](const Service* service) {
    return service->ns != pod.ns || !std::ranges::includes(pod.labels, service->selector);
  });
  return matching;
}

const LabelSelector* DefaultSelectors::combined(const Pod& pod, const LabelSelector* owner_selector) {
  const std::vector<const Service*> matching = owners_.services_of(pod);
  if (matching.empty()) return owner_selector != nullptr && !owner_selector->empty() ? owner_selector : nullptr;

  const LabelSelector*& known = combined_[{matching, owner_selector}];
  if (known != nullptr) return known;

  Labels from_services;
  for (const Service* service : matching) {
    for (const auto& [key, value] : service->selector) from_services.set(key, value);
  }
  LabelSelector& selector = derived_.selectors.emplace_back(LabelSelector::requiring(from_services));
  if (owner_selector != nullptr) {
    for (const Requirement& requirement : owner_selector->requirements) {
      if (pod.owner.kind == name_of(Workload::Kind::kReplicationController)) {
        std::erase_if(selector.requirements, [&](const Requirement& each) { return each.key == requirement.key; });
      }
      selector.requirements.push_back(requirement);
    }
  }
  return known = &selector;
}

}  // namespace stowage
