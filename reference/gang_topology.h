#pragma once

#include "reference/gang_domains.h"

namespace stowage::reference {

/// Members of one gang, in the order in which their pod sets first appear.
std::vector<std::vector<PodIndex>> split_by_pod_set(const std::vector<PodIndex>& members, const Backlog& backlog);

/// Starts a nested gang, or else changes nothing.
std::optional<GangFailure> try_pod_sets(const Gang& gang, const std::vector<PodIndex>& order, Attempts& attempts);

}  // namespace stowage::reference
