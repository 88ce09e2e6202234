#include "model/assumed_devices.h"

#include "model/pod.h"

namespace stowage {

void AssumedDevices::assume(std::span<const ClaimAllocation> claims, const std::string& pod) {
  for (const ClaimAllocation& each : claims) {
    by_pod_[pod].push_back(each);
    if (each.claim.empty()) continue;
    Assumption& assumed = by_claim_[each.claim];
    if (each.is_new) assumed.allocation = each.allocation;
    if (assumed.pods.empty() || assumed.pods.back() != pod) assumed.pods.push_back(pod);
  }
}

void AssumedDevices::release(const std::string& pod) {
  const auto released = by_pod_.extract(pod);
  if (!released) return;
  for (const ClaimAllocation& each : released.mapped()) {
    const auto assumed = by_claim_.find(each.claim);
    if (assumed == by_claim_.end()) continue;
    std::erase(assumed->second.pods, pod);
    if (assumed->second.pods.empty()) by_claim_.erase(assumed);
  }
}

void AssumedDevices::note(const Record* before, const Record* after) {
  const auto* earlier = std::get_if<ResourceClaim>(before);
  const auto* claim = std::get_if<ResourceClaim>(after);
  if (earlier != nullptr && (claim == nullptr || uids_differ(earlier->uid, claim->uid) || earlier->spec != claim->spec))
    by_claim_.erase(earlier->key);
  // A watch can still show a claim as it was, while the allocation is on the way.
  if (claim == nullptr || !claim->allocation) return;
  if (const auto assumed = by_claim_.find(claim->key); assumed != by_claim_.end()) assumed->second.allocation.reset();
  // What it showed before cannot come from a later placement. Its owner may be an earlier pod of the same name.
  if (earlier != nullptr && !uids_differ(earlier->uid, claim->uid) && earlier->allocation == claim->allocation) return;
  const auto owner = by_pod_.find(std::string(claim->ns()) + '/' + claim->owner.name);
  if (owner == by_pod_.end()) return;
  std::erase_if(owner->second, [&](const ClaimAllocation& each) {
    return each.claim.empty() &&
           (each.name == claim->name_in_owner || claim->name() == claim->owner.name + '-' + each.name);
  });
}

const AssumedDevices::Assumption* AssumedDevices::find(const std::string& claim) const {
  const auto found = by_claim_.find(claim);
  return found != by_claim_.end() ? &found->second : nullptr;
}

}  // namespace stowage
