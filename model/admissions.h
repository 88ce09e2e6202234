#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "model/backlog.h"
#include "stowage/policy_report.h"

namespace stowage {

/// What Kueue has decided before the scheduler sees a backlog. Workloads that still wait are held back in the queue.
struct Admissions {
  /// A workload's first entry in `submitted`, and its first replica there.
  using WorkloadId = std::pair<std::uint32_t, std::uint32_t>;

  /// An admission that stands only if all of its pods are placed, since it evicts or its flavor has a topology.
  struct Trial {
    WorkloadId workload;
    std::vector<const ResourceFlavor*> topology_flavors;
    std::vector<BoundPod> victims;
    std::vector<const Pod*> pods;            ///< Each is that of one entry of the queue:
    std::vector<const QueueEntry*> entries;  ///< these, in queue order.
  };

  /// A trial that has failed in an earlier round. The workload may not have these flavors or, with none, evict.
  struct Setback {
    std::uint32_t entry = 0;
    std::vector<const ResourceFlavor*> flavors;
    std::string reason;
  };

  /// What is carried from one round of admitting and placing to the next.
  struct Round {
    int number = 1;
    std::vector<Setback> setbacks;
    std::set<WorkloadId> proven;  ///< Their trials have succeeded, so the setbacks of their like do not apply.
  };

  /// Like pods, and the quotas that they are charged to.
  struct Holding {
    enum class State { kEarlier, kNew, kEvicted };

    const Pod* pod = nullptr;
    std::uint32_t count = 1;
    State state = State::kEarlier;
    const ClusterQueue* queue = nullptr;
    absl::InlinedVector<std::string_view, 1> flavors;
  };

  std::vector<QueueEntry> submitted;       ///< The queue before admission.
  std::vector<const Workload*> workloads;  ///< Those that name a LocalQueue.
  Round round;
  std::vector<Trial> trials;
  std::vector<Holding> holdings;
  absl::flat_hash_map<const Pod*, std::string_view> topologies;  ///< Those that the flavors of queued pods name.
  std::vector<PolicyReport::ClusterQueue> report;
};

}  // namespace stowage
