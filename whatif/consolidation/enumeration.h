#pragma once

#include <optional>
#include <span>
#include <vector>

#include "whatif/consolidation/limits.h"

namespace stowage::whatif::consolidation {

struct Enumeration {
  std::vector<Move> plans;  ///< The greatest saving first, and then the fewest evictions.
  bool is_complete = false;
};

/// The sets of `nodes` to remove and of substitutes to add that the limits allow, and that save at least `saving`. Each
/// keeps the order of `nodes`. It gives up if there are too many. No move may have been taken from `limits`.
Enumeration enumerate_plans(std::span<const NodeIndex> nodes, double saving, const Census& census,
                            const Substitutes& substitutes, const Limits& limits);

}  // namespace stowage::whatif::consolidation
