// The operators and functions that selectors may use. Each overload is one row, which checker and evaluator both read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/failure.h"
#include "cel/type.h"
#include "cel/value.h"

namespace stowage::cel {

class Pattern;

struct Call {
  std::string_view name;
  std::span<const Value> arguments;  ///< A receiver comes first. None is an error.
  Budget& budget;
  const Pattern* pattern = nullptr;

  const Value& operator[](std::size_t i) const { return arguments[i]; }
  [[nodiscard]] const std::string& text(std::size_t i) const { return arguments[i].as_string(); }
  [[nodiscard]] std::int64_t int_or(std::size_t i, std::int64_t absent) const {
    return i < arguments.size() ? arguments[i].as_int() : absent;
  }
};

enum class Style : std::uint8_t { kFunction, kMethod, kEither };

struct Overload {
  std::string_view name;  ///< An operator has cel-go's, such as `_+_`.
  Style style;
  std::vector<Type> parameters;
  Type result;
  Value (*apply)(const Call&);  ///< Null for what the evaluator does itself.
  /// Whether `apply` takes values of any kind, and has errors of its own for the wrong ones.
  bool checks_kinds = false;
};

std::vector<const Overload*> overloads_named(std::string_view name);

/// Applies the first of the overloads that takes such arguments.
Value dispatch(std::span<const Overload* const> overloads, const Call& call);

/// cel-go's error for a first argument that lacks the operation altogether.
Value no_such_operation(const Call& call);

void add_operators(std::vector<Overload>& table);
void add_string_functions(std::vector<Overload>& table);

/// Stands for `in` with a literal list of scalars, which cel-go turns into a hash table.
constexpr std::string_view kInLiteralSet = "@in_set";

}  // namespace stowage::cel
