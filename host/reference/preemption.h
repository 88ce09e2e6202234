#pragma once

#include "host/reference/filters.h"

namespace stowage::reference {

struct Eviction {
  NodeIndex node = 0;
  std::vector<const Occupant*> victims;  ///< A whole gang's are on other nodes too.
};

/// The best way to make room for a pod that fits nowhere. `nominated` is the node that it is waiting for, if any.
std::optional<Eviction> find_eviction(const Attempt& attempt, const std::vector<NodeIndex>& tie_order,
                                      std::optional<NodeIndex> nominated);

}  // namespace stowage::reference
