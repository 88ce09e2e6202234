#pragma once

#include "reference/entitlements.h"
#include "reference/preemption.h"

namespace stowage::reference {

/// The best way to take room back from borrowers, for a pod that fits nowhere. The cost is left unset.
std::optional<Eviction> find_reclaim(const Attempt& attempt, const std::vector<NodeIndex>& tie_order,
                                     const Entitlements& entitlements);

}  // namespace stowage::reference
