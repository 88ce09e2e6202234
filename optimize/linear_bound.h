#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace stowage::optimize {

/// Activities that gain something, and use up shared limits.
struct LinearProgram {
  struct Activity {
    double gain = 0;
    double most = 1;                                   ///< It is done from 0 to this many times.
    std::vector<std::pair<std::size_t, double>> uses;  ///< Of `limits`, each at most once. Negative to add to one.
  };

  std::vector<Activity> activities;
  std::vector<double> limits;  ///< None is negative.
};

/// No choice of activities within the limits gains more. It follows from a price for each limit and holds for any
/// prices, so the solver's tolerances cannot make it wrong.
double most_gain(const LinearProgram& program);

}  // namespace stowage::optimize
