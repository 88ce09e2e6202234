// Positions count characters, not bytes.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "cel/functions.h"
#include "cel/pattern.h"
#include "cel/text.h"

namespace stowage::cel {
namespace {

bool has_two_strings(const Call& call) { return call[0].is(Kind::kString) && call[1].is(Kind::kString); }

void spend_on_search(const Call& call) { call.budget.spend(call.text(0).size() * call.text(1).size() / 64); }

Error out_of_range(std::int64_t index) { return {fmt::format("index out of range: {}", index)}; }

Value contains_text(const Call& call) {
  if (!has_two_strings(call)) return no_such_overload();
  spend_on_search(call);
  return call.text(0).find(call.text(1)) != std::string::npos;
}

Value starts_with(const Call& call) {
  return has_two_strings(call) ? Value(call.text(0).starts_with(call.text(1))) : no_such_overload();
}

Value ends_with(const Call& call) {
  return has_two_strings(call) ? Value(call.text(0).ends_with(call.text(1))) : no_such_overload();
}

Value matches_pattern(const Call& call) {
  if (!has_two_strings(call)) return call.pattern != nullptr ? no_such_overload() : no_such_operation(call);
  if (call.pattern != nullptr) return call.pattern->is_found_in(call.text(0), call.budget);
  // RE2's parser needs much memory for each byte, before its own limit applies.
  call.budget.spend(call.text(1).size() * call.text(1).size() / 16);
  const Pattern pattern(call.text(1));
  call.budget.spend(pattern.steps_to_compile());
  if (std::string fault = pattern.fault(); !fault.empty()) return Error{std::move(fault)};
  return pattern.is_found_in(call.text(0), call.budget);
}

Value lower_ascii(const Call& call) { return absl::AsciiStrToLower(call.text(0)); }
Value upper_ascii(const Call& call) { return absl::AsciiStrToUpper(call.text(0)); }
Value trimmed(const Call& call) { return std::string(without_outer_space(call.text(0))); }

Value index_in_text(const Call& call) {
  const std::string_view text = call.text(0);
  const std::int64_t first = call.int_or(2, 0);
  if (call.text(1).empty()) return first;
  if (first < 0) return out_of_range(first);
  spend_on_search(call);
  const std::size_t at = text.find(call.text(1), length_of_characters(text, first));
  return at == text.npos ? std::int64_t{-1} : static_cast<std::int64_t>(count_characters(text.substr(0, at)));
}

Value substring(const Call& call) {
  const std::string& text = call.text(0);
  const auto length = static_cast<std::int64_t>(count_characters(text));
  const std::int64_t start = call[1].as_int();
  const std::int64_t end = call.int_or(2, length);
  if (call.arguments.size() == 3 && start > end) {
    return Error{fmt::format("invalid substring range. start: {}, end: {}", start, end)};
  }
  for (const std::int64_t index : {start, end}) {
    if (index < 0 || index > length) return out_of_range(index);
  }
  const std::size_t skipped = length_of_characters(text, start);
  return text.substr(skipped, length_of_characters(text, end) - skipped);
}

Value split_text(const Call& call) {
  std::string_view rest = call.text(0);
  const std::string& separator = call.text(1);
  const std::int64_t most = call.int_or(2, -1);
  List parts;
  if (most == 0 || (rest.empty() && separator.empty())) return parts;
  spend_on_search(call);
  while (std::ssize(parts) + 1 != most) {
    const std::size_t end = separator.empty() ? length_of_characters(rest, 1) : rest.find(separator);
    if (end >= rest.size()) break;
    call.budget.spend_on_elements(3);  // The element, and the string behind it.
    parts.emplace_back(std::string(rest.substr(0, end)));
    rest.remove_prefix(end + separator.size());
  }
  parts.emplace_back(std::string(rest));
  return parts;
}

Value replace_text(const Call& call) {
  std::string_view rest = call.text(0);
  const std::string& old = call.text(1);
  spend_on_search(call);
  std::string result;
  for (std::int64_t done = 0; done != call.int_or(3, -1); ++done) {
    // An empty string is found before each character, and at the end.
    if (old.empty() && done > 0 && rest.empty()) break;
    const std::size_t at = old.empty() ? length_of_characters(rest, done > 0 ? 1 : 0) : rest.find(old);
    if (at == rest.npos) break;
    call.budget.spend(1 + call.text(2).size() / 8);
    result.append(rest.substr(0, at)).append(call.text(2));
    rest.remove_prefix(at + old.size());
  }
  result += rest;
  return result;
}

}  // namespace

void add_string_functions(std::vector<Overload>& table) {
  using enum Kind;
  using enum Style;
  table.insert(table.end(), {
                                {"contains", kMethod, {kString, kString}, kBool, contains_text, true},
                                {"startsWith", kMethod, {kString, kString}, kBool, starts_with, true},
                                {"endsWith", kMethod, {kString, kString}, kBool, ends_with, true},
                                {"matches", kEither, {kString, kString}, kBool, matches_pattern, true},
                                {"lowerAscii", kMethod, {kString}, kString, lower_ascii},
                                {"upperAscii", kMethod, {kString}, kString, upper_ascii},
                                {"trim", kMethod, {kString}, kString, trimmed},
                                {"indexOf", kMethod, {kString, kString}, kInt, index_in_text},
                                {"indexOf", kMethod, {kString, kString, kInt}, kInt, index_in_text},
                                {"substring", kMethod, {kString, kInt}, kString, substring},
                                {"substring", kMethod, {kString, kInt, kInt}, kString, substring},
                                {"split", kMethod, {kString, kString}, list_of(kString), split_text},
                                {"split", kMethod, {kString, kString, kInt}, list_of(kString), split_text},
                                {"replace", kMethod, {kString, kString, kString}, kString, replace_text},
                                {"replace", kMethod, {kString, kString, kString, kInt}, kString, replace_text},
                            });
}

}  // namespace stowage::cel
