#include "cel/quantity.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>

#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <gmpxx.h>

#include "cel/text.h"

namespace stowage::cel {

/// digits × 10^exponent.
struct Decimal {
  mpz_class digits;
  std::int64_t exponent = 0;
};

namespace {

constexpr std::int64_t kMostDigits = 1000;
constexpr std::int64_t kNano = -9;
constexpr std::string_view kDecimalPrefixes = "num kMGTPE";
constexpr std::string_view kBinaryPrefixes = "KMGTPE";

void check_digits(std::int64_t count) {
  if (count > kMostDigits) throw Abort(fmt::format("quantities of over {} digits are not supported", kMostDigits));
}

mpz_class ten_to_the(std::int64_t exponent) {
  check_digits(exponent);
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

/// The digits for an exponent that is no higher than the number's own.
mpz_class digits_at(const Decimal& number, std::int64_t exponent) {
  if (number.digits == 0 || number.exponent == exponent) return number.digits;
  return number.digits * ten_to_the(number.exponent - exponent);
}

std::strong_ordering compare_decimals(const Decimal& a, const Decimal& b) {
  const std::int64_t exponent = std::min(a.exponent, b.exponent);
  return cmp(digits_at(a, exponent), digits_at(b, exponent)) <=> 0;
}

/// Go's math.Pow10, which rounds twice.
double go_power_of_ten(std::int64_t exponent) {
  const auto power = [](std::int64_t n) { return nearest_double(fmt::format("1e{}", n)); };
  const std::int64_t rest = exponent % 32;
  return exponent >= 0 ? power(exponent - rest) * power(rest) : power(exponent - rest) / power(-rest);
}

struct Suffix {
  std::int64_t power_of_ten = 0;
  int power_of_1024 = 0;
};

bool looks_like_suffix(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("eEinumkKMGTP")));
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  take_digits(text);
  return text.empty();
}

std::optional<Suffix> meaning_of_suffix(std::string_view text) {
  if (text.empty()) return Suffix{};
  if (const auto step = kDecimalPrefixes.find(text[0]); text.size() == 1 && step != text.npos) {
    return Suffix{.power_of_ten = 3 * static_cast<std::int64_t>(step) + kNano};
  }
  if (const auto step = kBinaryPrefixes.find(text[0]); text.substr(1) == "i" && step != text.npos) {
    return Suffix{.power_of_1024 = static_cast<int>(step) + 1};
  }
  std::int64_t exponent = 0;
  if ((text[0] != 'e' && text[0] != 'E') || !absl::SimpleAtoi(std::string(text.substr(1)), &exponent)) return {};
  return Suffix{.power_of_ten = static_cast<std::int32_t>(exponent)};
}

/// Whether Kubernetes' parser keeps such a number in 64 bits.
bool stays_small(std::string_view whole, std::string_view fraction, Suffix suffix) {
  const std::int64_t whole_digits =
      std::max<std::int64_t>(1, std::ssize(whole.substr(std::min(whole.size(), whole.find_first_not_of('0')))));
  if (suffix.power_of_1024 > 0) return fraction.empty() && whole_digits + std::int64_t{3} * suffix.power_of_1024 <= 14;
  return whole_digits + std::ssize(fraction) <= 18 && suffix.power_of_ten - std::ssize(fraction) >= kNano;
}

Decimal rounded_up_to_nanos(const Decimal& positive) {
  if (positive.exponent >= kNano) return {digits_at(positive, kNano), kNano};
  const auto length = static_cast<std::int64_t>(mpz_sizeinbase(positive.digits.get_mpz_t(), 10));
  const mpz_class divisor = ten_to_the(std::min(kNano - positive.exponent, length));
  return {(positive.digits + divisor - 1) / divisor, kNano};
}

}  // namespace

Quantity::Quantity(std::int64_t number) : Quantity({mpz_class(number)}, false, Notation::kExponent) {}

Quantity::Quantity(Decimal amount, bool is_big, Notation notation)
    : amount_(std::make_shared<Decimal>(std::move(amount))), is_big_(is_big), notation_(notation) {}

std::variant<Quantity, Error> Quantity::parse(std::string_view text) {
  const bool is_empty = text.empty();
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  if (text.starts_with('.')) text.remove_prefix(1);
  const std::string_view fraction = take_digits(text);
  if (is_empty || !looks_like_suffix(text)) {
    return Error{"quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"};
  }
  const std::optional<Suffix> suffix = meaning_of_suffix(text);
  if (!suffix) return Error{"unable to parse quantity's suffix"};
  const bool is_big = !stays_small(whole, fraction, *suffix);
  if (is_big && whole.empty() && fraction.empty()) return Error{"unable to parse numeric part of quantity"};

  check_digits(std::ssize(whole) + std::ssize(fraction));
  Decimal amount{mpz_class(fmt::format("0{}{}", whole, fraction), 10), suffix->power_of_ten - std::ssize(fraction)};
  amount.digits <<= 10 * suffix->power_of_1024;
  if (is_big && amount.digits != 0) amount = rounded_up_to_nanos(amount);
  if (is_big && suffix->power_of_1024 > 0) {
    const Decimal cap{mpz_class(std::numeric_limits<std::int64_t>::max())};
    if (compare_decimals(amount, cap) > 0) amount = cap;
  }
  if (is_negative) amount.digits = -amount.digits;
  const Notation notation = suffix->power_of_1024 > 0 ? Notation::kBinarySuffix
                            : text.size() > 1         ? Notation::kExponent
                                                      : Notation::kDecimalSuffix;
  return Quantity(std::move(amount), is_big, notation);
}

std::variant<Quantity, Error> Quantity::parse_stored(std::string_view text) {
  const auto written = parse(text);
  const auto* const quantity = std::get_if<Quantity>(&written);
  return quantity != nullptr ? parse(quantity->canonical_text()) : written;
}

std::string Quantity::canonical_text() const {
  Decimal number = *amount_;
  if (number.digits == 0) return "0";
  for (; number.digits % 10 == 0; ++number.exponent) number.digits /= 10;
  if (notation_ == Notation::kBinarySuffix && number.exponent >= 0 && abs(digits_at(number, 0)) >= 1024) {
    mpz_class digits = digits_at(number, 0);
    std::size_t power = 0;
    for (; power < kBinaryPrefixes.size() && digits % 1024 == 0; ++power) digits /= 1024;
    return power == 0 ? digits.get_str() : fmt::format("{}{}i", digits.get_str(), kBinaryPrefixes[power - 1]);
  }
  const std::int64_t exponent = number.exponent - (number.exponent % 3 + 3) % 3;
  std::string digits = digits_at(number, exponent).get_str();
  if (exponent == 0) return digits;
  if (notation_ == Notation::kExponent) return fmt::format("{}e{}", digits, exponent);
  // Kubernetes drops an exponent that has no suffix.
  const auto step = static_cast<std::size_t>((exponent - kNano) / 3);
  return step < kDecimalPrefixes.size() ? digits + kDecimalPrefixes[step] : digits;
}

int Quantity::sign() const { return sgn(amount_->digits); }

std::optional<std::int64_t> Quantity::as_integer() const {
  constexpr std::int64_t kTooHigh = 19;
  if (is_big_ || amount_->exponent < 0) return std::nullopt;
  const mpz_class whole = amount_->digits * ten_to_the(std::min(amount_->exponent, kTooHigh));
  return whole.fits_slong_p() ? std::optional(whole.get_si()) : std::nullopt;
}

double Quantity::as_approximate_float() const {
  return nearest_double(amount_->digits.get_str()) * go_power_of_ten(amount_->exponent);
}

std::strong_ordering Quantity::compare_to(const Quantity& other) {
  is_big_ |= other.is_big_;
  return compare_decimals(*amount_, *other.amount_);
}

bool Quantity::equals(const Quantity& other) const { return compare_decimals(*amount_, *other.amount_) == 0; }

Quantity Quantity::sum(const Quantity& other, int other_sign) {
  Quantity result = is_big_ ? *this : Quantity(*amount_, other.is_big_, notation_);
  result.is_sum_ = true;
  if (sign() == 0) result.notation_ = other.notation_;
  const Decimal term{other.amount_->digits * other_sign, other.amount_->exponent};
  Decimal& total = *result.amount_;
  if (!result.is_big_ && term.digits == 0) return result;
  const std::int64_t exponent =
      !result.is_big_ && total.digits == 0 ? term.exponent : std::min(total.exponent, term.exponent);
  const mpz_class left = digits_at(total, exponent);
  mpz_class right = digits_at(term, exponent);
  // In 64 bits the least number is its own negative.
  if (!result.is_big_ && left >= 0 && left.fits_slong_p() && -right == std::numeric_limits<std::int64_t>::min())
    right = -right;
  total = {left + right, exponent};
  result.is_big_ |= !left.fits_slong_p() || !right.fits_slong_p() || !total.digits.fits_slong_p();
  return result;
}

}  // namespace stowage::cel
