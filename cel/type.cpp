#include "cel/type.h"

#include <algorithm>
#include <array>

namespace stowage::cel {

std::string_view name_of(Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"bool", "int", "uint", "double", "string", "list", "map", "optional_type", "kubernetes.Quantity",
       "kubernetes.Semver", "error", "kubernetes.DRADevice", "any", "dyn", "dyn", "A", "B"});
  return kNames[static_cast<std::size_t>(kind)];
}

std::size_t Type::count_parts() const {
  std::size_t parts = 1;
  for (const Type& parameter : parameters) parts += parameter.count_parts();
  return parts;
}

std::string Type::text() const {
  std::string whole(name_of(kind));
  for (const Type& parameter : parameters) whole += (&parameter == parameters.data() ? "(" : ", ") + parameter.text();
  return parameters.empty() ? whole : whole + ')';
}

bool are_compatible(const Type& a, const Type& b) {
  if (a.is_open() || b.is_open()) return true;
  return a.kind == b.kind && std::ranges::equal(a.parameters, b.parameters, are_compatible);
}

bool are_alike(const Type& a, const Type& b) {
  if (a.kind == Kind::kUnknown || b.kind == Kind::kUnknown) return true;
  return a.kind == b.kind && std::ranges::equal(a.parameters, b.parameters, are_alike);
}

Type common_type(const Type& a, const Type& b) {
  if (a.kind == Kind::kUnknown) return b;
  if (b.kind == Kind::kUnknown || a.is_open()) return a;
  if (b.is_open()) return b;
  Type common = a.kind;
  for (std::size_t i = 0; i < a.parameters.size(); ++i) {
    common.parameters.push_back(common_type(a.parameters[i], b.parameters[i]));
  }
  return common;
}

}  // namespace stowage::cel
