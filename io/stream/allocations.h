#pragma once

#include "model/devices.h"

namespace stowage::v1 {
class DeviceAllocation;
}

namespace stowage::io {

/// The JSON form of the message is then a ResourceClaim's `status.allocation`, but for `devices.config`.
void encode_allocation(const DeviceAllocation& allocation, v1::DeviceAllocation& encoded);

}  // namespace stowage::io
