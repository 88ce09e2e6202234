#include "controlplane/replacement.h"

#include <algorithm>
#include <array>

#include "controlplane/claim_lookup.h"
#include "controlplane/ordinal_labels.h"
#include "controlplane/ordinals.h"
#include "controlplane/ownership.h"

namespace stowage {
namespace {

/// Controllers add these to their templates' labels.
constexpr std::array<std::string_view, 9> kLabelsFromControllers = {kTemplateHash,
                                                                    kRevisionHash,
                                                                    kPodNameLabel,
                                                                    kPodIndexLabel,
                                                                    "controller-uid",
                                                                    "job-name",
                                                                    "batch.kubernetes.io/controller-uid",
                                                                    "batch.kubernetes.io/job-name",
                                                                    kCompletionIndex};

/// The evicted pod shows what a PriorityClass is worth, even if the class is not in the input.
void inherit_priority(const PodSpec& evicted, const Cluster& cluster, Pod& fresh) {
  const PodSpec& pattern = *fresh.spec;
  if (pattern.priority || !evicted.priority || evicted.priority_class.empty()) return;
  if (!pattern.priority_class.empty() && pattern.priority_class != evicted.priority_class) return;
  if (cluster.priority_classes.contains(evicted.priority_class)) return;
  const auto spec = std::make_shared<PodSpec>(pattern);
  spec->priority = evicted.priority;
  spec->may_preempt = evicted.may_preempt;
  fresh.spec = spec;
}

Pod replacement_from(const Workload& workload, const Pod& evicted, const Cluster& cluster) {
  Pod fresh = workload.pod;
  fresh.name = evicted.name;
  fresh.owner = evicted.owner;
  fresh.position = evicted.position;
  fresh.uid = evicted.uid;
  if (!fresh.group) fresh.group = evicted.group;  // Volcano's controller names it once the pod exists.
  for (const auto& [key, value] : evicted.labels) {
    if (std::ranges::count(kLabelsFromControllers, key) > 0 && !fresh.labels.contains(key))
      fresh.labels.set(key, value);
  }
  inherit_priority(*evicted.spec, cluster, fresh);
  return fresh;
}

void create_claims_of(const Pod& fresh, const PodVolumes* before, Catalog& catalog) {
  for (const ClaimUse& use : fresh.volumes->claims) {
    if (use.source == ClaimUse::Source::kNamed) continue;
    const std::string key = use.claim_key(fresh.ns, fresh.name);
    const auto is_it = [&](const ClaimUse& other) { return other.claim_key(fresh.ns, fresh.name) == key; };
    if (use.source == ClaimUse::Source::kEphemeral) {
      catalog.put(Claim{.key = key, .spec = use.pattern, .owner_name = fresh.name, .owner_uid = fresh.uid});
    } else if (catalog.find<Claim>(key) == nullptr &&
               (before == nullptr || std::ranges::none_of(before->claims, is_it))) {
      // One that the evicted pod used does exist, and is only missing from the input.
      catalog.put(Claim{.key = key, .spec = use.pattern});
    }
  }
}

}  // namespace

const Workload* template_for(const Pod& pod, const PodOwners& owners) {
  const Workload* controller = owners.controller_of(pod);
  if (controller == nullptr) return owners.deployment_of(pod);
  // Below a partition the pod returns from its own, earlier revision.
  const bool is_held_back = controller->first_updated_ordinal > 0 &&
                            ordinal_of(pod, *controller).value_or(UINT32_MAX) < controller->first_updated_ordinal;
  return is_held_back ? nullptr : controller;
}

void replace_pod(Pod& pod, const PodOwners& owners, Cluster& cluster) {
  const std::shared_ptr<const PodVolumes> volumes = pod.volumes;
  if (const Workload* workload = template_for(pod, owners)) {
    pod = replacement_from(*workload, pod, cluster);
  } else {
    pod.node_name = pod.nominated_node = "";
    pod.started = kNotStarted;
  }
  pod.created.reset();
  forget_generated_claims(pod);
  if (pod.volumes) create_claims_of(pod, volumes.get(), cluster.catalog);
}

}  // namespace stowage
