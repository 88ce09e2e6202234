// Applies the objects of a release that have no pods of their own.
#pragma once

#include <string>
#include <vector>

#include "controlplane/default_spread.h"
#include "model/change.h"

namespace stowage::rollout {

struct AppliedObject {
  enum class Effect { kNone, kCreate, kChange };

  std::string_view kind;
  std::string name;
  Effect effect = Effect::kNone;
  std::string refusal;  ///< Why the API server would refuse it, if it would. The cluster then keeps what it has.
};

/// Each takes the place of its namesake, but keeps what controllers have written into that: a claim's volume, a quota's
/// usage. Services go only into `owners`, which then points to them.
std::vector<AppliedObject> apply_objects(const std::vector<Change>& objects, Cluster& cluster, SelectorOwners& owners);

}  // namespace stowage::rollout
