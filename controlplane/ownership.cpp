#include "controlplane/ownership.h"

#include <algorithm>
#include <atomic>

#include "controlplane/ordinals.h"
#include "model/selector_index.h"

namespace stowage {
namespace {

constexpr std::size_t kPodsPerPart = 4096;

/// The workloads that adopt either ReplicaSets or pods.
class Adopters {
 public:
  Adopters(const Cluster& cluster, bool of_replica_sets) {
    for (const Workload& each : cluster.workloads) {
      if (each.adopts && (each.kind == Workload::Kind::kDeployment) == of_replica_sets)
        index_.add(&each, each.pod.ns, each.selector);
    }
  }

  /// In a cluster the quickest controller wins. Here the first in the input does.
  const Workload* find(const Pod& orphan, const Labels& labels, std::vector<const Workload*>& scratch) const {
    index_.find_candidates(orphan.ns, labels, scratch);
    const auto found = std::ranges::find_if(scratch, [&](const Workload* each) {
      return each->pod.ns == orphan.ns && each->selector.matches(labels) &&
             (each->kind != Workload::Kind::kStatefulSet || ordinal_in_name(orphan.name, each->pod.name));
    });
    return found == scratch.end() ? nullptr : *found;
  }

 private:
  SelectorIndex<const Workload*> index_;
};

}  // namespace

bool names_as_owner(const Pod& pod, const Workload& workload) {
  return pod.owner.name == workload.pod.name && pod.ns == workload.pod.ns && pod.owner.kind == name_of(workload.kind);
}

Owner owner_reference_to(const Workload& workload) {
  return {std::string(api_version_of(workload.kind)), std::string(name_of(workload.kind)), workload.pod.name};
}

std::string_view deployment_in_name_of_owner(const Pod& pod) {
  const std::string* hash = pod.labels.find(kTemplateHash);
  const std::string_view name = pod.owner.name;
  return hash != nullptr && name.ends_with('-' + *hash) ? name.substr(0, name.size() - hash->size() - 1) : "";
}

void adopt_orphan_pods(Cluster& cluster) {
  std::optional<Adopters> adopters;
  std::vector<const Workload*> scratch;
  for (Pod& pod : cluster.pods) {
    if (!pod.owner.kind.empty() || pod.finished || pod.terminating) continue;
    if (!adopters) adopters.emplace(cluster, false);
    if (const Workload* adopter = adopters->find(pod, pod.labels, scratch)) pod.owner = owner_reference_to(*adopter);
  }
}

Ownership::Ownership(const Cluster& cluster, RangeRunner run)
    : cluster_(cluster), pod_sets_(cluster), holdings_(cluster.workloads.size()) {
  const auto may_have_owner = [](const Workload& each) { return each.kind == Workload::Kind::kReplicaSet; };
  const bool has_replica_sets = std::ranges::any_of(cluster.workloads, may_have_owner);
  if (cluster.pods.empty() && !has_replica_sets && !cluster.catalog.has_any<Autoscaler>()) return;
  workloads_.reserve(cluster.workloads.size());
  for (const Workload& each : cluster.workloads)
    workloads_.emplace(Key{each.pod.ns, name_of(each.kind), each.pod.name}, &each);
  if (has_replica_sets) find_replica_sets();
  find_pods(run);
  if (!pod_sets_.empty()) find_pods_of_pod_sets();
}

const Workload* Ownership::find(std::string_view ns, std::string_view kind, std::string_view name) const {
  const auto found = workloads_.find(Key{ns, kind, name});
  return found == workloads_.end() ? nullptr : found->second;
}

void Ownership::find_replica_sets() {
  std::optional<Adopters> adopters;
  std::vector<const Workload*> scratch;
  for (const Workload& set : cluster_.workloads) {
    if (set.kind != Workload::Kind::kReplicaSet) continue;
    const Workload*& deployment = held_by(set).deployment;
    if (set.pod.owner.kind == name_of(Workload::Kind::kDeployment)) {
      deployment = owner_of(set.pod);
    } else if (!set.own_labels.empty()) {
      if (!adopters) adopters.emplace(cluster_, true);
      deployment = adopters->find(set.pod, set.own_labels, scratch);
    }
    if (deployment != nullptr) held_by(*deployment).replica_sets.push_back(&set);
  }
}

void Ownership::find_pods(RangeRunner run) {
  const std::vector<Pod>& pods = cluster_.pods;
  std::vector<const Workload*> counters(pods.size());
  std::atomic<bool> has_orphans = false;
  run(pods.size(), kPodsPerPart, [&](std::size_t first, std::size_t end) {
    const Workload* owner = nullptr;  // Replicas follow each other.
    bool has_seen_orphan = false;
    for (std::size_t i = first; i < end; ++i) {
      const Pod& pod = pods[i];
      if (pod.finished) continue;
      if (pod.owner.kind.empty()) {
        has_seen_orphan = true;
        continue;
      }
      if (owner == nullptr || !names_as_owner(pod, *owner)) owner = owner_of(pod);
      counters[i] = counter_of(pod, owner != nullptr ? owner : deployment_by_name(pod));
    }
    if (has_seen_orphan) has_orphans = true;
  });
  if (has_orphans) adopt_orphans(counters, run);
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (counters[i] != nullptr) held_by(*counters[i]).pods.push_back(&pods[i]);
  }
}

void Ownership::find_pods_of_pod_sets() {
  std::vector<const Workload*> sets;
  for (const Pod& pod : cluster_.pods) {
    pod_sets_.find_sets_of(pod, sets);
    for (const Workload* set : sets) {
      const bool counts =
          pod.finished ? !set->pod_set->replaces_finished_pods() : !pod.terminating || set->awaits_termination;
      if (counts) held_by(*set).pods.push_back(&pod);
    }
  }
}

void Ownership::adopt_orphans(std::span<const Workload*> counters, RangeRunner run) const {
  const Adopters adopters(cluster_, false);
  run(counters.size(), kPodsPerPart, [&](std::size_t first, std::size_t end) {
    std::vector<const Workload*> scratch;
    for (std::size_t i = first; i < end; ++i) {
      const Pod& pod = cluster_.pods[i];
      if (pod.owner.kind.empty() && !pod.finished && !pod.terminating)
        counters[i] = counter_of(pod, adopters.find(pod, pod.labels, scratch));
    }
  });
}

/// The workload among whose replicas a pod of this controller counts, if any.
const Workload* Ownership::counter_of(const Pod& pod, const Workload* controller) const {
  if (controller == nullptr || (pod.terminating && !controller->awaits_termination)) return nullptr;
  const Workload* deployment = deployment_of(*controller);
  return deployment != nullptr && !deployment->paused ? deployment : controller;
}

const Workload* Ownership::deployment_by_name(const Pod& pod) const {
  if (pod.owner.kind != name_of(Workload::Kind::kReplicaSet)) return nullptr;
  return find(pod.ns, name_of(Workload::Kind::kDeployment), deployment_in_name_of_owner(pod));
}

}  // namespace stowage
