#pragma once

#include <optional>
#include <span>

#include "host/run/window_scheduler.h"

namespace stowage::host {

/// Why a trial of a gang failed.
struct GangFailure {
  Explanation reason;
  const QueueEntry* member = nullptr;  ///< The first that did not fit, if any was tried.
  bool is_final = false;               ///< What stopped it was not the nodes, so another domain would not help.
};

std::size_t count_pods(std::span<const PodRange> ranges);

/// Places the members of a gang that is on trial, in any order. The caller rolls back.
class MemberPlacer {
 public:
  MemberPlacer(RunState& state, WindowScheduler& scheduler, Window& window)
      : state_(state), scheduler_(scheduler), window_(window) {}

  /// Gives one turn to each that is not placed. Returns true if it has stopped because the gang has started.
  bool go_through(const GangConditions& conditions, std::span<const PodRange> members);

  /// Goes through them again and again. Returns the first that is left, unless the gang has started.
  std::optional<PodRange> place(const GangConditions& conditions, std::span<const PodRange> members);

  /// `next` is what `place` has just returned. `shortfall` has only its counts and its level.
  GangFailure failure_at(const PodRange& next, GangDomain domain, GangShortfall shortfall);

 private:
  RunState& state_;
  WindowScheduler& scheduler_;
  Window& window_;
};

}  // namespace stowage::host
