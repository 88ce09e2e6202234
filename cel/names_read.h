#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cel/expression.h"

namespace stowage::cel {

/// See `Selector::names_read`.
std::optional<std::vector<std::string>> find_names_read(const Expression& root);

}  // namespace stowage::cel
