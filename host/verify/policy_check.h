#pragma once

#include "host/reference/state.h"
#include "model/policy/outcome.h"

namespace stowage::host {

/// Given the state that a plan leaves, returns a line for each grant that it overdraws, for grants that overdraw the
/// pool, and for each booking that could not start on time.
std::vector<std::string> check_policy_outcome(const reference::State& state, const PolicyOutcome& outcome);

}  // namespace stowage::host
