#pragma once

#include <string>
#include <vector>

#include "model/catalog.h"

namespace stowage::whatif {

/// The devices that a node has to itself, which each copy of it gets in pools of its own.
class NodeDevices {
 public:
  NodeDevices() = default;
  /// Each of the slices names the node.
  explicit NodeDevices(const std::vector<const ResourceSlice*>& slices);

  /// For a pod that comes with each copy. The allocation is on the copy of this name, or else on the node itself.
  void hold(const DeviceAllocation& allocation, const std::string& copy = "");

  /// The slices of the copy of this name, and a claim for what its own pods hold.
  std::vector<Record> records_for(const std::string& copy) const;

 private:
  std::string pool_on(const std::string& copy, const std::string& pool) const;

  std::vector<ResourceSlice> slices_;
  std::vector<DeviceResult> held_;
};

}  // namespace stowage::whatif
