#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "cel/functions.h"

namespace stowage::cel {
namespace {

template <typename Integer>
Value integer_arithmetic(char symbol, Integer a, Integer b) {
  Integer result = 0;
  bool overflows = false;
  if (symbol == '+') {
    overflows = __builtin_add_overflow(a, b, &result);
  } else if (symbol == '-') {
    overflows = __builtin_sub_overflow(a, b, &result);
  } else if (symbol == '*') {
    overflows = __builtin_mul_overflow(a, b, &result);
  } else {
    if (b == 0) return Error{symbol == '/' ? "division by zero" : "modulus by zero"};
    if constexpr (std::is_signed_v<Integer>) overflows = a == std::numeric_limits<Integer>::min() && b == -1;
    if (!overflows) result = symbol == '/' ? a / b : a % b;
  }
  if (overflows) return Error{std::is_signed_v<Integer> ? "integer overflow" : "unsigned integer overflow"};
  return result;
}

double real_arithmetic(char symbol, double a, double b) {
  switch (symbol) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return a / b;
  }
}

bool has_arithmetic(Kind kind, char symbol) {
  if (kind == Kind::kString || kind == Kind::kList) return symbol == '+';
  return kind == Kind::kInt || kind == Kind::kUint || (kind == Kind::kDouble && symbol != '%');
}

Value joined_lists(const List& first, const List& second, Budget& budget) {
  budget.spend_on_elements(first.size() + second.size());
  List both = first;
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

Value arithmetic(const Call& call) {
  const char symbol = call.name[1];
  const Value& a = call[0];
  const Value& b = call[1];
  if (!has_arithmetic(a.kind(), symbol)) return no_such_operation(call);
  if (a.kind() != b.kind()) return no_such_overload();
  switch (a.kind()) {
    case Kind::kInt: return integer_arithmetic(symbol, a.as_int(), b.as_int());
    case Kind::kUint: return integer_arithmetic(symbol, a.as_uint(), b.as_uint());
    case Kind::kDouble: return real_arithmetic(symbol, a.as_double(), b.as_double());
    case Kind::kString: return a.as_string() + b.as_string();
    default: return joined_lists(a.as_list(), b.as_list(), call.budget);
  }
}

Value negative(const Call& call) {
  if (call[0].is(Kind::kInt)) return integer_arithmetic<std::int64_t>('-', 0, call[0].as_int());
  if (call[0].is(Kind::kDouble)) return -call[0].as_double();
  return call[0].is(Kind::kBool) ? no_such_overload() : no_such_operation(call);
}

Value logical_not(const Call& call) { return call[0].is(Kind::kBool) ? Value(!call[0].as_bool()) : no_such_overload(); }

bool is_not_a_number(const Value& value) { return value.is(Kind::kDouble) && std::isnan(value.as_double()); }

Value comparison(const Call& call) {
  const Value& a = call[0];
  if (!a.is_number() && !a.is(Kind::kBool) && !a.is(Kind::kString)) return no_such_operation(call);
  if (is_not_a_number(a) || (a.is_number() && is_not_a_number(call[1]))) return Error{"NaN values cannot be ordered"};
  const std::partial_ordering order = compare_scalars(a, call[1]);
  if (order == std::partial_ordering::unordered) return no_such_overload();
  return order == 0 ? call.name[2] == '=' : (order < 0) == (call.name[1] == '<');
}

Value equality(const Call& call) {
  const std::optional<bool> are = are_equal(call[0], call[1], call.budget);
  return are ? Value(*are) : no_such_overload();
}

Value inequality(const Call& call) { return are_equal(call[0], call[1], call.budget) != true; }

Value membership(const Call& call) {
  if (call[1].is(Kind::kMap)) return call[1].as_map().contains(call[0]);
  if (!call[1].is(Kind::kList)) return no_such_overload();
  return std::ranges::any_of(call[1].as_list(),
                             [&](const Value& each) { return are_equal(call[0], each, call.budget) == true; });
}

Value membership_of_set(const Call& call) {
  check_hashable(call[0]);
  return membership(call);
}

}  // namespace

void add_operators(std::vector<Overload>& table) {
  using enum Kind;
  const auto add = [&](std::string_view name, const std::vector<Type>& operands, const Type& result,
                       Value (*apply)(const Call&) = nullptr) {
    table.push_back({name, Style::kFunction, operands, result, apply, true});
  };
  for (const std::string_view name : {"_+_", "_-_", "_*_", "_/_", "_%_"}) {
    for (const Type& type : {Type(kInt), Type(kUint), Type(kDouble), Type(kString), list_of(kA)}) {
      if (has_arithmetic(type.kind, name[1])) add(name, {type, type}, type, arithmetic);
    }
  }
  for (const std::string_view name : {"_<_", "_<=_", "_>_", "_>=_"}) {
    for (const Kind same : {kBool, kString}) add(name, {same, same}, kBool, comparison);
    for (const Kind left : {kInt, kUint, kDouble}) {
      for (const Kind right : {kInt, kUint, kDouble}) add(name, {left, right}, kBool, comparison);
    }
  }
  for (const Kind number : {kInt, kDouble}) add("-_", {number}, number, negative);
  add("!_", {kBool}, kBool, logical_not);
  add("_==_", {kA, kA}, kBool, equality);
  add("_!=_", {kA, kA}, kBool, inequality);
  add("@in", {kA, list_of(kA)}, kBool, membership);
  add("@in", {kA, map_of(kA, kB)}, kBool, membership);
  add(kInLiteralSet, {kA, list_of(kA)}, kBool, membership_of_set);
  add("_?_:_", {kBool, kA, kA}, kA);
  add("_[_]", {list_of(kA), kInt}, kA);
  add("_[_]", {map_of(kA, kB), kA}, kB);
  add("_[?_]", {list_of(kA), kInt}, optional_of(kA));
  add("_[?_]", {map_of(kA, kB), kA}, optional_of(kB));
  for (const std::string_view name : {"_[_]", "_[?_]"}) {
    add(name, {optional_of(list_of(kA)), kInt}, optional_of(kA));
    add(name, {optional_of(map_of(kA, kB)), kA}, optional_of(kB));
  }
}

}  // namespace stowage::cel
