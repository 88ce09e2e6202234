// DynamicResources.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "controlplane/resource_claims.h"
#include "model/refusal.h"

namespace stowage::reference {

/// What the plugin's filter makes of one node.
struct DeviceVerdict {
  std::optional<Refusal> refusal;
  std::string error;  ///< If set, it ends the attempt. The refusal is set too.
  NewAllocations allocations;
};

/// The slices, and what the claims hold of their devices.
class DeviceState {
 public:
  /// What allocations without admin access hold of one device.
  struct Use {
    int whole = 0;
    int shares = 0;
    std::map<std::string, Thousandths> consumed;  ///< By shares.

    bool leaves_room_for(const DeviceRequest& request, const Device& device) const;
  };

  explicit DeviceState(const Backlog& backlog);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;

  DeviceVerdict judge(const PodDevices& devices, PodIndex pod, const Node& node) const;

  // These do nothing for a pod that asks for no devices.
  void place(PodIndex pod, const Node& node);
  void withdraw(PodIndex pod);
  /// Makes those of the plan's deallocations that come after exactly so many steps.
  void replay_deallocations(const Plan& plan, std::size_t steps);

  const Catalog& catalog() const { return backlog_.cluster().catalog; }
  /// In the order of a search.
  std::vector<const ResourceSlice*> slices_that_reach(const Node& node) const;
  /// On whatever nodes, and of any generation.
  std::span<const ResourceSlice* const> pool_of(const ResourceSlice& slice) const;
  Use use_of(const ResourceSlice& slice, const Device& device) const;

  ResourceClaims claims;

 private:
  void count(const DeviceAllocation& allocation, int sign);

  const Backlog& backlog_;
  std::vector<const ResourceSlice*> slices_;
  std::map<std::string_view, std::vector<std::size_t>> slices_by_node_;  ///< Under "" if they name none.
  std::map<std::tuple<std::string, std::string, std::string>, Use> uses_;
};

}  // namespace stowage::reference
