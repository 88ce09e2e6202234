#include "model/go_log.h"

#include <cmath>
#include <numbers>

namespace stowage {

double go_log(double x) {
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa <= std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  const double f = mantissa - 1;
  const double s = f / (2 + f);
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double odd_terms = s2 * (0x1.5555555555593p-1 +
                                 s4 * (0x1.2492494229359p-2 + s4 * (0x1.7466496cb03dep-3 + s4 * 0x1.2f112df3e5244p-3)));
  const double even_terms = s4 * (0x1.999999997fa04p-2 + s4 * (0x1.c71c51d8e78afp-3 + s4 * 0x1.39a09d078c69fp-3));
  const double half_square = (0.5 * f) * f;
  return exponent * kLn2High -
         ((half_square - (s * (half_square + (odd_terms + even_terms)) + exponent * kLn2Low)) - f);
}

}  // namespace stowage
