#pragma once

#include <string>
#include <vector>

#include "model/plan.h"

namespace stowage::host {

/// Replays the plan's binds in order and checks each against every filter that its profile runs. Returns a line for
/// each bind that breaks one. It works on the objects themselves, and shares no code with the engine's rules.
std::vector<std::string> verify(const Backlog& backlog, const Plan& plan);

}  // namespace stowage::host
