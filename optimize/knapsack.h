#pragma once

#include <span>
#include <vector>

namespace stowage::optimize {

struct KnapsackItem {
  double value = 0;
  double most = 0;  ///< Copies. One of them must fit.
  std::span<const double> size;
};

struct KnapsackLoad {
  std::vector<double> amounts;  ///< By item.
  double value = 0;
  /// No load is worth more. It follows from prices on the room and holds for any, so rounding cannot make it wrong.
  double most_value = 0;
};

/// The most valuable load, if items may be split.
KnapsackLoad fill_with_fractions(std::span<const KnapsackItem> items, std::span<const double> room);

/// The same of whole items, by branch and bound. If that takes long, they may be split after all.
KnapsackLoad fill_with_whole_items(std::span<const KnapsackItem> items, std::span<const double> room);

}  // namespace stowage::optimize
