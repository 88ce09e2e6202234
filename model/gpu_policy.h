// What the policies of `--gpu-policy` go by.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/gpu_room.h"

namespace stowage {

/// Whether the policy's score picks the node of the entry's pods, in place of their profile's scores.
bool is_scored_by(GpuPolicy policy, const QueueEntry& entry);

inline CardOrder card_order_of(GpuPolicy policy) {
  return policy == GpuPolicy::kSpread ? CardOrder::kEmptiestFirst : CardOrder::kFullestFirst;
}

/// Millicores, cut off so that sums and scores cannot overflow.
inline std::int64_t bounded_cpu(const Resources& resources) { return std::min(resources.cpu, std::int64_t{1} << 40); }

/// The commonest shapes of pod, which together make up 95% of the pending pods and the running ones with GPUs.
struct TypicalShapes {
  struct Shape {
    std::int64_t cpu = 0;
    GpuRequest request;
    std::int64_t pods = 0;
  };

  TypicalShapes(std::span<const QueueEntry> queue, std::span<const BoundPod> running);

  /// `added` is the rise in the free thousandths of a GPU that a shape cannot use, summed over these shapes' pods.
  std::int64_t score(std::int64_t added) const;

  std::vector<Shape> shapes;
  std::int64_t pods = 0;
};

/// By what the node has left afterwards.
std::int64_t best_fit_score(std::int64_t free_cpu, std::int64_t free_milli);
std::int64_t gpu_spread_score(std::int64_t free_milli, std::size_t cards);

}  // namespace stowage
