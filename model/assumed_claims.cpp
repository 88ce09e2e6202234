#include "model/assumed_claims.h"

namespace stowage {

void AssumedClaims::assume(const ClaimBinding& binding, const std::string& pod, const std::string& node) {
  by_claim_.try_emplace(binding.claim, Assumption{binding, node}).first->second.pods.push_back(pod);
  claims_by_pod_[pod].push_back(binding.claim);
}

void AssumedClaims::release(const std::string& pod) {
  const auto released = claims_by_pod_.extract(pod);
  if (!released) return;
  for (const std::string& claim : released.mapped()) {
    const auto assumed = by_claim_.find(claim);
    if (assumed == by_claim_.end()) continue;
    std::erase(assumed->second.pods, pod);
    if (assumed->second.pods.empty()) by_claim_.erase(assumed);
  }
}

void AssumedClaims::note(const Record& record) {
  // A watch can still show a claim as waiting while its binding is on the way.
  const Claim* claim = std::get_if<Claim>(&record);
  if (claim != nullptr && (claim->bind_completed || !claim->selected_node.empty())) forget(claim->key);
}

void AssumedClaims::forget(const std::string& claim) {
  const auto forgotten = by_claim_.extract(claim);
  if (!forgotten) return;
  for (const std::string& pod : forgotten.mapped().pods) {
    std::erase(claims_by_pod_[pod], claim);
    if (claims_by_pod_[pod].empty()) claims_by_pod_.erase(pod);
  }
}

}  // namespace stowage
