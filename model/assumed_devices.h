#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/catalog.h"

namespace stowage {

/// The allocations and reservations that earlier placements rest on, until the claims themselves show them.
class AssumedDevices {
 public:
  /// Of a claim that exists.
  struct Assumption {
    std::shared_ptr<const DeviceAllocation> allocation;  ///< Null if the claim shows one.
    std::vector<std::string> pods;                       ///< Those placed with it, and not released.
  };

  void assume(std::span<const ClaimAllocation> claims, const std::string& pod);
  /// An allocation goes with the last of its pods.
  void release(const std::string& pod);
  /// Drops the allocations that a change to the catalog settles or contradicts. Either record may be null.
  void note(const Record* before, const Record* after);

  /// Null if there is none.
  const Assumption* find(const std::string& claim) const;
  template <class Visit>
  void for_each_allocation(Visit visit) const {
    for (const auto& [claim, assumed] : by_claim_) {
      if (assumed.allocation) visit(*assumed.allocation);
    }
    for (const auto& [pod, claims] : by_pod_) {
      for (const ClaimAllocation& each : claims) {
        if (each.claim.empty()) visit(*each.allocation);
      }
    }
  }

 private:
  std::map<std::string, Assumption> by_claim_;
  std::map<std::string, std::vector<ClaimAllocation>> by_pod_;
};

}  // namespace stowage
