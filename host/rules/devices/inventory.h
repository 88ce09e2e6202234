// Which devices each node can use, and what is left of them.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include "host/pack/node_table.h"
#include "host/rules/devices/kinds.h"

namespace stowage::host {

class DeviceInventory {
 public:
  struct Unit {
    const Device* device = nullptr;
    std::uint32_t slice = 0;
    std::int32_t holders = 0;  ///< Allocations of all of it.
    std::int32_t shares = 0;
    const DeviceKind* kind = nullptr;
    std::vector<Thousandths> consumed;  ///< By capacity. Empty until it has had a share.
    std::vector<std::pair<std::uint32_t, Thousandths>> counters;
    bool lacks_counters = false;
  };

  /// The nodes that reach the same slices.
  struct Site {
    struct Pool {
      const ResourceSlice* first_slice = nullptr;
      std::string_view repeated_name;
    };

    const DeviceStock* stock = nullptr;
    absl::InlinedVector<std::uint32_t, 8> units;  ///< By slot.
    absl::InlinedVector<NodeId, 1> nodes;
    absl::InlinedVector<Pool, 1> pools;
    std::vector<std::uint32_t> counters;
  };

  /// `kinds` must know the run's claims. The arguments must outlive it.
  DeviceInventory(const Catalog& catalog, NodeTable& nodes, DeviceKinds& kinds);

  /// Counts an allocation in or, with a negative sign, out.
  void count(const DeviceAllocation& allocation, int sign);
  /// Once the allocations from before the run have been counted.
  void make_sites();

  const Site& site_of(NodeId node) const { return *site_by_row_[node]; }
  const Device& device_in(const Site& site, std::uint32_t slot) const { return *units_[site.units[slot]].device; }
  const ResourceSlice& slice_in(const Site& site, std::uint32_t slot) const {
    return *slices_[units_[site.units[slot]].slice];
  }

  /// The nodes whose stocks have changed, in order.
  std::span<const NodeId> log() const { return log_; }

 private:
  using SliceList = absl::InlinedVector<std::uint32_t, 2>;

  struct Shelf {
    std::uint32_t first_unit = 0;
    std::uint32_t first_counter = 0;
    bool pool_repeats_names = false;
    absl::InlinedVector<Site*, 1> sites;  ///< Those that have its devices or its counters.
  };

  struct SharedCounter {
    Thousandths left = 0;
    std::uint32_t slice = 0;
  };

  void add_pool(std::uint32_t first_slice, std::uint32_t end_slice);
  void find_counters(Unit& unit, std::uint32_t first_slice, std::uint32_t end_slice);
  void count(const DeviceResult& result, Unit& unit, int sign);

  std::vector<SliceList> slices_by_row();
  Site& make_site(std::span<const std::uint32_t> slices, const Node& node);
  void add_slots(std::span<const std::uint32_t> of_pool, const Node& node, Site& site);
  std::uint32_t place_of_counter(std::uint32_t counter, Site& site);
  void number_values(const Site& site);
  const DeviceStock* stock_of(const Site& site, const DeviceLayout* layout);

  NodeTable& nodes_;
  DeviceKinds& kinds_;
  std::vector<const ResourceSlice*> slices_;  ///< In the order of a search.
  std::vector<Shelf> shelves_;                ///< By slice.
  std::vector<Unit> units_;
  std::vector<SharedCounter> counters_;
  std::vector<std::uint32_t> units_by_name_;  ///< Sorted within each pool.
  /// The ranges of their units, by driver and name.
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::pair<std::uint32_t, std::uint32_t>> pools_;

  std::deque<Site> sites_;
  std::vector<const Site*> site_by_row_;
  absl::node_hash_set<DeviceLayout> layouts_;
  absl::node_hash_set<DeviceStock> stocks_;
  std::vector<NodeId> log_;

  // These keep their memory from one use to the next.
  DeviceLayout layout_;
  DeviceStock stock_;
  std::vector<std::uint32_t> changed_slices_;
};

/// Ascending.
std::vector<NodeId> nodes_within(const NodeReach& reach, NodeTable& nodes);

}  // namespace stowage::host
