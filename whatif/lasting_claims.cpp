#include "whatif/lasting_claims.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/admission.h"

namespace stowage::whatif {

template <class T>
void LastingClaims::remember(const std::string& key) {
  if (const T* before = catalog_.find<T>(key)) {
    journal_.record([this, record = *before] { catalog_.put(record); });
  } else {
    journal_.record([this, key] { catalog_.erase(record_index<T>(), key); });
  }
}

LastingClaims::LastingClaims(Catalog& catalog, host::Journal& journal)
    : catalog_(catalog),
      journal_(journal),
      devices_(catalog, [this](const std::string& key) { remember<ResourceClaim>(key); }) {}

void LastingClaims::expect_creation(const PodVolumes& volumes, const Pod& pod) {
  for (const ClaimUse& use : volumes.claims) {
    if (use.source != ClaimUse::Source::kNamed) remember<Claim>(use.claim_key(pod.ns, pod.name));
  }
}

void LastingClaims::bind(const ClaimBinding& binding, const Node& node) {
  const Claim* existing = catalog_.find<Claim>(binding.claim);
  Claim claim = existing != nullptr ? *existing : *binding.creation;
  if (claim.bind_completed) return;  // For another pod that shares it.
  claim.spec.storage_class = std::string(class_of_claim(claim, catalog_));
  Volume volume = binding.volume.empty() ? provision(claim, node) : *catalog_.find<Volume>(binding.volume);
  volume.claim = claim.key;
  volume.claim_uid = claim.uid;
  volume.available = false;
  claim.spec.volume = volume.key;
  claim.bind_completed = true;
  remember<Claim>(claim.key);
  remember<Volume>(volume.key);
  catalog_.put(std::move(claim));
  catalog_.put(std::move(volume));
}

Volume LastingClaims::provision(const Claim& claim, const Node& node) {
  Volume volume{.key = fmt::format("new-volume-{}-of-{}", ++provisioned_, claim.key), .traits = claim.spec.traits()};
  journal_.record([this] { --provisioned_; });
  volume.handle = volume.key;
  if (const auto* storage_class = catalog_.find<StorageClass>(claim.spec.storage_class)) {
    volume.driver = driver_of_provisioner(storage_class->provisioner);
    volume.is_csi = true;
  }
  NodeSelectorTerm term;
  for (const std::string& key : confining_keys(claim.spec.storage_class)) {
    if (const std::string* value = node.labels.find(key)) term.labels.push_back({key, Operator::kIn, {*value}});
  }
  if (!term.labels.empty()) volume.affinity.push_back(std::move(term));
  return volume;
}

const std::vector<std::string>& LastingClaims::confining_keys(const std::string& storage_class) {
  if (!keys_by_class_) {
    keys_by_class_.emplace();
    catalog_.for_each<Volume>([&](const Volume& volume) {
      std::vector<std::string>& keys = (*keys_by_class_)[volume.traits.storage_class];
      for (const NodeSelectorTerm& term : volume.affinity) {
        for (const Requirement& each : term.labels) {
          if (std::ranges::count(keys, each.key) == 0) keys.insert(std::ranges::upper_bound(keys, each.key), each.key);
        }
      }
    });
  }
  return keys_by_class_->try_emplace(storage_class, std::vector{std::string(kZoneLabel)}).first->second;
}

const Volume* volume_of(const ClaimUse& use, const Pod& pod, const Catalog& catalog) {
  const Claim* claim = catalog.find<Claim>(use.claim_key(pod.ns, pod.name));
  return claim != nullptr ? catalog.find<Volume>(claim->spec.volume) : nullptr;
}

}  // namespace stowage::whatif
