#include "optimize/device_counts.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_set.h>

#include "controlplane/resource_claims.h"

namespace stowage::optimize {
namespace {

std::int64_t fewest_devices_for(const DeviceClaimSpec& spec) {
  std::int64_t total = 0;
  for (const std::vector<DeviceRequest>& alternatives : spec.requests) {
    std::int64_t fewest = kMostDevicesInAClaim;
    for (const DeviceRequest& each : alternatives)
      fewest = std::min(fewest, each.admin_access ? 0 : each.count.value_or(1));
    total += fewest;
  }
  return total;
}

}  // namespace

std::optional<DeviceCounts> DeviceCounts::of(const Backlog& backlog) {
  absl::flat_hash_set<std::tuple<std::string_view, std::string_view, std::string_view>> in_use;
  const ResourceClaims claims(backlog, [&](const DeviceAllocation& allocation, int) {
    for (const DeviceResult& each : allocation.results) {
      if (!each.admin_access && !each.share_id) in_use.emplace(each.driver, each.pool, each.device);
    }
  });
  if (!claims.are_used()) return std::nullopt;
  claims.report_allocations();

  DeviceCounts counts;
  for (const PodDevices& devices : claims.all()) {
    for (const PodDevices::Claim& claim : devices.claims) {
      if (devices.may_deallocate(claim)) return std::nullopt;
      // Several pods may name one claim, but only its owner may use one that was made from a template.
      const auto& wanted = *devices.entry->pod->resource_claims;
      const bool is_own = std::ranges::find(wanted, claim.name, &PodResourceClaim::name)->claim.empty();
      if (is_own && claim.allocation() == nullptr) counts.taken_[devices.entry] += fewest_devices_for(*claim.spec);
    }
  }
  bool are_countable = true;
  backlog.cluster().catalog.for_each<ResourceSlice>([&](const ResourceSlice& slice) {
    for (const Device& device : slice.devices) {
      const std::string& node = slice.reach_of(device).node;
      are_countable &= !node.empty() && !device.is_shareable();
      counts.free_[node] += in_use.contains({slice.driver, slice.pool, device.name}) ? 0 : 1;
    }
  });
  return are_countable ? std::optional(std::move(counts)) : std::nullopt;
}

std::int64_t DeviceCounts::free_on(const Node& node) const {
  const auto found = free_.find(node.name);
  return found != free_.end() ? found->second : 0;
}

std::int64_t DeviceCounts::taken_by(const QueueEntry& entry) const {
  const auto found = taken_.find(&entry);
  return found != taken_.end() ? found->second : 0;
}

}  // namespace stowage::optimize
