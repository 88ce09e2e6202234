#include "model/gpu_policy.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace stowage {

bool is_scored_by(GpuPolicy policy, const QueueEntry& entry) {
  return policy != GpuPolicy::kProfile && (policy != GpuPolicy::kSpread || wants_gpus(*entry.pod->spec)) &&
         entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter);
}

TypicalShapes::TypicalShapes(std::span<const QueueEntry> queue, std::span<const BoundPod> running) {
  constexpr std::int64_t kPercentCovered = 95;
  std::map<std::pair<std::int64_t, GpuRequest>, std::int64_t, std::greater<>> counts;
  std::int64_t all = 0;
  const auto count = [&](const PodSpec& spec, std::int64_t copies) {
    counts[{bounded_cpu(spec.requests.held), gpu_request_of(spec)}] += copies;
    all += copies;
  };
  for (const QueueEntry& entry : queue) count(*entry.pod->spec, entry.count);
  for (const BoundPod& each : running) {
    if (wants_gpus(*each.pod->spec)) count(*each.pod->spec, 1);
  }
  for (const auto& [shape, copies] : counts) shapes.push_back({shape.first, shape.second, copies});
  std::ranges::stable_sort(shapes, std::greater(), &Shape::pods);
  std::size_t kept = 0;
  while (100 * pods < kPercentCovered * all) pods += shapes[kept++].pods;
  shapes.resize(kept);
}

std::int64_t TypicalShapes::score(std::int64_t added) const {
  const double milli = static_cast<double>(added) / static_cast<double>(pods);
  return static_cast<std::int64_t>(100 / (1 + std::exp(milli / kWholeGpu)));
}

/// From 0 to 100 on nodes of up to 128 cores and 8 GPUs, which weigh the same. Larger ones can score below 0.
std::int64_t best_fit_score(std::int64_t free_cpu, std::int64_t free_milli) {
  constexpr std::int64_t kCoresLikeAGpu = 16;
  constexpr std::int64_t kLeftForAPoint = 2560;
  return 100 - (free_cpu + kCoresLikeAGpu * free_milli + kLeftForAPoint - 1) / kLeftForAPoint;
}

std::int64_t gpu_spread_score(std::int64_t free_milli, std::size_t cards) {
  return cards == 0 ? 0 : 100 * free_milli / (kWholeGpu * static_cast<std::int64_t>(cards));
}

}  // namespace stowage
