// A plan or a drain by workload, for where there are too many pods to list.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "whatif/drain.h"

namespace stowage::whatif {

struct WorkloadSum {
  std::int64_t lacking() const { return pods - kept; }

  std::string name;
  std::int64_t pods = 0;
  std::int64_t kept = 0;  ///< Those of them that have a node in the end.
  std::int64_t moved = 0;
  std::int64_t preempted = 0;
  std::string reason;  ///< Why the first of the others has none.
};

// Each list starts with the workload that keeps the least share of its pods. A namespace's pods without a controller
// count as one workload.

/// Of the pending pods.
std::vector<WorkloadSum> sum_up_queue(const Backlog& backlog, const Plan& plan);
/// Of the bound pods of the workloads that lose some to preemption.
std::vector<WorkloadSum> sum_up_victims(const Backlog& backlog, const Plan& plan);
/// Of the pods that ran before the drain, for the workloads that it touches.
std::vector<WorkloadSum> sum_up_drain(const DrainAnswer& answer, const Backlog& backlog, const Plan& plan);

}  // namespace stowage::whatif
