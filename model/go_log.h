#pragma once

namespace stowage {

/// The natural logarithm of `x` >= 1 as Go computes it on amd64. libm's differs in the last bit for about one integer
/// in a hundred, and spread scores are rounded products of it.
double go_log(double x);

}  // namespace stowage
