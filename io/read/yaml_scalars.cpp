#include "io/read/yaml_scalars.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include <absl/strings/ascii.h>

#include "io/read/parse_all_of.h"

namespace stowage::io {
namespace {

std::optional<std::uint64_t> parse_in_its_base(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return parse_all_of<std::uint64_t>(digits);
  switch (absl::ascii_tolower(digits[1])) {
    case 'b': return parse_all_of<std::uint64_t>(digits.substr(2), 2);
    case 'o': return parse_all_of<std::uint64_t>(digits.substr(2), 8);
    case 'x': return parse_all_of<std::uint64_t>(digits.substr(2), 16);
    default: return parse_all_of<std::uint64_t>(digits, 8);
  }
}

}  // namespace

std::optional<bool> parse_yaml_boolean(std::string_view text) {
  constexpr std::array<std::string_view, 11> kTrue = {"true", "True", "TRUE", "yes", "Yes", "YES",
                                                      "on",   "On",   "ON",   "y",   "Y"};
  constexpr std::array<std::string_view, 11> kFalse = {"false", "False", "FALSE", "no", "No", "NO",
                                                       "off",   "Off",   "OFF",   "n",  "N"};
  if (text.empty() || std::string_view("tTyYoOfFnN").find(text[0]) == std::string_view::npos) return std::nullopt;
  if (std::ranges::count(kTrue, text) > 0) return true;
  if (std::ranges::count(kFalse, text) > 0) return false;
  return std::nullopt;
}

std::optional<std::string> respell_yaml_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 2 || !absl::ascii_isdigit(text[0])) return std::nullopt;
  if ((text[0] != '0' || text[1] == '.') && text.find('_') == std::string_view::npos) return std::nullopt;
  std::string digits(text);
  std::erase(digits, '_');
  if (const auto whole = parse_in_its_base(digits)) {
    digits = std::to_string(*whole);
  } else if (parse_all_of<double>(digits)) {  // Such as 08, which cannot be octal.
    const std::size_t whole_digits = std::min(digits.size(), digits.find_first_of(".eE"));
    digits.erase(0, std::min(digits.find_first_not_of('0'), whole_digits - 1));
  } else {
    return std::nullopt;
  }
  return is_negative ? '-' + digits : digits;
}

}  // namespace stowage::io
