// How a plan leaves the GPUs.
#pragma once

#include <cstdint>
#include <optional>

#include "model/plan.h"

namespace stowage {

/// In thousandths of a GPU. Cards that are unhealthy or partitioned are left out.
struct GpuUsage {
  std::int64_t total = 0;
  std::int64_t free = 0;
  /// Free, but of no use to any shape of pod in the queue, placed or not. 0 if none of them wants a GPU.
  std::int64_t fragmented = 0;

  std::int64_t allocated() const { return total - free; }
};

/// Nothing unless GPUs are shared or there is a policy for them. The backlog must list its bound pods.
std::optional<GpuUsage> gpu_usage_after(const Backlog& backlog, const Plan& plan);

}  // namespace stowage
