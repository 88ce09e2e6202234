#pragma once

#include "model/plan.h"
#include "model/policy/outcome.h"
#include "model/policy/quotas.h"

namespace stowage {

/// `residents` are all those from before the run.
PolicyReport report_on_policy(const Backlog& backlog, std::span<const Resident> residents, const Plan& plan,
                              const PolicyOutcome& outcome, const Quotas& quotas);

}  // namespace stowage
