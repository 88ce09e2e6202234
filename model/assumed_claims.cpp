#include "model/assumed_claims.h"

#include "model/pod.h"

namespace stowage {

void AssumedClaims::assume(const ClaimBinding& binding, const std::string& pod, const std::string& node) {
  Assumption& assumed = by_claim_.try_emplace(binding.claim, Assumption{binding, node}).first->second;
  assumed.pods.push_back(pod);
  if (!assumed.volume.empty()) claim_by_volume_[assumed.volume] = binding.claim;
  claims_by_pod_[pod].push_back(binding.claim);
}

void AssumedClaims::release(const std::string& pod) {
  const auto released = claims_by_pod_.extract(pod);
  if (!released) return;
  for (const std::string& claim : released.mapped()) {
    const auto assumed = by_claim_.find(claim);
    if (assumed == by_claim_.end()) continue;
    std::erase(assumed->second.pods, pod);
    if (assumed->second.pods.empty()) forget(claim);
  }
}

void AssumedClaims::note(const Record* before, const Record* after) {
  const Record* record = after != nullptr ? after : before;
  if (record == nullptr || by_claim_.empty()) return;
  // A watch can still show a claim or a volume as it was, while the binding is on the way.
  if (const Claim* claim = std::get_if<Claim>(record)) {
    const Claim* earlier = std::get_if<Claim>(before);
    const bool is_another =
        earlier != nullptr && (uids_differ(earlier->uid, claim->uid) || earlier->spec.traits() != claim->spec.traits());
    if (after == nullptr || is_another || claim->bind_completed || !claim->selected_node.empty()) forget(claim->key);
  } else if (const Volume* volume = std::get_if<Volume>(record)) {
    const auto taken = claim_by_volume_.find(volume->key);
    if (taken == claim_by_volume_.end()) return;
    if (after == nullptr || volume->terminating || (!volume->claim.empty() && volume->claim != taken->second))
      forget(std::string(taken->second));
  }
}

void AssumedClaims::forget(const std::string& claim) {
  const auto forgotten = by_claim_.extract(claim);
  if (!forgotten) return;
  claim_by_volume_.erase(forgotten.mapped().volume);
  for (const std::string& pod : forgotten.mapped().pods) {
    std::erase(claims_by_pod_[pod], claim);
    if (claims_by_pod_[pod].empty()) claims_by_pod_.erase(pod);
  }
}

}  // namespace stowage
