#include "library/allocated_claim.h"

#include "io/write/allocation_json.h"

namespace stowage {

AllocatedClaim allocated_claim_of(const ClaimAllocation& claim) {
  AllocatedClaim allocated{claim.name,
                           claim.claim,
                           claim.is_new,
                           {},
                           io::json_of_allocation(*claim.allocation).text(io::JsonLayout::kCompact)};
  for (const DeviceResult& each : claim.allocation->results) {
    allocated.devices.push_back({each.request, each.driver, each.pool, each.device, each.admin_access});
    for (const auto& [name, amount] : each.consumed)
      allocated.devices.back().consumed_capacity.emplace(name, to_quantity(amount));
  }
  return allocated;
}

}  // namespace stowage
