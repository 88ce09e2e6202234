#include "controlplane/claim_controller.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"

namespace stowage {
namespace {

/// It is in no name that a user can give, and marks the claims that are made here.
constexpr char kMadeMark = '#';

bool are_one_pod(const ResourceClaim::Consumer& a, const ResourceClaim::Consumer& b) {
  return a.uid != 0 && b.uid != 0 ? a.uid == b.uid : !a.name.empty() && a.name == b.name;
}

}  // namespace

ClaimController::ClaimController(Catalog& catalog, BeforeChange before_change)
    : catalog_(catalog), before_change_(std::move(before_change)) {
  catalog.for_each<ResourceClaim>([&](const ResourceClaim& claim) {
    if (claim.name_in_owner == kExtendedResourcesClaim && claim.allocation)
      extended_claims_[fmt::format("{}/{}", claim.ns(), claim.owner.name)] = claim.key;
  });
}

Reservation ClaimController::reservation_of(const Pod& pod) const {
  Reservation reservation{.claims = claims_named_by(pod)};
  if (!extended_claims_.empty()) {
    if (const auto claim = extended_claims_.find(pod.qualified_name()); claim != extended_claims_.end())
      reservation.claims.push_back(claim->second);
  }
  if (!reservation.claims.empty()) reservation.pod = {pod.name, pod.uid};
  return reservation;
}

void ClaimController::deallocate_as_in(const Plan& plan) {
  for (const Plan::Deallocation& each : plan.deallocations()) deallocate(*each.claim);
}

/// A pod may have the name and the uid of one that it replaces, so its reservation gets a number instead.
Reservation ClaimController::reserve(const Pod& pod, const Prerequisites* prerequisites) {
  if (prerequisites == nullptr || prerequisites->devices.empty()) return {};
  Reservation reservation{{.uid = ++reservations_}};
  for (const ClaimAllocation& each : prerequisites->devices) {
    if (std::ranges::count(reservation.claims, each.claim) > 0) continue;
    ResourceClaim claim =
        each.claim.empty() ? ResourceClaim{.key = fmt::format("{}/{}{}{}", pod.ns, each.name, kMadeMark, reservations_),
                                           .name_in_owner = each.name}
                           : *catalog_.find<ResourceClaim>(each.claim);
    claim.allocation = *each.allocation;
    std::erase_if(claim.reserved_for, [&](const auto& earlier) { return pod.uid != 0 && earlier.uid == pod.uid; });
    claim.reserved_for.push_back(reservation.pod);
    reservation.claims.push_back(claim.key);
    put(std::move(claim));
  }
  return reservation;
}

void ClaimController::release(const Reservation& reservation) {
  for (const std::string& key : reservation.claims) {
    const auto* claim = catalog_.find<ResourceClaim>(key);
    if (claim == nullptr || !claim->allocation) continue;
    ResourceClaim released = *claim;
    const bool was_reserved =
        std::erase_if(released.reserved_for, [&](const auto& each) { return are_one_pod(each, reservation.pod); }) > 0;
    if (are_one_pod(claim->owner, reservation.pod) || (was_reserved && released.reserved_for.empty())) {
      deallocate(*claim);
    } else if (was_reserved) {
      put(std::move(released));
    }
  }
}

void ClaimController::put(ResourceClaim claim) {
  if (before_change_) before_change_(claim.key);
  catalog_.put(std::move(claim));
}

void ClaimController::deallocate(const ResourceClaim& claim) {
  ResourceClaim freed = claim;
  freed.allocation.reset();
  freed.reserved_for.clear();
  if (freed.key.find(kMadeMark) == std::string::npos) return put(std::move(freed));
  if (before_change_) before_change_(freed.key);
  catalog_.erase(record_index<ResourceClaim>(), freed.key);
}

}  // namespace stowage
