// NodeResourcesBalancedAllocation. Every step is one rounded operation, in kube-scheduler's order: exact arithmetic
// gives other scores.
#pragma once

#include "kernels/rules/resource_block.h"

namespace stowage::kernels {

STOWAGE_PORTABLE double balance_score(const Row* rows, std::uint32_t count, const ResourceBlock& nodes,
                                      std::size_t node) {
  double counted = 0;
  double sum = 0;
  double difference = 0;  // Of the fractions, if two are counted.
  for (std::uint32_t i = 0; i < count; ++i) {
    const double fraction = nodes.fraction_used(rows[i], node);
    const bool counts = nodes.counts(rows[i], node);
    counted += counts ? 1 : 0;
    sum += counts ? fraction : 0;
    difference = counts ? fraction - difference : difference;
  }
  double deviation = counted == 2 ? std::fabs(difference / 2) : 0;

  if (count > 2) {
    const double divisor = counted > 0 ? counted : 1;
    const double mean = sum / divisor;
    double squares = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const double offset = nodes.fraction_used(rows[i], node) - mean;
      squares += nodes.counts(rows[i], node) ? offset * offset : 0;
    }
    deviation = counted > 2 ? std::sqrt(squares / divisor) : deviation;
  }
  return std::floor((1 - deviation) * 100);
}

}  // namespace stowage::kernels
