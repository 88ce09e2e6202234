// A node's devices without their names, and without whatever no claim of the run can tell apart. Nodes with equal
// stocks share their searches.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/devices.h"

namespace stowage::host {

/// Devices that every selector of the run judges alike, and that have the same capacities and taints.
struct DeviceKind {
  const Device* sample = nullptr;
  std::vector<Taint> taints;
};

/// What no allocation changes.
struct DeviceLayout {
  /// One device, in the order of the search.
  struct Slot {
    const DeviceKind* kind = nullptr;
    std::uint32_t first_of_slice = 0;
    bool is_reachable = true;
    bool lacks_counters = false;  ///< It consumes one that its pool does not have.
    /// For each attribute that a constraint names: 0 if the device lacks it, and otherwise a number that counts the
    /// distinct values on this node. So the values themselves, such as UUIDs, do not tell nodes apart.
    absl::InlinedVector<std::uint32_t, 2> values;
    std::vector<std::pair<std::uint32_t, Thousandths>> counters;

    bool operator==(const Slot&) const = default;
  };

  struct Pool {
    std::uint32_t end = 0;  ///< Of its slots.
    bool is_incomplete = false;
    bool is_invalid = false;

    bool operator==(const Pool&) const = default;
  };

  std::vector<Slot> slots;
  std::vector<Pool> pools;
  std::vector<std::uint32_t> slice_of_counter;  ///< The first counter of the same slice.

  bool operator==(const DeviceLayout&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, const DeviceLayout& layout) {
    for (const Slot& slot : layout.slots)
      hash = H::combine(std::move(hash), slot.kind, slot.is_reachable, slot.values, slot.counters.size());
    return hash;
  }
};

struct DeviceStock {
  const DeviceLayout* layout = nullptr;
  absl::InlinedVector<bool, 16> is_taken;  ///< By slot.
  std::vector<Thousandths> counters_left;
  /// By capacity, for the slots that have shares.
  std::vector<std::pair<std::uint32_t, std::vector<Thousandths>>> consumed;

  bool operator==(const DeviceStock&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, const DeviceStock& stock) {
    std::uint64_t mixed = 0;
    const auto mix = [&](auto value) { mixed = (mixed + static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15 + 1; };
    for (const bool taken : stock.is_taken) mix(taken);
    for (const Thousandths left : stock.counters_left) mix(left ^ left >> 29);
    for (const auto& [slot, amounts] : stock.consumed) {
      for (const Thousandths amount : amounts) mix((amount ^ amount >> 29) + slot);
    }
    return H::combine(std::move(hash), stock.layout, mixed);
  }
};

}  // namespace stowage::host
