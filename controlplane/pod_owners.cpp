#include "controlplane/pod_owners.h"

#include "controlplane/ownership.h"

namespace stowage {

bool is_of_kind(const Owner& owner, Workload::Kind kind) {
  return owner.kind == name_of(kind) && (owner.api_version.empty() || owner.api_version == api_version_of(kind));
}

PodOwners::PodOwners(const Cluster& cluster) {
  workloads_.reserve(cluster.workloads.size());
  for (const Workload& workload : cluster.workloads) {
    const Pod& pod = workload.pod;
    if (!pod.spec->images.empty()) workloads_[{pod.ns, name_of(workload.kind), pod.name}] = &workload;
  }
  cluster.catalog.for_each<Autoscaler>([&](const Autoscaler& each) {
    const Autoscaler*& kept = autoscalers_[find(each.ns(), each.target_kind, each.target_name)];
    if (kept == nullptr || kept->key < each.key) kept = &each;
  });
}

std::uint32_t PodOwners::scale_of(const Workload& workload) const {
  const auto found = autoscalers_.find(&workload);
  return found == autoscalers_.end() ? workload.replicas : found->second->bound(workload.replicas);
}

const Workload* PodOwners::controller_of(const Pod& pod) const {
  const Workload* namesake = find(pod.ns, pod.owner.kind, pod.owner.name);
  return namesake != nullptr && is_of_kind(pod.owner, namesake->kind) ? namesake : nullptr;
}

const Workload* PodOwners::deployment_of(const Pod& pod) const {
  return find(pod.ns, name_of(Workload::Kind::kDeployment), deployment_name_of(pod));
}

std::string_view PodOwners::deployment_name_of(const Pod& pod) const {
  if (!is_of_kind(pod.owner, Workload::Kind::kReplicaSet)) return {};
  if (const Workload* replica_set = controller_of(pod)) {
    const Owner& owner = replica_set->pod.owner;
    return is_of_kind(owner, Workload::Kind::kDeployment) ? owner.name : std::string_view();
  }
  return deployment_in_name_of_owner(pod);
}

const Workload* PodOwners::find(std::string_view ns, std::string_view kind, std::string_view name) const {
  const auto found = workloads_.find({ns, kind, name});
  return found == workloads_.end() ? nullptr : found->second;
}

}  // namespace stowage
