#include "controlplane/pod_checks.h"

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/queue.h"
#include "model/gpus.h"
#include "model/volcano.h"

namespace stowage {

void warn_of_running_pods(const Replicas& replicas, const Backlog& backlog, Warnings& warnings) {
  const Pod& pod = *replicas.pod;
  const auto warn = [&](std::string_view message) { warnings.add(message, replicas.describe(backlog.nodes())); };
  if (replicas.workload != nullptr) warnings.inform(kBypassWarning, replicas.describe(backlog.nodes()));
  if (backlog.policy() != nullptr && backlog.policy()->fault_in(pod)) warn(kOutsidePolicyWarning);
  if (pod.resource_claims && lacks_allocations(replicas, backlog.cluster()))
    warn("the devices of these running pods count as free, since the input lacks their allocated ResourceClaims");
  if (pod.spec->gpus && !pod.gpu_shares) warn(kUnrecordedGpusWarning);
}

void warn_of_foreign_queues(const QueueEntry& entry, const Backlog& backlog, bool has_kueue, Warnings& warnings) {
  const Pod& pod = *entry.pod;
  const auto warn = [&](std::string_view message) { warnings.add(message, entry.describe(backlog.nodes())); };
  if (pod.awaits_admission && !has_kueue && !pod.spec->gated)
    warn("these pods are placed as if Kueue had admitted them, since there is no ClusterQueue or LocalQueue");
  if (pod.spec->scheduler_name == kDefaultScheduler && !pod.group) return;
  if (entry.profile->name != pod.spec->scheduler_name) {
    warnings.inform(
        fmt::format("these pods are placed by the default scheduler's profile, and {} may prefer other nodes",
                    pod.spec->scheduler_name),
        entry.describe(backlog.nodes()));
  }
  if (pod.labels.contains("kai.scheduler/queue")) warn("the queues of these pods have no effect, since they are KAI's");
  if (backlog.policy() != nullptr && backlog.policy()->is_volcano()) return;
  if (const std::string_view queue = volcano_queue_named_by(pod, backlog.cluster().catalog);
      !queue.empty() && queue != kVolcanoDefaultQueue) {
    warn("the queues of these pods have no effect, since no Queue of Volcano is applied");
  }
}

std::optional<Explanation> obstacle_in_policy(const QueueEntry& entry, const Backlog& backlog, Warnings& warnings) {
  const Policy* policy = backlog.policy();
  const auto warn = [&](std::string_view message) { warnings.add(message, entry.describe(backlog.nodes())); };
  if (entry.pod->reserves && (policy == nullptr || policy->settings().most_bookings == 0))
    warn("these pods get no booking, since no QueuePolicy sets maxReservations above 0");
  if (policy == nullptr) {
    if (entry.pod->labels.contains(kQueueLabel))
      warn("the queues of these pods have no effect, since there is no Queue, QueuePolicy or LimitSet");
    return std::nullopt;
  }
  if (const auto fault = policy->fault_in(*entry.pod)) return Explanation{Explanation::Kind::kPolicy, *fault + '.'};
  if (const auto refusal = policy->refusal_of(*entry.pod))
    return Explanation{Explanation::Kind::kPolicy, *refusal + '.'};
  return std::nullopt;
}

std::optional<Explanation> obstacle_to_gpu_shares(const QueueEntry& entry) {
  const PodSpec& spec = *entry.pod->spec;
  if (!spec.gpus) return std::nullopt;
  const auto unsupported = [](const std::string& why) {
    return Explanation{Explanation::Kind::kUnsupported, "Unsupported: the pod needs a share of a GPU, " + why};
  };
  if (!entry.profile->grants_all_gpu_shares && spec.gpus->scheme != GpuScheme::kFgd)
    return unsupported("which only the scheduler of KAI, HAMi or Volcano can hand to the node.");
  if (!entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter))
    return unsupported("and its profile does not run the filter NodeResourcesFit.");
  return std::nullopt;
}

bool stays_gated(const QueueEntry& entry, bool has_kueue) {
  const Pod& pod = *entry.pod;
  return pod.spec->gated && entry.profile->runs(Plugin::kSchedulingGates, Stage::kPreEnqueue) &&
         !(has_kueue && pod.spec->has_only_kueue_gates && (pod.awaits_admission || !pod.spec->has_admission_gate));
}

bool may_reclaim(const QueueEntry& entry, const Backlog& backlog, const Priorities& priorities) {
  const Policy* policy = backlog.policy();
  if (policy == nullptr || !policy->has_quotas() || entry.priority == kNeverEvicts) return false;
  const Policy::Branch& queue = policy->queues()[policy->queue_of(*entry.pod)];
  const bool asks = backlog.preempts() && (queue.reclaims || policy->queues()[queue.holder].reclaims);
  return (asks || backlog.reclaims()) && queue.holder != kRootQueue && priorities.may_preempt(*entry.pod->spec);
}

}  // namespace stowage
