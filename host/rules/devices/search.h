// Finds in one stock the devices that kube-scheduler's depth-first search would, without its hopeless branches.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "host/rules/devices/kinds.h"

namespace stowage::host {

/// An error of the search. It holds no name of a claim, pool or device, so that nodes and pods can share it.
struct DeviceFault {
  enum class Sort { kSelector, kTooManyDevices, kPoolNotReadyForAll, kBrokenConstraint, kInvalidPool };

  Sort sort{};
  std::uint32_t claim = 0;
  const DeviceRequest* request = nullptr;
  std::int64_t number = 0;  ///< A count, a pool or a slot.
  const DeviceFit* fit = nullptr;
};

struct DeviceAnswer {
  struct Pick {
    std::uint32_t claim = 0;
    std::uint32_t slot = 0;
    const DeviceRequest* request = nullptr;
  };

  bool is_found = false;
  std::vector<Pick> picks;
  std::optional<DeviceFault> fault;
};

/// The claims must outlive `kinds`, and their classes must exist.
DeviceAnswer search_stock(std::span<const DeviceClaimSpec* const> claims, const DeviceStock& stock, DeviceKinds& kinds);

}  // namespace stowage::host
