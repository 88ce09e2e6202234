#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "controlplane/claim_controller.h"
#include "host/pack/journal.h"
#include "model/assumed_claims.h"
#include "model/pod.h"

namespace stowage::whatif {

/// Writes into the catalog what becomes of claims when a placement is carried out, in steps that can be undone.
class LastingClaims {
 public:
  /// The arguments must outlive it.
  LastingClaims(Catalog& catalog, host::Journal& journal);

  /// Before a controller creates the claims of these volumes for a pod.
  void expect_creation(const PodVolumes& volumes, const Pod& pod);

  /// A volume that is provisioned is confined to the node by the same labels as other volumes of its class are, or else
  /// to the node's zone.
  void bind(const ClaimBinding& binding, const Node& node);

  /// For ResourceClaims.
  ClaimController& devices() { return devices_; }

 private:
  template <class T>
  void remember(const std::string& key);
  Volume provision(const Claim& claim, const Node& node);
  const std::vector<std::string>& confining_keys(const std::string& storage_class);

  Catalog& catalog_;
  host::Journal& journal_;
  ClaimController devices_;
  std::optional<absl::flat_hash_map<std::string, std::vector<std::string>>> keys_by_class_;
  std::uint64_t provisioned_ = 0;
};

/// Null unless the claim and its volume are both in the catalog.
const Volume* volume_of(const ClaimUse& use, const Pod& pod, const Catalog& catalog);

}  // namespace stowage::whatif
