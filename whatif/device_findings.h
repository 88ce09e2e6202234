#pragma once

#include <string>

#include "reference/state.h"

namespace stowage::whatif {

/// Why DynamicResources refuses the node: the claim, the request and, if that is the cause, the selector.
std::string describe_device_refusal(const reference::Attempt& attempt, const Node& node);

}  // namespace stowage::whatif
