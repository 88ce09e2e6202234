#include "io/read/operators/functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <openssl/sha.h>

#include "model/quantity.h"

namespace stowage::io {
namespace {

using Arguments = Expression::Arguments;

/// The children of a value, paid for.
std::span<const Value::Children::value_type> walk(const Value& value, const Arguments& arguments) {
  arguments.evaluation.spend(value.children().size());
  return value.children();
}

template <class Operation>
Value arithmetic(const Arguments& a) {
  const double left = a[0].number();
  return Value::of_number(Operation()(left, a[1].number()));
}

template <class Comparison>
Value numeric_comparison(const Arguments& a) {
  const double left = a[0].number();
  return Value::of_boolean(Comparison()(left, a[1].number()));
}

template <class Comparison>
Value textual_comparison(const Arguments& a) {
  const Value left = a[0];
  return Value::of_boolean(Comparison()(left.text(), a[1].text()));
}

/// Gives the argument itself, so that an error in it still names its field.
template <class Comparison>
Value extreme(const Arguments& a) {
  Value best = a[0];
  for (std::size_t i = 1; i < a.size(); ++i) {
    if (Value next = a[i]; Comparison()(next.number(), best.number())) best = std::move(next);
  }
  return best;
}

Value first_present(const Arguments& a) {
  const Value left = a[0];
  return left.is_null() || (left.kind() == Value::Kind::kScalar && left.is_empty()) ? a[1] : left;
}

Value membership(const Arguments& a) {
  const Value sought = a[0];
  const Value list = a[1];
  return Value::of_boolean(
      std::ranges::any_of(walk(list, a), [&](const auto& item) { return item.second.text() == sought.text(); }));
}

Value sum_of_items(const Arguments& a) {
  const Value list = a[0];
  double sum = 0;
  for (const auto& [key, item] : walk(list, a)) sum += item.number();
  return Value::of_number(sum);
}

Value merger_of_items(const Arguments& a) {
  const Value list = a[0];
  Value merged;
  for (const auto& [key, item] : list.children()) {
    merged = merged.merged_with(item);
    a.evaluation.spend(merged.weight());
  }
  return merged;
}

Value members_with_prefix(const Arguments& a) {
  const Value mapping = a[0];
  const Value prefix = a[1];
  Value::Children members;
  for (const auto& [key, member] : walk(mapping, a)) {
    if (key.starts_with(prefix.text())) members.emplace_back(key.substr(prefix.text().size()), member);
  }
  return Value::mapping(std::move(members));
}

Value has_true_condition(const Arguments& a) {
  const Value conditions = a[0]["conditions"];
  for (const auto& [key, condition] : walk(conditions, a)) {
    for (std::size_t i = 1; i < a.size() && condition["status"].text() == "True"; ++i) {
      if (condition["type"].text() == a[i].text()) return Value::of_boolean(true);
    }
  }
  return Value::of_boolean(false);
}

Value sha1_in_hex(const Arguments& a) {
  const Value given = a[0];
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  a.evaluation.spend(given.weight());
  SHA1(reinterpret_cast<const unsigned char*>(given.required_text().data()), given.text().size(), digest.data());
  return Value::of_text(fmt::format("{:02x}", fmt::join(digest, "")));
}

/// Of a size as the JVM writes it, rounded down.
Value whole_mebibytes(const Arguments& a) {
  const Value given = a[0];
  const std::string text = absl::AsciiStrToLower(std::string(given.required_text()));
  const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
  const std::string unit = digits < text.size() ? text.substr(digits) : a.size() > 1 ? std::string(a[1].text()) : "m";
  const std::size_t power = unit.empty() ? std::string_view::npos : std::string_view("bkmgtp").find(unit.front());
  const std::optional<std::int64_t> number = parse_integer(text.substr(0, digits));
  const auto ends_well = [&] { return unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "i"; };
  if (!number || power == std::string_view::npos || !ends_well())
    given.fail("expected a size such as 512m or 2g, found " + in_quotes(given.text()));
  return Value::of_number(std::floor(std::ldexp(static_cast<double>(*number), 10 * static_cast<int>(power) - 20)));
}

constexpr std::size_t kAnyNumber = SIZE_MAX;

constexpr NamedFunction kNamedFunctions[] = {
    {"condition", 2, kAnyNumber, has_true_condition},
    {"exists", 2, 2,
     [](const Arguments& a) { return Value::of_boolean(a.evaluation.exists(a[0].text(), a[1].text())); }},
    {"floor", 1, 1, [](const Arguments& a) { return Value::of_number(std::floor(a[0].number())); }},
    {"has", 1, 1, [](const Arguments& a) { return Value::of_boolean(!a[0].is_empty()); }},
    {"if", 2, 3,
     [](const Arguments& a) {
       if (a[0].boolean()) return a[1];
       return a.size() > 2 ? a[2] : Value();
     }},
    {"lookup", 3, 3, [](const Arguments& a) { return a.evaluation.lookup(a[0].text(), a[1].text(), a[2].text()); }},
    {"lower", 1, 1,
     [](const Arguments& a) { return Value::of_text(absl::AsciiStrToLower(std::string(a[0].required_text()))); }},
    {"max", 2, kAnyNumber, extreme<std::greater<>>},
    {"mebibytes", 1, 2, whole_mebibytes},
    {"merge", 1, 1, merger_of_items},
    {"min", 2, kAnyNumber, extreme<std::less<>>},
    {"prefixed", 2, 2, members_with_prefix},
    {"present", 1, 1, [](const Arguments& a) { return Value::of_boolean(!a[0].is_null()); }},
    {"sha1", 1, 1, sha1_in_hex},
    {"sum", 1, 1, sum_of_items},
};

constexpr BinaryOperator kBinaryOperators[] = {
    {"||", 1, [](const Arguments& a) { return Value::of_boolean(a[0].boolean() || a[1].boolean()); }},
    {"&&", 2, [](const Arguments& a) { return Value::of_boolean(a[0].boolean() && a[1].boolean()); }},
    {"==", 3, textual_comparison<std::equal_to<>>},
    {"!=", 3, textual_comparison<std::not_equal_to<>>},
    {"<=", 3, numeric_comparison<std::less_equal<>>},
    {">=", 3, numeric_comparison<std::greater_equal<>>},
    {"<", 3, numeric_comparison<std::less<>>},
    {">", 3, numeric_comparison<std::greater<>>},
    {"in ", 3, membership},
    {"+", 4, arithmetic<std::plus<>>},
    {"-", 4, arithmetic<std::minus<>>},
    {"*", 5, arithmetic<std::multiplies<>>},
    {"/", 5, arithmetic<std::divides<>>},
    {"??", 6, first_present},
};

}  // namespace

std::span<const NamedFunction> named_functions() { return kNamedFunctions; }
std::span<const BinaryOperator> binary_operators() { return kBinaryOperators; }

Value negation(const Arguments& arguments) { return Value::of_boolean(!arguments[0].boolean()); }

Value subscript(const Arguments& arguments) {
  constexpr std::size_t kKeysPerStep = 32;
  const Value whole = arguments[0];
  const Value part = whole[arguments[1].required_text()];
  arguments.evaluation.spend(whole.children().size() / kKeysPerStep);
  return part;
}

Value list_of_arguments(const Arguments& arguments) {
  Value::Children items;
  for (std::size_t i = 0; i < arguments.size(); ++i) items.emplace_back("", arguments[i]);
  return Value::list(std::move(items));
}

}  // namespace stowage::io
