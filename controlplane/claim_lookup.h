// Finds a pod's ResourceClaims, and the claims that would be made for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/backlog.h"

namespace stowage {

struct FoundClaims {
  struct Claim {
    std::string_view name;                 ///< The pod's own name for it.
    const ResourceClaim* claim = nullptr;  ///< Null if one is to be made from a template.
    const DeviceClaimSpec* spec = nullptr;
  };

  absl::InlinedVector<Claim, 1> claims;
  std::string fault;  ///< What kube-scheduler says of the first that cannot be used.
};

FoundClaims find_claims_of(const Replicas& replicas, const Cluster& cluster);

/// The keys of those that exist already, by the pod's spec and status.
std::vector<std::string> claims_named_by(const Pod& pod);

/// For the copy of a pod that takes its place, and gets new claims from the templates.
void forget_generated_claims(Pod& pod);

/// The claim that kube-scheduler makes for those of a pod's extended resources that DeviceClasses provide.
struct ExtendedClaim {
  ExtendedClaim(const PodSpec& pod, const Catalog& catalog);

  /// Not if the node lists all of the resources as allocatable, and the pod has no other claim. Otherwise
  /// kube-scheduler asks for devices for every one of them.
  bool is_needed_on(const Node& node, bool has_other_claims) const;

  DeviceClaimSpec spec;
  std::vector<std::string_view> resources;  ///< By request.
};

/// Whether it has claims, or extended resources that a DeviceClass provides.
bool asks_for_devices(const Pod& pod, const Catalog& catalog);

/// Why the entry's pods are never tried: a claim cannot be used, or needs a selector that stowage cannot evaluate.
std::optional<Explanation> obstacle_to_devices(const QueueEntry& entry, const Cluster& cluster);

/// Whether a pod that is on a node has a claim that the input does not show as allocated, though it has devices.
bool lacks_allocations(const Replicas& running, const Cluster& cluster);

}  // namespace stowage
