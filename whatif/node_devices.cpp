#include "whatif/node_devices.h"

#include <algorithm>
#include <utility>

namespace stowage::whatif {

NodeDevices::NodeDevices(const std::vector<const ResourceSlice*>& slices) {
  for (const ResourceSlice* slice : slices) slices_.push_back(*slice);
}

/// Drivers mostly name a pool after its node.
std::string NodeDevices::pool_on(const std::string& copy, const std::string& pool) const {
  if (copy.empty()) return pool;
  return pool == slices_.front().reach->node ? copy : pool + '-' + copy;
}

void NodeDevices::hold(const DeviceAllocation& allocation, const std::string& copy) {
  for (const DeviceResult& result : allocation.results) {
    const auto own = std::ranges::find_if(slices_, [&](const ResourceSlice& each) {
      return each.driver == result.driver && pool_on(copy, each.pool) == result.pool;
    });
    if (own == slices_.end()) continue;
    DeviceResult held = result;
    held.pool = own->pool;
    if (std::ranges::count(held_, held) == 0) held_.push_back(std::move(held));  // Pods may share a claim.
  }
}

std::vector<Record> NodeDevices::records_for(const std::string& copy) const {
  std::vector<Record> records;
  for (ResourceSlice slice : slices_) {
    slice.key = copy + '/' + slice.key;
    slice.pool = pool_on(copy, slice.pool);
    slice.reach = NodeReach{copy};
    records.emplace_back(std::move(slice));
  }
  if (held_.empty()) return records;
  DeviceAllocation allocation{held_, {copy}};
  for (DeviceResult& result : allocation.results) result.pool = pool_on(copy, result.pool);
  records.emplace_back(ResourceClaim{.key = '/' + copy, .allocation = std::move(allocation)});
  return records;
}

}  // namespace stowage::whatif
