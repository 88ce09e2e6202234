#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace stowage::io {

/// Nothing unless the whole text is a number, as `std::from_chars` reads it.
template <class Number, class... Base>
std::optional<Number> parse_all_of(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace stowage::io
