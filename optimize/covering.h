// The cheapest bins that hold some items, if a fraction of a bin can be bought: Gilmore and Gomory's relaxation.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace stowage::optimize {

struct Covering {
  struct Item {
    std::vector<double> size;  ///< By dimension.
    double count = 0;          ///< Above 0.
    bool is_divisible = false;
  };

  struct Bin {
    double cost = 0;
    std::vector<double> room;
    std::vector<double> most;                          ///< By item: the copies that it takes if it has no others.
    std::vector<std::pair<std::size_t, double>> uses;  ///< Of `limits`.
    bool is_given = false;                             ///< There is one of it, for nothing.
  };

  std::vector<Item> items;
  std::vector<Bin> bins;
  std::vector<double> limits;
};

struct Cover {
  /// No bins that hold all the items cost less. It follows from a value for each item and holds for any values, so the
  /// solver's tolerances cannot make it wrong.
  double bound = 0;
  /// How many to buy of each bin. Within the limits, they hold as many of the items as they can.
  std::vector<double> bins;
  /// By bin: the most value that it can hold. Bins that hold all the items have `needed_worth` together.
  std::vector<double> worths;
  double needed_worth = 0;
};

/// By column generation. `most_bins` is as many as could be of use, such as the number of items.
Cover solve(const Covering& problem, double most_bins);

}  // namespace stowage::optimize
