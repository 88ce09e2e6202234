#pragma once

#include <cstdint>

namespace stowage {

/// What to seek in place of kube-scheduler's plan. Hard rules still hold; preferences are traded away.
struct Objective {
  enum class Kind : std::uint8_t {
    kPods,   ///< As many as can be placed, higher priorities first.
    kNodes,  ///< The pods that kube-scheduler would place, with as few nodes in use as can be.
  };

  Kind kind = Kind::kPods;
  /// From 0.001 to 3,600. The default plan is always made, however long that takes.
  double time_limit_seconds = 30;
};

/// How an optimised plan stands, in pods placed or in nodes in use.
struct Optimization {
  Objective::Kind kind = Objective::Kind::kPods;
  std::uint64_t by_default = 0;
  std::uint64_t optimized = 0;
  std::uint64_t bound = 0;      ///< No plan does better, unless it evicts other pods than this one.
  bool hit_time_limit = false;  ///< If not, the same input gives the same plan again.

  bool operator==(const Optimization&) const = default;
};

}  // namespace stowage
