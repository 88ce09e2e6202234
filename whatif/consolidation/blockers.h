#pragma once

#include <optional>
#include <vector>

#include "whatif/consolidate.h"

namespace stowage::whatif::consolidation {

/// By node: what forbids its removal, however much room the other nodes have.
std::vector<std::optional<Stay>> find_blockers(const Rehearsal& cluster, const AutoscalerMarks& marks,
                                               const ConsolidationSettings& settings);

/// Nothing if the eviction API would let the pod go now.
std::optional<Stay> refusal_of_budgets(const Rehearsal& cluster, Rehearsal::Slot slot);

}  // namespace stowage::whatif::consolidation
