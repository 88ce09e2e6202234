#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/dice.h"

namespace stowage::test {

using MutateBytes = std::function<std::string(std::string)>;

/// Changes serialised requests by their schema. A change to their bytes would seldom get past the nested lengths.
void mutate_requests(std::vector<std::string>& requests, Dice& dice, const MutateBytes& mutate_bytes);

}  // namespace stowage::test
