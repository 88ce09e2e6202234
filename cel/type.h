#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stowage::cel {

enum class Kind : std::uint8_t {
  // Of values, in the order of Value's alternatives.
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kList,
  kMap,
  kOptional,
  kQuantity,
  kVersion,
  kError,
  // Only of expressions.
  kDevice,
  kAny,      ///< An attribute.
  kDyn,      ///< The result of overloads that disagree.
  kUnknown,  ///< The elements of an empty literal.
  // Only in signatures.
  kA,
  kB,
};

/// What cel-go calls it in errors.
std::string_view name_of(Kind kind);

struct Type {
  Type(Kind own_kind = Kind::kUnknown, std::vector<Type> own_parameters = {})
      : kind(own_kind), parameters(std::move(own_parameters)) {}

  /// Whether only the evaluation can tell what it is.
  [[nodiscard]] bool is_open() const { return kind == Kind::kAny || kind == Kind::kDyn || kind == Kind::kUnknown; }
  [[nodiscard]] std::size_t count_parts() const;
  [[nodiscard]] std::string text() const;

  Kind kind;
  std::vector<Type> parameters;
};

inline Type list_of(Type element) { return {Kind::kList, {std::move(element)}}; }
inline Type map_of(Type key, Type value) { return {Kind::kMap, {std::move(key), std::move(value)}}; }
inline Type optional_of(Type value) { return {Kind::kOptional, {std::move(value)}}; }

/// Whether a value of one type might be of the other.
bool are_compatible(const Type& a, const Type& b);

/// Whether they differ only where one is kUnknown.
bool are_alike(const Type& a, const Type& b);

/// The type that covers two compatible ones.
Type common_type(const Type& a, const Type& b);

}  // namespace stowage::cel
