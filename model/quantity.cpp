#include "model/quantity.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace stowage {
namespace {

constexpr Thousandths kLargestInt64 = std::numeric_limits<std::int64_t>::max();
constexpr Thousandths kCap = kLargestInt64 * 1000;

struct Scale {
  std::int64_t power_of_ten = 0;
  int power_of_two = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr std::string_view kBinary = "KMGTPE";
  if (suffix.empty()) return Scale{};
  if (const auto step = kDecimal.find(suffix[0]); suffix.size() == 1 && suffix[0] != ' ' && step != suffix.npos) {
    return Scale{.power_of_ten = 3 * static_cast<std::int64_t>(step) - 9};
  }
  if (const auto step = kBinary.find(suffix[0]); suffix.substr(1) == "i" && step != suffix.npos) {
    return Scale{.power_of_two = 10 * (static_cast<int>(step) + 1)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const auto exponent = parse_integer(suffix.substr(1));
  if (!exponent) return std::nullopt;
  return Scale{.power_of_ten = std::clamp<std::int64_t>(*exponent, INT32_MIN, INT32_MAX)};
}

std::string_view take_digits(std::string_view& text) {
  const auto* const end = std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

/// The ceiling of WHOLE.FRACTION times the scale, in thousandths, for any number of digits.
Thousandths scale_up(std::string_view whole, std::string_view fraction, Scale scale) {
  const auto length = static_cast<std::int64_t>(whole.size() + fraction.size());
  const auto digit = [&](std::int64_t i) {
    if (i < 0 || i >= length) return 0;
    return (i < std::ssize(whole) ? whole[i] : fraction[i - whole.size()]) - '0';
  };
  // Beyond this many places a shift changes nothing: the result is capped, or less than one thousandth.
  constexpr std::int64_t kFarthest = 40;
  const std::int64_t point = std::clamp(std::ssize(whole) + scale.power_of_ten + 3, -kFarthest, length + kFarthest);

  Thousandths above_point = 0;
  for (std::int64_t i = 0; i < point; ++i) above_point = std::min(kCap, above_point * 10 + digit(i));
  if (above_point > kCap >> scale.power_of_two) return kCap;

  std::uint64_t carry = 0;
  bool inexact = false;
  for (std::int64_t i = length - 1; i >= point; --i) {
    carry += static_cast<std::uint64_t>(digit(i)) << scale.power_of_two;
    inexact |= carry % 10 != 0;
    carry /= 10;
  }
  return std::min(kCap, (above_point << scale.power_of_two) + carry + (inexact ? 1 : 0));
}

}  // namespace

std::optional<Thousandths> parse_quantity(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::optional<Scale> scale = parse_suffix(text);
  if (!scale || (whole.empty() && fraction.empty())) return std::nullopt;
  const Thousandths magnitude = scale_up(whole, fraction, *scale);
  return negative ? -magnitude : magnitude;
}

std::int64_t to_thousandths(Thousandths amount) { return static_cast<std::int64_t>(std::min(amount, kLargestInt64)); }

std::int64_t round_up_to_units(Thousandths amount) { return to_thousandths((amount + 999) / 1000); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace stowage
