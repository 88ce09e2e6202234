#pragma once

#include "kube/credentials.h"

namespace stowage::kube {

/// Runs a credential plugin, for a minute at most. Throws InputError.
Identity run_plugin(const ExecPlugin& plugin, const Endpoint& endpoint, const std::string& authority);

}  // namespace stowage::kube
