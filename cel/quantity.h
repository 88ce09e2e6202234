#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "cel/failure.h"

namespace stowage::cel {

struct Decimal;

/// An exact number, kept as Kubernetes keeps it: with 64 bits of digits where its parser can, or else as a big decimal.
/// Selectors can tell the difference, for a big one is never an integer. Throws Abort past some thousand digits.
class Quantity {
 public:
  explicit Quantity(std::int64_t number);

  static std::variant<Quantity, Error> parse(std::string_view text);

  /// As the scheduler reads it after the API server has rewritten it in canonical form, such as 1536Mi for 1.5Gi.
  static std::variant<Quantity, Error> parse_stored(std::string_view text);

  [[nodiscard]] std::string canonical_text() const;
  [[nodiscard]] int sign() const;
  [[nodiscard]] std::optional<std::int64_t> as_integer() const;
  [[nodiscard]] double as_approximate_float() const;

  /// As in Kubernetes, this becomes big if the other is.
  std::strong_ordering compare_to(const Quantity& other);
  [[nodiscard]] bool equals(const Quantity& other) const;

  /// As in Kubernetes, a big quantity shares its digits with the result, and so changes too.
  Quantity add(const Quantity& other) { return sum(other, 1); }
  Quantity subtract(const Quantity& other) { return sum(other, -1); }

  /// Whether `add` or `subtract` made it. Kubernetes does not take such a one on the right of `==`.
  [[nodiscard]] bool is_sum() const { return is_sum_; }

 private:
  enum class Notation : std::uint8_t { kExponent, kDecimalSuffix, kBinarySuffix };

  Quantity(Decimal amount, bool is_big, Notation notation);
  Quantity sum(const Quantity& other, int other_sign);

  std::shared_ptr<Decimal> amount_;
  bool is_big_ = false;
  bool is_sum_ = false;
  Notation notation_;
};

}  // namespace stowage::cel
