#include "cel/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

namespace stowage::cel {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

bool is_space(std::string_view character) {
  constexpr std::string_view kSpaces =
      " \t\n\v\f\r\xC2\x85\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u2028\u2029"
      "\u202F\u205F\u3000";
  return kSpaces.find(character) != kSpaces.npos;
}

}  // namespace

std::size_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::size_t length_of_characters(std::string_view text, std::size_t count) {
  std::size_t length = 0;
  for (; count > 0 && length < text.size(); --count) {
    ++length;
    while (length < text.size() && !starts_character(text[length])) ++length;
  }
  return length;
}

void append_character(std::string& text, char32_t character) {
  constexpr std::array<char32_t, 4> kFirstBytes = {0, 0xC0, 0xE0, 0xF0};
  int further_bytes = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
  text += static_cast<char>(kFirstBytes[further_bytes] | character >> 6 * further_bytes);
  while (further_bytes-- > 0) text += static_cast<char>(0x80 | (character >> 6 * further_bytes & 0x3F));
}

std::string_view without_outer_space(std::string_view text) {
  std::size_t first = text.size();
  std::size_t end = 0;
  for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
    length = length_of_characters(text.substr(at), 1);
    if (is_space(text.substr(at, length))) continue;
    first = std::min(first, at);
    end = at + length;
  }
  return first < end ? text.substr(first, end - first) : std::string_view();
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

double nearest_double(std::string_view number) {
  double value = 0;
  return absl::SimpleAtod({number.data(), number.size()}, &value) ? value : std::nan("");
}

std::string go_double(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e6);
  std::array<char, 32> text{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, format).ptr};
}

std::string go_quoted(std::string_view text) {
  constexpr std::string_view kEscaped = "\a\b\f\n\r\t\v\"\\";
  constexpr std::string_view kLetters = "abfnrtv\"\\";
  std::string quoted = "\"";
  for (const char byte : text) {
    if (const std::size_t which = kEscaped.find(byte); which != kEscaped.npos) {
      quoted += {'\\', kLetters[which]};
    } else if (absl::ascii_iscntrl(byte)) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      quoted += byte;
    }
  }
  return quoted + '"';
}

}  // namespace stowage::cel
