// The search for a mix. docs/cost.md describes the method.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "optimize/deadline.h"
#include "whatif/mix_runs.h"

namespace stowage::whatif {

enum class Minimize { kNodes, kCost };

struct MixSearchResult {
  Mix mix;
  std::uint32_t unplaced = 0;
  double bound = 0;      ///< In nodes or in money, for the pods that the mix places.
  bool is_best = false;  ///< Every better mix has been run or ruled out.
  std::uint64_t mixes_run = 0;
};

struct MixSearchOptions {
  Minimize minimize = Minimize::kCost;
  std::uint64_t most_mixes = 0;      ///< To run. The first mix that works is sought whatever this and the deadline say.
  std::uint64_t most_forecasts = 0;  ///< Of those. Each solves a linear programme, however few the pods are.
  std::function<void(std::uint64_t, std::uint64_t)> report_progress;  ///< With mixes run, and the most. May be empty.
};

/// A mix counts as its worst run in `trials`.
MixSearchResult search_for_mix(const MixProblem& problem, MixRunner& runner, std::span<host::Trials* const> trials,
                               const MixSearchOptions& options, optimize::Deadline& deadline);

}  // namespace stowage::whatif
