// What becomes of ResourceClaims when a plan is carried out, and when pods leave their nodes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/plan.h"

namespace stowage {

/// The claims that are reserved for one pod.
struct Reservation {
  ResourceClaim::Consumer pod;
  std::vector<std::string> claims;
};

/// Changes a catalog as the scheduler and the controller of ResourceClaims change a cluster.
class ClaimController {
 public:
  /// Called with the key of each claim that is about to be added, changed or erased.
  using BeforeChange = std::function<void(const std::string& key)>;

  /// The catalog must outlive it.
  explicit ClaimController(Catalog& catalog, BeforeChange before_change = {});

  /// For a pod that is on a node in the input.
  Reservation reservation_of(const Pod& pod) const;

  /// Before any of the plan's pods is reserved for.
  void deallocate_as_in(const Plan& plan);
  /// `prerequisites` are those of the pod's placement, or null.
  Reservation reserve(const Pod& pod, const Prerequisites* prerequisites);
  /// Its pod has ended. A claim loses its devices with its last reservation.
  void release(const Reservation& reservation);

 private:
  void put(ResourceClaim claim);
  void deallocate(const ResourceClaim& claim);

  Catalog& catalog_;
  BeforeChange before_change_;
  absl::flat_hash_map<std::string, std::string> extended_claims_;  ///< By the qualified name of their pod.
  std::uint64_t reservations_ = 0;
};

}  // namespace stowage
