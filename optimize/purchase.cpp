#include "optimize/purchase.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <ClpSimplex.hpp>

namespace stowage::optimize {

Purchase::Purchase(std::span<const double> costs, std::span<const Need> needs, std::span<const double> earlier,
                   double inertia)
    : costs_(costs),
      needs_(needs),
      solver_(std::make_unique<ClpSimplex>()),
      is_added_(needs.size()),
      counts_(costs.size()) {
  for (const double cost : costs) unit_ = std::max(unit_, cost);
  solver_->setLogLevel(0);
  solver_->scaling(0);
  solver_->resize(0, static_cast<int>(costs.size()));
  for (int thing = 0; thing < std::ssize(costs); ++thing)
    solver_->setObjectiveCoefficient(thing, std::max(1e-6, costs[thing] / unit_));
  for (int thing = 0; thing < std::ssize(earlier); ++thing) {
    if (earlier[thing] == 0) continue;
    const double one = 1;
    solver_->addRow(1, &thing, &one, earlier[thing], COIN_DBL_MAX);
    add_waiver({COIN_DBL_MAX, inertia * costs[thing] / unit_});
  }
  if (add_failed_needs() || solver_->numberRows() > 0) solve();
}

Purchase::~Purchase() = default;

/// To the last row.
void Purchase::add_waiver(Need::Waiver scaled) {
  const int row = solver_->numberRows() - 1;
  const double one = 1;
  solver_->addColumn(1, &row, &one, 0, scaled.amount, scaled.price);
}

void Purchase::solve() {
  do {
    solver_->dual();
    std::copy_n(solver_->primalColumnSolution(), counts_.size(), counts_.begin());
  } while (add_failed_needs());
}

bool Purchase::add_failed_needs() {
  constexpr std::size_t kMostAtOnce = 16;
  constexpr double kPenalty = 100;
  std::vector<std::size_t> bought;
  for (std::size_t thing = 0; thing < counts_.size(); ++thing) {
    if (counts_[thing] > 0) bought.push_back(thing);
  }
  std::vector<std::pair<double, std::size_t>> failed;
  for (std::size_t need = 0; need < needs_.size(); ++need) {
    double surplus = -needs_[need].amount;
    for (const std::size_t thing : bought) surplus += counts_[thing] * needs_[need].yields[thing];
    surplus /= std::max(1.0, std::abs(needs_[need].amount));
    if (!is_added_[need] && surplus < -1e-6) failed.emplace_back(surplus, need);
  }
  std::ranges::sort(failed);
  for (const auto& [surplus, need] : std::span(failed).first(std::min(failed.size(), kMostAtOnce))) {
    const Need& of = needs_[need];
    double scale = 1e-9;
    for (const double yield : of.yields) scale = std::max(scale, std::abs(yield));
    std::vector<int> things;
    std::vector<double> yields;
    for (int thing = 0; thing < std::ssize(of.yields); ++thing) {
      if (of.yields[thing] == 0) continue;
      things.push_back(thing);
      yields.push_back(of.yields[thing] / scale);
    }
    solver_->addRow(static_cast<int>(things.size()), things.data(), yields.data(), of.amount / scale, COIN_DBL_MAX);
    if (of.amount > 0) add_waiver({COIN_DBL_MAX, kPenalty});
    for (const Need::Waiver& each : of.waivers) add_waiver({each.amount / scale, each.price * scale / unit_});
    is_added_[need] = true;
  }
  return !failed.empty();
}

void Purchase::make_whole() {
  constexpr int kMostSteps = 300;
  constexpr double kNoise = 1e-5;
  for (int step = 0; step < kMostSteps; ++step) {
    int dearest = -1;
    for (int thing = 0; thing < std::ssize(counts_); ++thing) {
      const bool is_split = std::abs(counts_[thing] - std::round(counts_[thing])) > kNoise;
      if (is_split && (dearest < 0 || costs_[thing] > costs_[dearest])) dearest = thing;
    }
    if (dearest < 0) break;
    // Otherwise the fraction could wander among things that are alike.
    for (int thing = 0; thing < std::ssize(counts_); ++thing) {
      if (costs_[thing] >= costs_[dearest])
        solver_->setColumnUpper(thing, std::max(0.0, std::ceil(counts_[thing] - kNoise)));
    }
    const double count = counts_[dearest];
    const double least = solver_->columnLower()[dearest];
    const double most = solver_->columnUpper()[dearest];
    const auto cost_between = [&](double low, double high) {
      solver_->setColumnBounds(dearest, low, high);
      solve();
      return solver_->isProvenOptimal() ? solver_->objectiveValue() : COIN_DBL_MAX;
    };
    const double before = solver_->objectiveValue();
    const double up = cost_between(std::ceil(count), most);
    if (up > before * (1 + kNoise) && cost_between(least, std::floor(count)) > up) cost_between(std::ceil(count), most);
  }
  for (double& count : counts_) count = std::max(0.0, std::ceil(count - kNoise));
}

}  // namespace stowage::optimize
