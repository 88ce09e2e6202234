#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/place.h"

namespace stowage::cli {

/// What `--verify` has found in the runs of a command.
struct Verification {
  std::uint64_t placements = 0;
  std::vector<std::string> violations;

  void check(const host::Placement& placement);
  /// Says on standard error which rules are broken, or how much was checked. Returns whether none is broken.
  bool report() const;
};

}  // namespace stowage::cli
