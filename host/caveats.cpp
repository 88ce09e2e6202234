#include "host/caveats.h"

#include <algorithm>

namespace stowage::host {

void warn_of_preemption(const Backlog& backlog, const Plan& plan, std::int32_t lowest_running_priority,
                        Warnings& warnings) {
  for (const QueueEntry& entry : backlog.queue()) {
    if (!entry.may_preempt || entry.held_back != nullptr || entry.priority <= lowest_running_priority) continue;
    for (PodIndex pod = entry.first; pod < entry.first + entry.count; ++pod) {
      if (plan.is_placed(pod)) continue;
      warnings.add("preemption is not applied; kube-scheduler might evict pods of lower priority for these pods",
                   entry.qualified_name(pod - entry.first, backlog.nodes()));
    }
  }
}

void add_node_caveats(const Node& node, Warnings& warnings) {
  bool is_huge = false;
  node.allocatable.for_each([&](std::string_view, std::int64_t amount) { is_huge |= amount > INT64_MAX / 100; });
  if (!is_huge) return;
  warnings.add("these nodes offer amounts so large that kube-scheduler's scores would overflow; stowage's do not",
               node.name);
}

void add_pod_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  const auto has_no_class = [](const ClaimUse& use) {
    return use.source != ClaimUse::Source::kNamed && use.pattern.storage_class.empty();
  };
  for (const QueueEntry& entry : backlog.queue()) {
    const PodVolumes* volumes = entry.pod->volumes.get();
    if (volumes == nullptr) continue;
    if (std::ranges::count(volumes->disks, "", &Disk::id) > 0) {
      warnings.add("these pods have in-line disks without an id, which no volume rule can count",
                   entry.describe(backlog.nodes()));
    }
    if (entry.workload != nullptr && !plan.is_placed(entry.first + entry.count - 1) &&
        std::ranges::any_of(volumes->claims, has_no_class)) {
      warnings.add("the claim templates of these pods have no storageClassName, and no default class is applied",
                   entry.describe(backlog.nodes()));
    }
  }
}

}  // namespace stowage::host
