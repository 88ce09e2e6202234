#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/catalog.h"

namespace stowage {

/// What must be done for a waiting claim before its pod is bound.
struct ClaimBinding {
  std::string claim;   ///< Its key.
  std::string volume;  ///< The one to bind it to. If empty, one is to be provisioned for the pod's node.
  std::shared_ptr<const Claim> creation;  ///< Set if the claim does not exist, and a controller would create it.
};

/// The bindings that earlier placements rest on, until the claims themselves show them.
class AssumedClaims {
 public:
  struct Assumption : ClaimBinding {
    std::string node;
    std::vector<std::string> pods;  ///< Those placed with it, and not released.
  };

  void assume(const ClaimBinding& binding, const std::string& pod, const std::string& node);
  /// A binding goes with the last of its pods.
  void release(const std::string& pod);
  /// Drops the bindings that a change to the catalog settles or contradicts. Either record may be null.
  void note(const Record* before, const Record* after);

  const std::map<std::string, Assumption>& by_claim() const { return by_claim_; }

 private:
  void forget(const std::string& claim);

  std::map<std::string, std::string> claim_by_volume_;
  std::map<std::string, Assumption> by_claim_;
  std::map<std::string, std::vector<std::string>> claims_by_pod_;
};

}  // namespace stowage
