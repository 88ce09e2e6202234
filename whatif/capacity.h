#pragma once

#include "host/place.h"
#include "model/input.h"
#include "model/usage.h"
#include "whatif/drain.h"

namespace stowage::whatif {

inline constexpr std::int64_t kMostCopiedPods = 5'000'000;

struct CapacityAnswer {
  struct Member {
    std::string name;  ///< With its kind and namespace.
    std::int64_t pods_in_a_copy = 0;
    std::int64_t pods = 0;  ///< That fit. A lone workload may have some beyond its whole copies.
  };

  std::int64_t pods() const;

  std::int64_t copies = 0;
  std::vector<Member> members;
  bool is_at_limit = false;  ///< The search stopped at `kMostCopiedPods`, and the next three are empty.
  std::string first_to_fail;
  std::string reason;
  std::string runs_out;
  std::vector<Usage::Total> before;
  std::vector<Usage::Total> after;
  std::vector<Resources> held_when_full;  ///< By node.
  std::optional<DrainAnswer> drain;       ///< Before any copy comes.
};

/// A copy is all the pods that `mix` has or yields. Copies come after the cluster's own pending pods, take nothing from
/// those, and evict nobody. Throws InputError if `mix` has no pods, or a DaemonSet. `drain` is the one that the input
/// has been through, if any.
CapacityAnswer find_capacity(Input input, Cluster mix, const host::PlaceOptions& options, Warnings& warnings,
                             const Drain* drain = nullptr);

}  // namespace stowage::whatif
