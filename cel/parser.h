#pragma once

#include "cel/expression.h"
#include "cel/source.h"

namespace stowage::cel {

/// Throws CompileError. The tree is at most kMostNesting high.
Expression parse(const Source& source);

}  // namespace stowage::cel
