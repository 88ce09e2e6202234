#pragma once

#include <vector>

#include "io/write/json.h"
#include "model/devices.h"

namespace stowage::io {

/// A ResourceClaim's `status.allocation`. `config` has the entries of `devices.config`. It points into the allocation.
Json json_of_allocation(const DeviceAllocation& allocation, const std::vector<Json>& config = {});

}  // namespace stowage::io
