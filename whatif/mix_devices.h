// Devices as further resources, for the search for a mix.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "model/backlog.h"

namespace stowage::whatif {

/// Counts the devices of each sort that pods ask for: any at all, those of a class, and those that a request selects.
/// No plan gives a node's pods more of a sort than the node has free.
class DeviceSorts {
 public:
  using Counts = std::vector<double>;  ///< By sort.

  explicit DeviceSorts(const Backlog& backlog);

  std::size_t size() const { return sorts_.size(); }
  /// That of the class which provides an extended resource, if there is one.
  std::optional<std::size_t> sort_for(std::string_view resource) const;

  /// No more than one of the pods takes for its claims.
  Counts taken_by(const QueueEntry& entry, const Cluster& cluster) const;
  /// No fewer than there are. `own` are the slices and claims that a new node comes with.
  Counts free_on(const Node& node, std::span<const Record> own) const;

 private:
  using Taken = absl::flat_hash_set<std::tuple<std::string_view, std::string_view, std::string_view>>;

  struct Sort {
    bool has(const Device& device) const;
    bool covers(const DeviceRequest& request) const;

    std::string device_class;  ///< Empty for any device.
    std::vector<DeviceSelector> of_class;
    std::vector<DeviceSelector> of_request;
  };

  std::size_t add_sort(const DeviceClass& device_class, const std::vector<DeviceSelector>& selectors);
  void add_sorts_of(const DeviceClaimSpec& spec, const Catalog& catalog);
  static void take(const DeviceAllocation& allocation, Taken& taken);
  void count(const ResourceSlice& slice, const Device& device, const Taken& taken, Counts& counts) const;

  std::vector<Sort> sorts_;
  absl::flat_hash_map<std::string, std::size_t> by_resource_;
  absl::flat_hash_map<std::string, double> pods_by_claim_;  ///< The pending ones.
  absl::flat_hash_map<std::string, Counts> free_;           ///< By node. Those that serve several have the empty name.
};

}  // namespace stowage::whatif
