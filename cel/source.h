#pragma once

#include <cstddef>
#include <string_view>

namespace stowage::cel {

constexpr std::size_t kMostBytes = 10240;
/// It bounds every recursion over an expression and over the values that it makes.
constexpr int kMostNesting = 250;

/// The text of an expression. Its members throw a CompileError that says where in it the fault is.
struct Source {
  std::string_view text;

  [[noreturn]] void reject(std::size_t offset, std::string_view fault) const;
  [[noreturn]] void reject_unsupported(std::size_t offset, std::string_view feature) const;
  void check_nesting(std::size_t offset, int depth) const;
};

}  // namespace stowage::cel
