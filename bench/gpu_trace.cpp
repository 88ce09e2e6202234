#include "bench/gpu_trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "bench/seeded_random.h"
#include "io/write/json.h"
#include "model/go_log.h"
#include "model/labels.h"

namespace stowage::bench {
namespace {

constexpr int kGpusOnANode = 8;

struct GpuJob {
  double gap = 0;  ///< Since the last arrival. Its mean is 1.
  std::uint32_t duration = 0;
  std::uint32_t estimate = 0;
  std::uint32_t pods = 1;
  std::uint32_t gpus = 1;  ///< Of each pod, as are the next two.
  std::uint32_t cores = 0;
  std::uint32_t gibibytes = 0;
  std::uint32_t user = 0;
  bool is_urgent = false;
};

/// Most jobs are small and short, and most of the work is in the few that are not, as in published GPU traces.
GpuJob draw_gpu_job(const GpuTraceSize& size, SeededRandom& random) {
  struct Share {
    std::uint32_t below_percent, pods, gpus;
  };
  constexpr auto kShares = std::to_array<Share>(
      {{55, 1, 1}, {70, 1, 2}, {82, 1, 4}, {92, 1, 8}, {96, 2, 8}, {98, 4, 8}, {99, 8, 8}, {100, 16, 8}});
  constexpr std::uint32_t kUsers = 200;
  constexpr std::uint32_t kQuarterHour = 900;

  GpuJob job{.gap = go_log(1 / (1 - random.fraction()))};
  const Share& share = *std::ranges::upper_bound(kShares, random.below(100), {}, &Share::below_percent);
  job.pods = std::min(share.pods, std::max(size.nodes / 4, 1U));
  job.gpus = share.gpus;
  job.cores = job.gpus * random.choice(std::array{4, 6, 8, 12});
  job.gibibytes = job.gpus * random.choice(std::array{16, 32, 64, 96});
  const std::uint32_t least = 60U << random.below(10);
  job.duration = random.between(least, 2 * least);
  job.estimate = (job.duration * random.between(100, 400) / 100 / kQuarterHour + 1) * kQuarterHour;
  job.user = random.below(random.between(1, kUsers));
  job.is_urgent = random.below(100) < size.urgent_percent;
  return job;
}

}  // namespace

void generate_gpu_nodes(std::uint32_t nodes, const std::function<void(std::string_view)>& emit) {
  using io::Json;
  constexpr std::uint32_t kNodesInARack = 32;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const std::string name = fmt::format("gpu-{:07}", node);
    const std::uint32_t rack = node / kNodesInARack;
    const Json labels = Json::object({{kHostnameLabel, name},
                                      {kZoneLabel, fmt::format("zone-{}", rack % 3)},
                                      {"example.com/rack", fmt::format("rack-{}", rack)}});
    const Json allocatable = Json::object({{"cpu", node % 4 == 0 ? "128" : "96"},
                                           {"memory", node % 4 == 0 ? "1536Gi" : "1024Gi"},
                                           {"nvidia.com/gpu", std::to_string(kGpusOnANode)},
                                           {"pods", "110"}});
    emit(io::compact_json({{"apiVersion", "v1"},
                           {"kind", "Node"},
                           {"metadata", Json::object({{"name", name}, {"labels", labels}})},
                           {"status", Json::object({{"allocatable", allocatable}})}}));
  }
}

void generate_gpu_jobs(const GpuTraceSize& size, io::Output& out) {
  SeededRandom random(size.seed);
  std::vector<GpuJob> jobs(size.jobs);
  double gaps = 0;
  double gpu_seconds = 0;
  for (GpuJob& job : jobs) {
    job = draw_gpu_job(size, random);
    gaps += job.gap;
    gpu_seconds += static_cast<double>(job.duration) * job.pods * job.gpus;
  }
  const double seconds = gpu_seconds / (0.01 * size.load_percent * kGpusOnANode * size.nodes);
  out.print("job,arrival,duration,estimate,pods,cpu,memory,gpu,priority,user,queue\n");
  double elapsed = 0;
  for (const GpuJob& job : jobs) {
    out.print("job-{},{},{},{},{},{},{}Gi,{},{},user-{},team-{}\n", &job - jobs.data() + 1,
              std::llround(seconds * (std::exchange(elapsed, elapsed + job.gap) / gaps)), job.duration, job.estimate,
              job.pods, job.cores, job.gibibytes, job.gpus, job.is_urgent ? 100 : 0, job.user, job.user % 4);
  }
}

}  // namespace stowage::bench
