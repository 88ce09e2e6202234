// kube-scheduler's depth-first search for devices on one node.
#pragma once

#include <string>
#include <vector>

#include "reference/devices.h"

namespace stowage::reference {

struct WantedClaim {
  std::string key;
  const DeviceClaimSpec* spec = nullptr;
};

/// Every class that the claims name must exist.
DeviceVerdict search_for_devices(const std::vector<WantedClaim>& claims, const Node& node, const DeviceState& state);

}  // namespace stowage::reference
