#pragma once

#include <map>
#include <string>
#include <vector>

namespace stowage {

/// One ResourceClaim of a placed pod, which must be reserved for the pod before the bind.
struct AllocatedClaim {
  struct Device {
    std::string request;
    std::string driver;
    std::string pool;
    std::string device;
    bool admin_access = false;
    std::map<std::string, std::string> consumed_capacity;  ///< Quantities, if the device is shared.

    bool operator==(const Device&) const = default;
  };

  std::string name;     ///< The pod's own name for the claim, or "<extended-resources>".
  std::string claim;    ///< NAMESPACE/NAME. Empty if the claim has yet to be made for the pod.
  bool is_new = false;  ///< The claim does not show this allocation yet.
  std::vector<Device> devices;
  std::string allocation;  ///< The claim's `status.allocation` as JSON, but for `devices.config`.

  bool operator==(const AllocatedClaim&) const = default;
};

}  // namespace stowage
