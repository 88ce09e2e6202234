// What a run on a whole cluster is asked for, and what it gives.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "host/run/driver.h"
#include "host/run/improver.h"

namespace stowage::host {

struct PlaceOptions {
  /// `kAuto` takes the GPU if there is one and the work is large, and starts over on the CPU if the GPU fails.
  BackendKind backend = BackendKind::kAuto;
  int threads = 0;  ///< For packing and the `cpu` backend. 0 suits the work, up to one a core.
  std::optional<std::uint64_t> seed;
  Preemption preemption = Preemption::kOn;
  Tuning tuning;
  Improver improve;  ///< May be empty.
  /// Called now and then, on the calling thread, with the number of pods tried and of all pods. May be empty.
  std::function<void(std::uint32_t, std::uint32_t)> report_progress;
};

struct Placement : ScanWork {
  std::shared_ptr<const Backlog> backlog;
  Plan plan;
  BackendKind backend = BackendKind::kCpu;  ///< The one that made the plan.
  int threads = 1;
  std::size_t classes = 0;
  double seconds = 0;  ///< From the cluster to the last decision.
  kernels::PhaseSeconds phase_seconds{};
};

/// With a number of threads that suits the cluster.
DriverOptions driver_options(const PlaceOptions& options, const Cluster& cluster);

/// Also warns of the pods that a real cluster might place otherwise.
Placement conclude(std::shared_ptr<const Backlog> backlog, JobResult result, Driver& driver,
                   std::chrono::steady_clock::time_point start, Warnings& warnings);

}  // namespace stowage::host
