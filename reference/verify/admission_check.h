#pragma once

#include <string>
#include <vector>

#include "model/admissions.h"

namespace stowage::reference {

/// Adds up what Kueue's queues have admitted, from the pods and the queues' own objects. Returns a line for each quota
/// or limit that new admissions exceed, and for each queue that has lost workloads although it had not borrowed them.
std::vector<std::string> check_admissions(const Admissions& admissions, const Catalog& catalog);

}  // namespace stowage::reference
