// Resource columns, and the exact arithmetic that the resource rules do on them.
#pragma once

#include <cmath>
#include <cstring>

#include "kernels/types.h"

namespace stowage::kernels {

/// A class's stake in one column.
struct Row {
  std::uint32_t column = 0;
  std::uint32_t weight = 0;  ///< For a score. 0 leaves the row out.
  std::int64_t amount = 0;
};

/// Below this, a stored reciprocal gives exact quotients. Columns that reach it are *wide* and divide for real.
inline constexpr std::int64_t kWideAmount = std::int64_t{1} << 44;

/// The free amount, in every column, of a row that holds no node. It is short of even the least need.
inline constexpr std::int64_t kVacant = INT64_MIN;
/// The lowest free amount on a node, and so a need that every node meets.
inline constexpr std::int64_t kLeastFree = kVacant + 1;

/// Some nodes' resources, column by column: the whole cluster, or a dense copy of a few nodes.
struct ResourceBlock {
  const std::int64_t* free = nullptr;         ///< Negative on an overfull node.
  const std::int64_t* allocatable = nullptr;  ///< Read only if `wide`.
  const double* capacity = nullptr;           ///< `allocatable` again.
  const double* reciprocal = nullptr;         ///< 1 / `capacity`, or 0 where that is 0.
  std::size_t stride = 0;
  bool wide = false;

  STOWAGE_PORTABLE std::size_t at(const Row& row, std::size_t node) const { return row.column * stride + node; }

  /// Whether a score takes this row into account on this node.
  STOWAGE_PORTABLE bool counts(const Row& row, std::size_t node) const {
    return static_cast<bool>(static_cast<int>(capacity[at(row, node)] > 0) & static_cast<int>(row.weight > 0));
  }

  /// What the node would have left, which is never less than nothing.
  STOWAGE_PORTABLE std::int64_t left(const Row& row, std::size_t node) const {
    const std::int64_t before = free[at(row, node)];
    return (before > row.amount ? before : row.amount) - row.amount;
  }

  /// `100 * part div allocatable`, where the part is what would be left, or else what would be in use.
  STOWAGE_PORTABLE double percent(const Row& row, std::size_t node, bool of_left) const {
    const std::size_t i = at(row, node);
    if (wide) {
      const __int128 part = of_left ? left(row, node) : allocatable[i] - left(row, node);
      return allocatable[i] == 0 ? 0 : static_cast<double>(static_cast<int>(100 * part / allocatable[i]));
    }
    const double part = of_left ? to_double(left(row, node)) : capacity[i] - to_double(left(row, node));
    // The half moves the quotient further from any integer than the reciprocal's error can move it back.
    return std::floor(std::fma(part, 100.0, 0.5) * reciprocal[i]);
  }

  /// The correctly rounded fraction that would be in use, at most 1.
  STOWAGE_PORTABLE double fraction_used(const Row& row, std::size_t node) const {
    const std::size_t i = at(row, node);
    if (wide) return allocatable[i] == 0 ? 0 : static_cast<double>(allocatable[i] - left(row, node)) / capacity[i];
    const double used = capacity[i] - to_double(left(row, node));
    const double estimate = used * reciprocal[i];
    return std::fma(std::fma(-estimate, capacity[i], used), reciprocal[i], estimate);
  }

  /// For 0 <= `amount` < 2^52. AVX2 has no such conversion, and a GPU's is slower than this.
  STOWAGE_PORTABLE static double to_double(std::int64_t amount) {
    const std::int64_t bits = amount | 0x4330000000000000;
    double shifted = 0;
    std::memcpy(&shifted, &bits, sizeof shifted);
    return shifted - 0x1p52;
  }
};

}  // namespace stowage::kernels
