#include "controlplane/rollout/live_pods.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/queue.h"

namespace stowage::rollout {
namespace {

/// Later than any of the input, so that pods queue in the order in which they come.
constexpr std::uint64_t kFirstLivePosition = std::uint64_t{1} << 62;

void clear_status(Pod& pod) {
  pod.nominated_node.clear();
  pod.created.reset();
  pod.started = kNotStarted;
  pod.uid = 0;
  forget_generated_claims(pod);
  pod.terminating = pod.is_preempted = pod.is_unready = pod.is_starting = false;
}

/// A pod that names its node has to get past that node's kubelet instead of the scheduler.
void leave_to_kubelet(Pod& pod) {
  const auto spec = std::make_shared<PodSpec>(*pod.spec);
  spec->node_affinity.required = {NodeAffinity::pin_to(std::exchange(pod.node_name, {}))};
  spec->tolerations.push_back({"", std::nullopt, TaintEffect::kNoSchedule});
  spec->affinity.clear();
  spec->spread.clear();
  spec->may_preempt = false;
  pod.spec = spec;
}

}  // namespace

LivePods::LivePods(Cluster& cluster, Warnings& warnings, Watcher watcher)
    : cluster_(cluster),
      warnings_(warnings),
      watcher_(std::move(watcher)),
      plugins_{have_taints_of_outages(cluster.nodes), cluster.tolerates_extended_resources} {}

LivePod* LivePods::find(const Pod& pod) {
  return pod.position >= kFirstLivePosition ? &all_[pod.position - kFirstLivePosition] : nullptr;
}

LivePod& LivePods::keep(LivePod pod) {
  pod.number = all_.size();
  pod.pod.position = kFirstLivePosition + pod.number;
  pod.pod.draft.reset();
  LivePod& kept = all_.emplace_back(std::move(pod));
  if (kept.owned != nullptr) kept.owned->all.push_back(&kept);
  return kept;
}

LivePod& LivePods::follow(LivePod pod) {
  followed_positions_.insert(pod.pod.position);
  LivePod& kept = keep(std::move(pod));
  Phase phase = kept.pod.terminating ? Phase::kTerminating : kept.pod.is_unready ? Phase::kStarting : Phase::kReady;
  if (!kept.node) phase = Phase::kPending;
  enter(kept, phase, false);
  kept.was_ready = kept.is_ready();
  if (phase == Phase::kStarting) kept.obstacle = "It is not ready in the input, and is taken to stay so.";
  if (phase == Phase::kTerminating) terminating_.push_back(&kept);
  if (kept.node) {
    for (const std::string& claim : claims_of_one_node(kept.pod)) mounters_[claim].push_back(&kept);
  }
  return kept;
}

void LivePods::enforce_quotas() {
  if (!QuotaLedger::is_needed_for(cluster_.catalog)) return;
  quotas_.emplace(cluster_);
  for (const Pod& pod : cluster_.pods) {
    if (!awaits_creation(pod) && !followed_positions_.contains(pod.position)) quotas_->count(pod);
  }
  for (const LivePod& each : all_) {
    if (!each.is_gone()) quotas_->count(each.pod);
  }
  quotas_->create_claims();
}

LivePods::Creation LivePods::create(LivePod pod, const Workload* creator) {
  clear_status(pod.pod);
  Admission admission = admit(pod.pod, cluster_.catalog, plugins_);
  if (admission.pod) pod.pod = *std::move(admission.pod);
  if (admission.lacks_runtime_class) warnings_.add(kMissingRuntimeClassWarning, pod.pod.qualified_name());
  if (admission.refusal.empty() && quotas_)
    admission.refusal = quotas_->create({.pod = &pod.pod, .workload = creator}, admission.unstated, warnings_).refusal;
  if (!admission.refusal.empty()) return {.refusal = fmt::format("Forbidden: {}.", admission.refusal)};
  if (!pod.pod.node_name.empty()) {
    warnings_.inform(kBypassWarning, pod.pod.qualified_name());
    leave_to_kubelet(pod.pod);
  }
  create_claims_of(pod.pod);
  LivePod& kept = keep(std::move(pod));
  enter(kept, Phase::kPending);
  return {&kept};
}

void LivePods::create_claims_of(const Pod& pod) {
  if (!pod.volumes) return;
  for (const ClaimUse& use : pod.volumes->claims) {
    const std::string key = use.claim_key(pod.ns, pod.name);
    if (use.source == ClaimUse::Source::kEphemeral) {
      cluster_.erase(record_index<Claim>(), key);  // That of an earlier pod of this name.
      cluster_.catalog.put(Claim{.key = key, .spec = use.pattern, .owner_name = pod.name});
    } else if (use.source == ClaimUse::Source::kStatefulSet && cluster_.catalog.find<Claim>(key) == nullptr) {
      cluster_.catalog.put(Claim{.key = key, .spec = use.pattern});
    }
    if (const Claim* claim = cluster_.catalog.find<Claim>(key)) provision_at_once(*claim);
  }
}

/// A new claim of a class that does not wait for a consumer gets its volume before its pod is scheduled.
void LivePods::provision_at_once(const Claim& claim) {
  if (claim.uid != 0 || !claim.spec.volume.empty()) return;
  const auto* storage_class = cluster_.catalog.find<StorageClass>(class_of_claim(claim, cluster_.catalog));
  if (storage_class == nullptr || storage_class->waits_for_consumer || storage_class->provisioner.empty() ||
      storage_class->provisioner == kNoProvisioner) {
    return;
  }
  warnings_.add("these new claims are taken to get volumes at once, which all nodes that their class allows can reach",
                claim.key);
  Claim bound = claim;
  bound.spec.storage_class = storage_class->key;
  bound.spec.volume = fmt::format("for {} {}", claim.key, all_.size());
  bound.bind_completed = true;
  cluster_.catalog.put(Volume{.key = bound.spec.volume,
                              .traits = bound.spec.traits(),
                              .affinity = storage_class->allowed_topologies,
                              .driver = std::string(driver_of_provisioner(storage_class->provisioner)),
                              .handle = bound.spec.volume,
                              .claim = claim.key,
                              .is_csi = true});
  cluster_.catalog.put(std::move(bound));
}

void LivePods::remove(LivePod& pod) {
  if (!pod.is_active()) return;
  enter(pod, pod.node ? Phase::kTerminating : Phase::kGone);
  if (pod.node) terminating_.push_back(&pod);
}

void LivePods::bind(LivePod& pod, NodeIndex node) {
  pod.node = node;
  enter(pod, Phase::kStarting);
  starting_.push_back(&pod);
}

void LivePods::evict(LivePod& pod) {
  if (pod.owned != nullptr) ++pod.owned->evictions;
  enter(pod, Phase::kGone);
}

bool LivePods::end_terminations() {
  bool has_ended = false;
  for (LivePod* pod : std::exchange(terminating_, {})) {
    if (pod->is_gone()) continue;
    if (is_down(*pod->node)) {
      pod->obstacle = fmt::format("It stays Terminating, since {} is not ready.", cluster_.nodes[*pod->node].name);
    } else {
      enter(*pod, Phase::kGone);
      has_ended = true;
    }
  }
  return has_ended;
}

bool LivePods::finish_starts() {
  bool has_started = false;
  for (LivePod* pod : std::exchange(starting_, {})) {
    if (pod->phase != Phase::kStarting) continue;
    pod->obstacle = why_it_cannot_start(*pod);
    if (!pod->obstacle.empty()) {
      starting_.push_back(pod);
      continue;
    }
    enter(*pod, Phase::kReady);
    for (const std::string& claim : claims_of_one_node(pod->pod)) mounters_[claim].push_back(pod);
    has_started = true;
  }
  return has_started;
}

std::string LivePods::why_it_cannot_start(const LivePod& pod) {
  const std::string& node = cluster_.nodes[*pod.node].name;
  if (is_down(*pod.node)) return fmt::format("It is bound to {}, which is not ready.", node);
  if (!pod.is_new) return "";
  for (const std::string& claim : claims_of_one_node(pod.pod)) {
    std::set<NodeIndex> attached;
    for (const LivePod* other : mounters_[claim]) {
      if (!other->is_gone()) attached.insert(*other->node);
    }
    // A volume that is in use on several nodes already has a driver that allows it.
    if (attached.size() != 1 || attached.contains(*pod.node)) continue;
    warnings_.add("the volumes of these ReadWriteOnce claims are taken to attach to only one node at a time", claim);
    return fmt::format("It is bound to {}, but its ReadWriteOnce claim {} is attached to {}.", node, claim,
                       cluster_.nodes[*attached.begin()].name);
  }
  return "";
}

std::vector<std::string> LivePods::claims_of_one_node(const Pod& pod) const {
  std::vector<std::string> keys;
  if (!pod.volumes) return keys;
  for (const ClaimUse& use : pod.volumes->claims) {
    const auto* claim = cluster_.catalog.find<Claim>(use.claim_key(pod.ns, pod.name));
    const auto* volume = claim == nullptr ? nullptr : cluster_.catalog.find<Volume>(claim->spec.volume);
    if (volume != nullptr && !volume->driver.empty() && volume->traits.access_modes == kReadWriteOnce)
      keys.push_back(claim->key);
  }
  return keys;
}

bool LivePods::is_down(NodeIndex node) const { return have_taints_of_outages({&cluster_.nodes[node], 1}); }

void LivePods::enter(LivePod& pod, Phase phase, bool tells_watcher) {
  const int was_active = pod.is_active() ? 1 : 0;
  const Phase before = std::exchange(pod.phase, phase);
  pod.obstacle.clear();
  if (pod.is_gone() && quotas_) quotas_->give_back(pod.pod);
  if (OwnedPods* owned = pod.owned) {
    const int change = (pod.is_active() ? 1 : 0) - was_active;
    owned->active += change;
    owned->ready += (pod.is_ready() ? 1 : 0) - (before == Phase::kReady ? 1 : 0);
    pod.pod.spec->requests.held.for_each([&](std::string_view resource, std::int64_t amount) {
      owned->requests[std::string(resource)] += change * static_cast<double>(amount);
    });
  }
  if (tells_watcher) watcher_(pod, before);
}

}  // namespace stowage::rollout
