#include "host/caveats.h"

#include <algorithm>

#include "model/admission.h"

namespace stowage::host {
namespace {

void warn_of_preemption(const Backlog& backlog, const Plan& plan, std::int32_t lowest_running, Warnings& warnings) {
  if (plan.placed_count() == plan.size() && plan.placed_on_retry().empty()) return;
  std::vector<bool> was_retried(plan.size());
  for (const PodIndex pod : plan.placed_on_retry()) was_retried[pod] = true;

  // From the back, since a pod that is tried again may also evict those that were placed after its first try.
  std::vector<std::string> subjects;
  for (auto entry = backlog.queue().rbegin(); entry != backlog.queue().rend(); ++entry) {
    const bool has_victims = entry->may_preempt && !entry->gated && entry->priority > lowest_running;
    for (std::uint32_t replica = entry->count; replica-- > 0;) {
      const PodIndex pod = entry->first + replica;
      if (has_victims && (!plan.is_placed(pod) || was_retried[pod])) {
        subjects.push_back(entry->qualified_name(replica, backlog.nodes()));
      }
      if (plan.is_placed(pod)) lowest_running = std::min(lowest_running, entry->priority);
    }
  }
  std::ranges::reverse(subjects);
  for (std::string& subject : subjects) {
    warnings.add("preemption is not applied; kube-scheduler might evict pods of lower priority for these pods",
                 std::move(subject));
  }
}

}  // namespace

void add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  const Priorities priorities(backlog.cluster());
  std::int32_t lowest_running = INT32_MAX;
  for (const Resident& resident : backlog.residents()) {
    lowest_running = std::min(lowest_running, priorities.priority_of(*resident.pod->spec));
  }
  add_pod_caveats(backlog, plan, lowest_running, warnings);
  for (const Node& node : backlog.nodes()) add_node_caveats(node, warnings);
}

void add_node_caveats(const Node& node, Warnings& warnings) {
  bool is_huge = false;
  node.allocatable.for_each([&](std::string_view, std::int64_t amount) { is_huge |= amount > INT64_MAX / 100; });
  if (!is_huge) return;
  warnings.add("these nodes offer amounts so large that kube-scheduler's scores would overflow; stowage's do not",
               node.name);
}

void add_pod_caveats(const Backlog& backlog, const Plan& plan, std::int32_t lowest_running_priority,
                     Warnings& warnings) {
  for (const QueueEntry& entry : backlog.queue()) {
    const auto warn_if = [&](bool applies, std::string_view message) {
      if (applies && !entry.gated) warnings.add(message, entry.describe(backlog.nodes()));
    };
    warn_if(entry.pod->spec->uses_volumes,
            "volume rules are not applied; these pods are placed as if they had no volumes");
    warn_if(entry.pod->spec->uses_resource_claims,
            "dynamic resource allocation is not applied; these pods are placed as if they had no resourceClaims");
    warn_if(!entry.pod->nominated_node.empty(),
            "preemption is not applied; the nominatedNodeName of these pods is neither preferred nor held for them");
  }
  warn_of_preemption(backlog, plan, lowest_running_priority, warnings);
}

}  // namespace stowage::host
