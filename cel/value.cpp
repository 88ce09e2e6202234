#include "cel/value.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "cel/text.h"

namespace stowage::cel {
namespace {

double widened_to_double(const Value& number) {
  if (number.is(Kind::kDouble)) return number.as_double();
  return number.is(Kind::kInt) ? static_cast<double>(number.as_int()) : static_cast<double>(number.as_uint());
}

__int128 widened_integer(const Value& number) {
  return number.is(Kind::kInt) ? __int128{number.as_int()} : __int128{number.as_uint()};
}

bool is_key(const Value& value) {
  return value.is(Kind::kBool) || value.is(Kind::kInt) || value.is(Kind::kUint) || value.is(Kind::kString);
}

/// cel-go counts elements that refuse to be compared as equal.
bool may_be_equal(const Value& a, const Value& b, Budget& budget) { return are_equal(a, b, budget).value_or(true); }

bool are_equal_maps(const Map& a, const Map& b, Budget& budget) {
  if (a.size() != b.size()) return false;
  budget.spend_on_elements(a.size());
  return std::ranges::all_of(a.keys(), [&](const Value& key) {
    if (key.is(Kind::kString)) budget.spend_on_bytes(key.as_string().size());
    const std::optional<Value> other = b.find(key);
    return other && may_be_equal(*a.find(key), *other, budget);
  });
}

}  // namespace

Value::Value(std::string text) : held_(std::make_shared<const std::string>(std::move(text))) {}
Value::Value(List elements) : held_(std::make_shared<const List>(std::move(elements))) {}
Value::Value(Quantity quantity) : held_(std::make_shared<Quantity>(std::move(quantity))) {}
Value::Value(SemanticVersion version) : held_(std::make_shared<const SemanticVersion>(std::move(version))) {}
Value::Value(Error error) : held_(std::make_shared<const Error>(std::move(error))) {}

Value Value::optional(std::optional<Value> content) {
  Value value;
  value.held_ = content ? std::make_shared<const Value>(*std::move(content)) : Shared<Value>();
  return value;
}

Value Value::borrow(const std::string& text) {
  Value value;
  value.held_ = Shared<std::string>(Shared<void>(), &text);
  return value;
}

Value Value::borrow(const Map& map) { return Shared<Map>(Shared<void>(), &map); }

LiteralMap::LiteralMap(const List& keys_and_values) {
  for (std::size_t i = 0; i < keys_and_values.size(); i += 2) {
    const Value& key = keys_and_values[i];
    check_hashable(key);
    if (!is_key(key)) throw Abort(fmt::format("a map key of type {} is not supported", name_of(key.kind())));
    entries_[key] = keys_and_values[i + 1];
  }
}

bool LiteralMap::KeyOrder::operator()(const Value& a, const Value& b) const {
  if (a.kind() != b.kind() && !(a.is_number() && b.is_number())) return a.kind() < b.kind();
  return compare_scalars(a, b) < 0;
}

std::optional<Value> LiteralMap::find(const Value& key) const {
  if (entries_.empty()) return std::nullopt;
  check_hashable(key);
  if (key.is(Kind::kDouble)) {
    const std::optional<std::int64_t> whole = exact_int(key);
    return whole ? find(*whole) : std::nullopt;
  }
  const auto entry = is_key(key) ? entries_.find(key) : entries_.end();
  return entry != entries_.end() ? std::optional(entry->second) : std::nullopt;
}

List LiteralMap::keys() const {
  List all;
  for (const auto& entry : entries_) all.push_back(entry.first);
  return all;
}

Value no_such_overload() { return Error{"no such overload"}; }

std::optional<bool> are_equal(const Value& a, const Value& b, Budget& budget) {
  budget.spend(1);
  if (a.is_number() && b.is_number()) return compare_scalars(a, b) == 0;
  if (a.kind() != b.kind()) return a.is(Kind::kQuantity) || a.is(Kind::kVersion) ? std::nullopt : std::optional(false);
  switch (a.kind()) {
    case Kind::kBool: return a.as_bool() == b.as_bool();
    case Kind::kString:
      budget.spend_on_bytes(std::min(a.as_string().size(), b.as_string().size()));
      return a.as_string() == b.as_string();
    case Kind::kList:
      return std::ranges::equal(a.as_list(), b.as_list(),
                                [&](const Value& x, const Value& y) { return may_be_equal(x, y, budget); });
    case Kind::kMap: return are_equal_maps(a.as_map(), b.as_map(), budget);
    case Kind::kOptional:
      if (a.content() == nullptr || b.content() == nullptr) return a.content() == b.content();
      return are_equal(*a.content(), *b.content(), budget);
    case Kind::kQuantity:
      return b.as_quantity().is_sum() ? std::nullopt : std::optional(a.as_quantity().equals(b.as_quantity()));
    case Kind::kVersion:
      budget.spend_on_bytes(a.as_version().text.size());
      return compare_precedence(a.as_version(), b.as_version()) == 0;
    default: return std::nullopt;
  }
}

std::partial_ordering compare_scalars(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) {
    if (a.is(Kind::kDouble) || b.is(Kind::kDouble)) return widened_to_double(a) <=> widened_to_double(b);
    return widened_integer(a) <=> widened_integer(b);
  }
  if (a.is(Kind::kBool) && b.is(Kind::kBool)) return a.as_bool() <=> b.as_bool();
  if (a.is(Kind::kString) && b.is(Kind::kString)) return a.as_string() <=> b.as_string();
  return std::partial_ordering::unordered;
}

std::optional<std::int64_t> exact_int(const Value& number) {
  if (number.is(Kind::kInt)) return number.as_int();
  if (number.is(Kind::kUint)) {
    if (!std::in_range<std::int64_t>(number.as_uint())) return std::nullopt;
    return static_cast<std::int64_t>(number.as_uint());
  }
  const double real = number.as_double();
  if (std::trunc(real) != real || std::abs(real) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

std::string scalar_text(const Value& scalar) {
  switch (scalar.kind()) {
    case Kind::kBool: return scalar.as_bool() ? "true" : "false";
    case Kind::kInt: return std::to_string(scalar.as_int());
    case Kind::kUint: return std::to_string(scalar.as_uint());
    case Kind::kDouble: return go_double(scalar.as_double());
    default: return scalar.as_string();
  }
}

std::string_view go_type_of(const Value& value) {
  constexpr auto kGoTypes = std::to_array<std::string_view>(
      {"types.Bool", "types.Int", "types.Uint", "types.Double", "types.String", "*types.baseList", "*types.baseMap",
       "*types.Optional", "cel.Quantity", "cel.Semver", "*types.Err"});
  return kGoTypes[static_cast<std::size_t>(value.kind())];
}

void check_hashable(const Value& value) {
  if (value.is(Kind::kVersion)) throw Abort("internal error: runtime error: hash of unhashable type cel.Semver");
}

}  // namespace stowage::cel
