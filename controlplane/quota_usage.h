// Which ResourceQuotas a pod or a claim falls under, and how much of each resource it counts for.
#pragma once

#include "model/catalog.h"
#include "model/pod.h"

namespace stowage {

struct PodUnderQuota {
  const Pod& pod;
  const std::string& priority_class;

  bool is_in_scopes_of(const ResourceQuota& quota) const;
  Thousandths usage_of(std::string_view resource) const;
};

struct ClaimUnderQuota {
  const ClaimSpec& claim;
  const std::string& storage_class;

  bool is_in_scopes_of(const ResourceQuota& quota) const;
  Thousandths usage_of(std::string_view resource) const;
};

/// Some ResourceClaims. A claim that is made for one pod comes and goes with that pod, and so is counted with it.
struct DevicesUnderQuota {
  static DevicesUnderQuota of(const Pod& pod, const Catalog& catalog);
  /// Has none if the claim was made for a pod.
  static DevicesUnderQuota of(const ResourceClaim& claim);

  static bool is_in_scopes_of(const ResourceQuota& quota) { return quota.scopes.empty(); }
  Thousandths usage_of(std::string_view resource) const;

  std::vector<const DeviceClaimSpec*> claims;
};

bool is_used_by_claims(std::string_view resource);

/// Such as "requests.memory=4Gi".
std::string describe_quota_amount(std::string_view resource, Thousandths amount);

}  // namespace stowage
