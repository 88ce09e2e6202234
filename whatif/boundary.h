#pragma once

#include <cstdint>

namespace stowage::whatif {

/// Given that `holds(yes)` and not `holds(no)`, finds a number between them that holds and whose neighbour on the side
/// of `no` does not. Both have been tried or were given, so this is sound even if `holds` flips several times.
template <class Holds>
std::int64_t find_boundary(std::int64_t yes, std::int64_t no, Holds holds) {
  while (yes - no > 1 || no - yes > 1) {
    const std::int64_t middle = (yes + no) / 2;
    (holds(middle) ? yes : no) = middle;
  }
  return yes;
}

}  // namespace stowage::whatif
