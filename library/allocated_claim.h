#pragma once

#include "model/devices.h"
#include "stowage/devices.h"

namespace stowage {

AllocatedClaim allocated_claim_of(const ClaimAllocation& claim);

}  // namespace stowage
