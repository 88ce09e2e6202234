#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "model/policy.h"

namespace stowage::simulate {

/// What each user or queue has run, with the past counting half as much for each half-life that has gone by.
class DecayedUsage {
 public:
  DecayedUsage(std::size_t accounts, Time half_life) : half_life_(half_life), usage_(accounts), rates_(accounts) {}

  double of(std::uint32_t account) const { return usage_[account]; }

  /// Rates are whole numbers, so that accounts that have run the same have exactly the same usage.
  void add_rate(std::uint32_t account, std::int64_t rate) { rates_[account] += static_cast<double>(rate); }

  void advance_by(Time seconds) {
    if (usage_.size() <= 1) return;
    constexpr double kNegligible = 1e-100;  // Long before arithmetic on it would become slow.
    const double kept = std::exp2(-static_cast<double>(seconds) / static_cast<double>(half_life_));
    for (std::size_t i = 0; i < usage_.size(); ++i) {
      const double usage = usage_[i] * kept + rates_[i] * (1 - kept);
      usage_[i] = usage > kNegligible ? usage : 0;
    }
  }

 private:
  Time half_life_;
  std::vector<double> usage_;
  std::vector<double> rates_;
};

}  // namespace stowage::simulate
