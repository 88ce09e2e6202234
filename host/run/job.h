#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "host/merge/scan_work.h"
#include "model/plan.h"

namespace stowage::host {

class BoundPods;
class RunState;

/// One run that is asked of the engine.
struct Job {
  /// These must have the nodes and pods of any earlier job, but for the changes that have been reported.
  const Backlog& backlog;
  BoundPods& bound_pods;
  /// Told after each window of the first pass how many pods have been tried. May be empty.
  std::function<void(PodIndex)> report_progress;
  /// Places pods in a way of its own before the first pass. It returns whether the passes are to follow; if not, it has
  /// given the other pods their reasons. May be empty.
  std::function<bool(RunState&)> prelude;
  /// If this owns the backlog, the run is a trial: it is taken back at its end, and its classes are kept for later
  /// trials of the same pods.
  std::shared_ptr<const Backlog> trial;
  bool keeps_classes = true;  ///< Of a trial. If not, its pods need not outlive it.
};

struct JobResult {
  Plan plan;
  std::size_t classes = 0;
  bool kept_classes = false;  ///< They were those of an earlier trial.
  ScanWork work;
  std::chrono::steady_clock::time_point last_decision;
};

}  // namespace stowage::host
