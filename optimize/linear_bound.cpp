#include "optimize/linear_bound.h"

#include <algorithm>
#include <cmath>

#include <ClpSimplex.hpp>

namespace stowage::optimize {
namespace {

std::vector<double> prices_of_limits(const LinearProgram& program) {
  std::vector<double> units(program.limits.size(), 1);
  for (const LinearProgram::Activity& activity : program.activities) {
    for (const auto& [limit, use] : activity.uses) units[limit] = std::max(units[limit], std::abs(use));
  }
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> rows;
  std::vector<double> uses;
  std::vector<double> most;
  std::vector<double> losses;
  for (const LinearProgram::Activity& activity : program.activities) {
    for (const auto& [limit, use] : activity.uses) {
      rows.push_back(static_cast<int>(limit));
      uses.push_back(use / units[limit]);
    }
    starts.push_back(static_cast<CoinBigIndex>(rows.size()));
    most.push_back(activity.most);
    losses.push_back(-activity.gain);
  }
  std::vector<double> prices(units.size());
  if (rows.empty()) return prices;
  std::vector<double> limits = program.limits;
  for (std::size_t limit = 0; limit < limits.size(); ++limit) limits[limit] /= units[limit];

  ClpSimplex solver;
  solver.setLogLevel(0);
  solver.loadProblem(static_cast<int>(losses.size()), static_cast<int>(limits.size()), starts.data(), rows.data(),
                     uses.data(), nullptr, most.data(), losses.data(), nullptr, limits.data());
  solver.dual();
  for (std::size_t limit = 0; limit < prices.size(); ++limit)
    prices[limit] = std::max(0.0, -solver.dualRowSolution()[limit] / units[limit]);
  return prices;
}

}  // namespace

double most_gain(const LinearProgram& program) {
  const std::vector<double> prices = prices_of_limits(program);
  double gain = 0;
  for (std::size_t limit = 0; limit < prices.size(); ++limit) gain += prices[limit] * program.limits[limit];
  for (const LinearProgram::Activity& activity : program.activities) {
    double net = activity.gain;
    for (const auto& [limit, use] : activity.uses) net -= prices[limit] * use;
    gain += std::max(0.0, net) * activity.most;
  }
  return gain;
}

}  // namespace stowage::optimize
