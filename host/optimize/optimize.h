// The entry point of the optimiser. docs/optimize.md describes the method.
#pragma once

#include <chrono>

#include "host/residents.h"
#include "model/plan.h"

namespace stowage::host {

inline constexpr double kLeastTimeLimit = 0.001;
inline constexpr double kMostTimeLimit = 3600;

struct OptimizeOptions {
  Objective objective;
  std::optional<std::uint64_t> seed;
  std::chrono::steady_clock::time_point start;  ///< Of the default plan. The time limit counts from here.
};

/// Returns a better plan than `by_default`, which evicts the same pods or none, or else that. Either has its
/// `optimization`.
Plan optimize(const Backlog& backlog, Residents& residents, Plan by_default, const OptimizeOptions& options,
              Warnings& warnings);

}  // namespace stowage::host
