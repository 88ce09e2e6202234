#pragma once

#include "host/place.h"
#include "model/usage.h"

namespace stowage::whatif {

/// What one configuration makes of a cluster.
struct Contestant {
  std::string name;
  std::uint32_t pods = 0;
  std::uint32_t placed = 0;
  std::size_t evicted = 0;
  std::size_t nodes = 0;
  std::size_t nodes_in_use = 0;
  std::vector<Usage::Total> resources;
  std::vector<Resources> held;  ///< By node.
};

Contestant summarise(std::string name, const host::Placement& placement);

/// Those that place most, and of them those that use the fewest nodes.
std::vector<std::string> winners_among(const std::vector<Contestant>& contestants);

}  // namespace stowage::whatif
