#pragma once

#include "host/place.h"
#include "model/input.h"
#include "whatif/drain.h"
#include "whatif/growing_cluster.h"

namespace stowage::whatif {

inline constexpr std::int64_t kMostAddedNodes = 1'000'000;

struct SizeAnswer {
  /// The shapes are taken in turn.
  std::int64_t copies_of(std::size_t shape) const {
    return (nodes + std::ssize(shapes) - 1 - static_cast<std::int64_t>(shape)) / std::ssize(shapes);
  }

  std::int64_t nodes = 0;
  std::vector<std::string> shapes;
  std::map<std::int64_t, std::uint32_t> placed_by_run;  ///< By the number of nodes added.
  std::map<std::int64_t, std::uint32_t> pods_by_run;    ///< Likewise. Added nodes may bring pending pods of their own.
  host::Placement placement;                            ///< With `nodes`. No number helps those that it leaves out.
  std::optional<DrainAnswer> drain;

  bool helps_all() const {
    return placement.plan.placed_count() == placement.plan.size() && (!drain || drain->stranded() == 0);
  }
};

/// The answer points into `cluster`.
SizeAnswer find_size(GrowingCluster& cluster, const host::PlaceOptions& options, Warnings& warnings);

}  // namespace stowage::whatif
