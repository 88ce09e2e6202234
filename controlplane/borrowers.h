// What the engine, the reference and the verifier agree on about pods that run on borrowed quota.
#pragma once

#include <cstdint>

#include "model/plan.h"
#include "stowage/policy_report.h"

namespace stowage {

/// Whether a running pod of this priority may be evicted at all, should its queue have borrowed.
bool may_be_reclaimed(const Pod& pod, std::int32_t priority, const Policy& policy);

/// Names the borrowers in the reason of each pod that finds no room for what its queue is entitled to.
void tell_of_borrowers(const Backlog& backlog, const PolicyReport& report, Plan& plan);

}  // namespace stowage
