#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "whatif/mix_problem.h"

namespace stowage::whatif {

/// The mixes that cost no more than so much, and are worth no less than so much. The spans are by choice.
struct MixRange {
  std::span<const double> costs;
  double most_cost = 0;
  std::span<const double> worths;
  double least_worth = 0;
  std::int64_t most_nodes = INT64_MAX;
};

/// All in the range that are wanted. Nothing if there are more than `most`, or if they take long to list.
std::optional<std::vector<Mix>> list_mixes(const MixRange& range, std::size_t most,
                                           const std::function<bool(const Mix&)>& is_wanted);

}  // namespace stowage::whatif
