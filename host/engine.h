#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "host/tuning.h"
#include "kernels/backend.h"
#include "model/plan.h"

namespace stowage::host {

struct EngineOptions {
  /// Called once, with an estimate of the class-node pairs to be scanned.
  std::function<std::unique_ptr<kernels::Backend>(const kernels::Columns&, double pairs)> make_backend;
  std::optional<std::uint64_t> seed;
  Tuning tuning;
  /// Called after each window of the first pass with the number of pods tried so far. May be empty.
  std::function<void(PodIndex)> report_progress;
};

struct EngineResult {
  Plan plan;
  std::size_t classes = 0;
  double pairs_scanned = 0;
  std::chrono::steady_clock::time_point last_decision;
};

/// Places the backlog in bulk: the backend shortlists nodes for a window of pods, and the host replays the pods in
/// order.
EngineResult run_engine(const Backlog& backlog, const EngineOptions& options, kernels::PhaseClock& clock);

}  // namespace stowage::host
