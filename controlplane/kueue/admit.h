// What Kueue does before the scheduler sees any pod. docs/kueue.md has the rules.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "model/admissions.h"
#include "model/plan.h"

namespace stowage::kueue {

/// Whether there is anything to hold workloads to.
bool is_in(const Catalog& catalog);

/// Whether the pods of a workload name a LocalQueue.
inline bool is_submitted(const Workload& workload) { return workload.pod.labels.contains(kKueueQueueLabel); }

/// Returns, in queue order, `admissions.submitted` as it is once Kueue has admitted what it can: the admitted pods have
/// their flavors' labels and tolerations and are gangs, and the others are held back. The result points into the last
/// arguments. `backlog` must list its bound pods. The rest of `admissions` is filled in, but for the trials' entries.
std::vector<QueueEntry> admit_workloads(const Backlog& backlog, Admissions& admissions, DerivedObjects& derived,
                                        std::deque<Explanation>& reasons, Warnings& warnings);

/// Once the queue has its final order.
void find_entries_of_trials(const std::vector<QueueEntry>& queue, Admissions& admissions);

/// Whether a victim of the backlog's plan has lost its admission, so that its replacement must wait for another.
bool has_evicted(const Backlog& backlog, const BoundPod& victim);

/// The next round, or nothing if the plan stands.
std::optional<Admissions::Round> review_trials(const Backlog& backlog, const Plan& plan, Warnings& warnings);

}  // namespace stowage::kueue
