// NodeResourcesFit: the filter and the three scoring strategies.
#pragma once

#include "kernels/rules/resource_block.h"

namespace stowage::kernels {

enum class Strategy : std::uint32_t { kLeastAllocated, kMostAllocated, kCurve };

/// A curve holds a score for each whole percentage.
inline constexpr int kCurvePoints = 101;

STOWAGE_PORTABLE bool is_short(const Row& need, const ResourceBlock& nodes, std::size_t node) {
  return need.amount > nodes.free[nodes.at(need, node)];
}

STOWAGE_PORTABLE bool fits(const Row* needs, std::uint32_t count, const ResourceBlock& nodes, std::size_t node) {
  for (std::uint32_t i = 0; i < count; ++i) {
    if (is_short(needs[i], nodes, node)) return false;
  }
  return true;
}

/// The sums are small whole numbers, so dividing them as doubles and rounding down is integer division.
STOWAGE_PORTABLE double fit_score(Strategy strategy, const double* curve, const Row* rows, std::uint32_t count,
                                  const ResourceBlock& nodes, std::size_t node) {
  double weighted_sum = 0;
  double weights = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    double score = nodes.percent(rows[i], node, strategy == Strategy::kLeastAllocated);
    double weight = nodes.counts(rows[i], node) ? rows[i].weight : 0;
    if (strategy == Strategy::kCurve) {
      score = curve[static_cast<int>(score)];
      weight = score > 0 ? weight : 0;
    }
    weighted_sum = std::fma(score, weight, weighted_sum);
    weights += weight;
  }
  const double mean = weighted_sum / (weights > 0 ? weights : 1);
  return std::floor(strategy == Strategy::kCurve ? mean + 0.5 : mean);
}

}  // namespace stowage::kernels
