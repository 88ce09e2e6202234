#pragma once

#include "cel/expression.h"
#include "cel/value.h"

namespace stowage::cel {

/// Takes a checked tree. The result may borrow from `device`. Throws Abort.
Value evaluate(const Expression& root, const Map& device);

}  // namespace stowage::cel
