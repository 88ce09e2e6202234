// A cluster of GPU nodes, and a seeded trace of jobs for it. docs/simulate.md describes both.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/write/output.h"

namespace stowage::bench {

inline constexpr std::string_view kGpuNodes = "gpu-nodes";
inline constexpr std::string_view kGpuJobs = "gpu-jobs";

struct GpuTraceSize {
  std::uint32_t nodes = 0;
  std::uint32_t jobs = 0;
  std::uint32_t load_percent = 0;  ///< The GPU time that the jobs ask for, of what the nodes offer meanwhile.
  std::uint64_t seed = 1;
  std::uint32_t urgent_percent = 0;  ///< The jobs that have a higher priority.
};

/// Gives each as one line of JSON.
void generate_gpu_nodes(std::uint32_t nodes, const std::function<void(std::string_view)>& emit);
/// As CSV.
void generate_gpu_jobs(const GpuTraceSize& size, io::Output& out);

}  // namespace stowage::bench
