#include "cel/functions.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <compare>
#include <optional>

#include <fmt/format.h>

#include "cel/text.h"

namespace stowage::cel {
namespace {

Value size_of(const Call& call) {
  switch (call[0].kind()) {
    case Kind::kString: return static_cast<std::int64_t>(count_characters(call.text(0)));
    case Kind::kList: return std::ssize(call[0].as_list());
    case Kind::kMap: return static_cast<std::int64_t>(call[0].as_map().size());
    default: return no_such_operation(call);
  }
}

Value int_of_number(const Call& call) {
  const auto whole = exact_int(call[0].is(Kind::kDouble) ? Value(std::trunc(call[0].as_double())) : call[0]);
  return whole ? Value(*whole) : Error{"integer overflow"};
}

Value int_of_string(const Call& call) {
  std::string_view text = call.text(0);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault == std::errc() && end == text.end()) return number;
  return Error{"type conversion error from 'string' to 'int'"};
}

Value string_of(const Call& call) { return scalar_text(call[0]); }

Value index_in_list(const Call& call) {
  const List& list = call[0].as_list();
  const auto found =
      std::ranges::find_if(list, [&](const Value& each) { return are_equal(each, call[1], call.budget) == true; });
  return found == list.end() ? std::int64_t{-1} : found - list.begin();
}

Value has_value(const Call& call) { return call[0].content() != nullptr; }

void add_general_functions(std::vector<Overload>& table) {
  using enum Kind;
  using enum Style;
  for (const Type& sized : {Type(kString), list_of(kA), map_of(kA, kB)}) {
    table.push_back({"size", kEither, {sized}, kInt, size_of, true});
  }
  for (const Kind number : {kInt, kUint, kDouble}) table.push_back({"int", kFunction, {number}, kInt, int_of_number});
  table.push_back({"int", kFunction, {kString}, kInt, int_of_string});
  for (const Kind scalar : {kBool, kInt, kUint, kDouble, kString}) {
    table.push_back({"string", kFunction, {scalar}, kString, string_of});
  }
  table.push_back({"indexOf", kMethod, {list_of(kA), kA}, kInt, index_in_list});
  table.push_back({"hasValue", kMethod, {optional_of(kA)}, kBool, has_value});
  table.push_back({"orValue", kMethod, {optional_of(kA), kA}, kA, nullptr});
}

Value quantity_of(const Call& call) { return Quantity::parse(call.text(0)); }
Value is_quantity(const Call& call) { return quantity_of(call).is(Kind::kQuantity); }
Value sign_of(const Call& call) { return std::int64_t{call[0].as_quantity().sign()}; }
Value is_integer(const Call& call) { return call[0].as_quantity().as_integer().has_value(); }
Value as_approximate_float(const Call& call) { return call[0].as_quantity().as_approximate_float(); }

Value as_integer(const Call& call) {
  const std::optional<std::int64_t> whole = call[0].as_quantity().as_integer();
  return whole ? Value(*whole) : Error{"cannot convert value to integer"};
}

Value sum_of(const Call& call) {
  const Quantity term = call[1].is(Kind::kInt) ? Quantity(call[1].as_int()) : call[1].as_quantity();
  return call.name == "add" ? call[0].as_quantity().add(term) : call[0].as_quantity().subtract(term);
}

Value version_of(const Call& call) {
  call.budget.spend(call.text(0).size());
  const bool is_loose = call.arguments.size() == 2 && call[1].as_bool();
  return is_loose ? parse_loose_version(call.text(0)) : parse_version(call.text(0));
}

Value is_semver(const Call& call) { return version_of(call).is(Kind::kVersion); }

template <std::size_t kWhich>
Value version_number(const Call& call) {
  return static_cast<std::int64_t>(call[0].as_version().numbers[kWhich]);
}

std::int64_t order_of(const Call& call) {
  if (call[0].is(Kind::kVersion)) call.budget.spend_on_bytes(call[0].as_version().text.size());
  const std::strong_ordering order = call[0].is(Kind::kQuantity)
                                         ? call[0].as_quantity().compare_to(call[1].as_quantity())
                                         : compare_precedence(call[0].as_version(), call[1].as_version());
  return order < 0 ? -1 : order > 0 ? 1 : 0;
}

Value compare_to(const Call& call) { return order_of(call); }
Value is_greater_than(const Call& call) { return order_of(call) > 0; }
Value is_less_than(const Call& call) { return order_of(call) < 0; }

void add_kubernetes_functions(std::vector<Overload>& table) {
  using enum Kind;
  using enum Style;
  table.insert(table.end(), {
                                {"quantity", kFunction, {kString}, kQuantity, quantity_of},
                                {"isQuantity", kFunction, {kString}, kBool, is_quantity},
                                {"sign", kFunction, {kQuantity}, kInt, sign_of},
                                {"isInteger", kMethod, {kQuantity}, kBool, is_integer},
                                {"asInteger", kMethod, {kQuantity}, kInt, as_integer},
                                {"asApproximateFloat", kMethod, {kQuantity}, kDouble, as_approximate_float},
                                {"semver", kFunction, {kString}, kVersion, version_of},
                                {"semver", kFunction, {kString, kBool}, kVersion, version_of},
                                {"isSemver", kFunction, {kString}, kBool, is_semver},
                                {"isSemver", kFunction, {kString, kBool}, kBool, is_semver},
                                {"major", kMethod, {kVersion}, kInt, version_number<0>},
                                {"minor", kMethod, {kVersion}, kInt, version_number<1>},
                                {"patch", kMethod, {kVersion}, kInt, version_number<2>},
                            });
  for (const Kind term : {kQuantity, kInt}) {
    table.push_back({"add", kMethod, {kQuantity, term}, kQuantity, sum_of});
    table.push_back({"sub", kMethod, {kQuantity, term}, kQuantity, sum_of});
  }
  for (const Kind ordered : {kQuantity, kVersion}) {
    table.push_back({"compareTo", kMethod, {ordered, ordered}, kInt, compare_to});
    table.push_back({"isGreaterThan", kMethod, {ordered, ordered}, kBool, is_greater_than});
    table.push_back({"isLessThan", kMethod, {ordered, ordered}, kBool, is_less_than});
  }
}

std::vector<Overload> make_table() {
  std::vector<Overload> table;
  add_operators(table);
  add_general_functions(table);
  add_string_functions(table);
  add_kubernetes_functions(table);
  return table;
}

bool takes(const Type& parameter, const Value& argument) {
  return parameter.kind == Kind::kA || argument.is(parameter.kind);
}

}  // namespace

std::vector<const Overload*> overloads_named(std::string_view name) {
  static const std::vector<Overload> table = make_table();
  std::vector<const Overload*> found;
  for (const Overload& overload : table) {
    if (overload.name == name) found.push_back(&overload);
  }
  return found;
}

Value dispatch(std::span<const Overload* const> overloads, const Call& call) {
  for (const Value& argument : call.arguments) {
    if (argument.is(Kind::kError)) return argument;
    if (argument.is(Kind::kString)) call.budget.spend_on_bytes(argument.as_string().size());
  }
  for (const Overload* const overload : overloads) {
    if (overload->checks_kinds || std::ranges::equal(overload->parameters, call.arguments, takes)) {
      return overload->apply(call);
    }
  }
  std::vector<std::string_view> kinds;
  for (const Value& argument : call.arguments) kinds.push_back(name_of(argument.kind()));
  return Error{fmt::format("no such overload: {}({})", call.name, fmt::join(kinds, ", "))};
}

Value no_such_operation(const Call& call) {
  return call[0].is(Kind::kString) ? no_such_overload() : Error{fmt::format("no such overload: {}", call.name)};
}

}  // namespace stowage::cel
