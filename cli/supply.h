#pragma once

#include <string>
#include <vector>

#include "whatif/market.h"

namespace stowage::cli {

/// The flags that say which nodes there are to buy, and what nodes cost.
struct SupplyFlags {
  std::string catalog;
  std::string prices;
  std::string region;
  std::string reserved;
  std::string default_capacity;
  bool allows_spot = false;

  /// With the NodePools of `cluster`, and the files of `--node-template` if there are any.
  whatif::Supply read(const Cluster& cluster, const std::vector<std::string>& templates, Warnings& warnings) const;
};

}  // namespace stowage::cli
