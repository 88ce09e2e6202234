// The operators and functions of expressions.
#pragma once

#include <span>
#include <string_view>

#include "io/read/operators/expression.h"

namespace stowage::io {

struct NamedFunction {
  std::string_view name;
  std::size_t fewest_arguments = 0;
  std::size_t most_arguments = 0;
  Expression::Function function = nullptr;
};

struct BinaryOperator {
  std::string_view symbol;
  int precedence = 0;  ///< From 1. Higher binds tighter.
  Expression::Function function = nullptr;
};

std::span<const NamedFunction> named_functions();
/// A symbol comes before those that are a prefix of it.
std::span<const BinaryOperator> binary_operators();

// `!a`, `a[b]` and `[a, b]`.
Value negation(const Expression::Arguments& arguments);
Value subscript(const Expression::Arguments& arguments);
Value list_of_arguments(const Expression::Arguments& arguments);

}  // namespace stowage::io
