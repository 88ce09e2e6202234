#pragma once

#include "cel/expression.h"
#include "cel/source.h"

namespace stowage::cel {

/// Checks names and types as the API server does, and readies the tree for evaluation. Throws CompileError.
void check(Expression& root, const Source& source);

}  // namespace stowage::cel
