#pragma once

#include "model/plan.h"

namespace stowage::host {

/// Names the pods that kube-scheduler might place otherwise, because of rules that stowage does not apply.
void add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings);

}  // namespace stowage::host
