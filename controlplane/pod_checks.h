// What holds a pod back as it enters the backlog, and what must be said of it.
#pragma once

#include <optional>

#include "controlplane/admission.h"
#include "model/backlog.h"
#include "model/refusal.h"

namespace stowage {

/// For pods that name their node.
void warn_of_running_pods(const Replicas& replicas, const Backlog& backlog, Warnings& warnings);

/// For the pods of other projects whose queues are not applied.
void warn_of_foreign_queues(const QueueEntry& entry, const Backlog& backlog, bool has_kueue, Warnings& warnings);

/// Also warns of pods that ask something of a policy that is not there.
std::optional<Explanation> obstacle_in_policy(const QueueEntry& entry, const Backlog& backlog, Warnings& warnings);
std::optional<Explanation> obstacle_to_gpu_shares(const QueueEntry& entry);

/// Kueue takes its own gates away when it admits the pod.
bool stays_gated(const QueueEntry& entry, bool has_kueue);

bool may_reclaim(const QueueEntry& entry, const Backlog& backlog, const Priorities& priorities);

}  // namespace stowage
