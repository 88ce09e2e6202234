#include "host/run/caveats.h"

#include <algorithm>
#include <utility>

#include "controlplane/quota_ledger.h"
#include "controlplane/stateful_set.h"
#include "host/rules/rules.h"
#include "model/policy_outcome.h"

namespace stowage::host {

static void add_policy_caveats(const Backlog& backlog, const PolicyOutcome& outcome, Warnings& warnings) {
  for (const PolicyReport::Resource& unit : outcome.report.queues.front().resources) {
    if (unit.entitlement == 0.0)
      warnings.inform("the pool has none of these units; see poolSelector and units", unit.name);
  }
  for (const Booking& booking : outcome.bookings) {
    const bool depends_on_others = std::ranges::any_of(booking.seats, [&](const auto& seat) {
      const QueueEntry& entry = backlog.entry_of(seat.first);
      return Rules::vary_by_pod(entry) || std::ranges::any_of(entry.spread(), &SpreadConstraint::hard) ||
             !std::ranges::all_of(entry.pod->spec->affinity, &PodAffinityTerm::is_preferred);
    });
    if (depends_on_others) {
      warnings.add("these bookings may start late, since they do not hold volumes, devices, pod affinity or spreading",
                   booking.objection.resource);
    }
  }
}

static void warn_of_freed_quota(const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  if (!backlog.cluster().catalog.has_any<ResourceQuota>()) return;
  std::set<std::string_view> with_victims;
  for (const BoundPod& victim : plan.evicted()) with_victims.insert(victim.pod->ns);
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.held_back == nullptr || !with_victims.contains(entry.pod->ns)) continue;
    if (exceeded_quota_in(plan.reason(entry.first)).empty()) continue;
    warnings.add("these pods exceed a ResourceQuota, but might be created once the victims of preemption have gone",
                 entry.describe(backlog.nodes()));
  }
}

static bool asks_for_gpus_twice(const PodSpec& spec) {
  const bool is_annotated = spec.gpus && (spec.gpus->scheme == GpuScheme::kKai || spec.gpus->scheme == GpuScheme::kFgd);
  return is_annotated && spec.requests.ask.amount(kNvidiaGpu) > 0;
}

static void warn_of_unshared_gpus(const Backlog& backlog, Warnings& warnings) {
  if (!backlog.tracks_gpus() || !backlog.shares_gpus()) return;
  for (const Node& node : backlog.nodes()) {
    const std::int64_t count = std::max(node.allocatable.amount(kNvidiaGpu), node.allocatable.amount(kFgdGpuCount));
    if (!node.registered_gpus && std::cmp_greater(count, kMostSharedGpus))
      warnings.add("only the first 64 GPUs of these nodes are shared", node.name);
  }
}

void warn_of_preemption(const Backlog& backlog, const Plan& plan, std::int32_t lowest_running_priority,
                        Warnings& warnings) {
  for (const QueueEntry& entry : backlog.queue()) {
    if (!entry.may_preempt || entry.held_back != nullptr || entry.priority <= lowest_running_priority) continue;
    for (PodIndex pod = entry.first; (pod = plan.next_unplaced(pod, entry.end())) < entry.end(); ++pod) {
      if (plan.reasons()[plan.reason_id(pod)].kind == Explanation::Kind::kPolicy) break;
      warnings.add("preemption is not applied; kube-scheduler might evict pods of lower priority for these pods",
                   entry.qualified_name(pod - entry.first, backlog.nodes()));
    }
  }
}

void add_node_caveats(const Node& node, Warnings& warnings) {
  if (node.registered_gpus && std::ranges::any_of(node.registered_gpus->cards, &Gpu::is_partitioned))
    warnings.add("no pod gets the GPUs that these nodes register in MIG mode", node.name);
  bool is_huge = false;
  node.allocatable.for_each([&](std::string_view, std::int64_t amount) { is_huge |= amount > INT64_MAX / 100; });
  if (!is_huge) return;
  warnings.add("these nodes offer amounts so large that kube-scheduler's scores would overflow; stowage's do not",
               node.name);
}

void add_pod_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  for (const QueueEntry& entry : backlog.queue()) {
    const auto warn = [&](std::string_view message) { warnings.add(message, entry.describe(backlog.nodes())); };
    const Pod& pod = *entry.pod;
    if (entry.gang != nullptr && !pod.group->topology_key.empty() &&
        pod.group->topology_key != entry.gang->topology_key) {
      warn("the gang-topology of these pods is ignored, since their group or an earlier member names another");
    }
    if (entry.gang != nullptr && entry.held_back == nullptr && asks_for_topology(pod)) {
      const PodSetTopology* pod_set = entry.gang->pod_set_of(pod);
      if (pod_set == nullptr)
        warn("the topology annotations of these pods are ignored, since their gang is held to one value of a label");
      if (pod_set != nullptr && !pod_set->caveat.empty()) warn(pod_set->caveat);
    }
    if (asks_for_gpus_twice(*pod.spec))
      warn("these pods ask for a share of a GPU and for nvidia.com/gpu too, and only the share is put on a card");
    Rules::add_caveats(entry, backlog, plan, warnings);
  }
  warn_of_waiting_ordinals(backlog, plan, warnings);
  warn_of_freed_quota(backlog, plan, warnings);
  warn_of_unshared_gpus(backlog, warnings);
  if (plan.policy_outcome) add_policy_caveats(backlog, *plan.policy_outcome, warnings);
  for (const PodIndex pod : plan.ousted())
    warnings.inform("these pods are placed, and then evicted for others", backlog.qualified_name(pod));
  std::set<std::string_view> undefined;
  for (const BoundPod& victim : plan.evicted()) {
    const Gang* gang = backlog.gang_of(*victim.pod);
    if (gang != nullptr && !gang->is_defined) undefined.insert(gang->name);
  }
  for (const std::string_view gang : undefined) {
    warnings.add("these gangs lose members and may fall below their minimum, since their groups are not in the input",
                 std::string(gang));
  }
}

}  // namespace stowage::host
