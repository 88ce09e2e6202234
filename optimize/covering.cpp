#include "optimize/covering.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ClpSimplex.hpp>

#include "optimize/knapsack.h"

namespace stowage::optimize {
namespace {

/// A column is one way to fill a bin. The rows are the items, the limits, and one for each bin that is given, each
/// scaled so that its bound is 1.
class ColumnGeneration {
 public:
  ColumnGeneration(const Covering& problem, double most_bins)
      : problem_(problem), most_bins_(most_bins), is_active_(problem.bins.size()), given_rows_(problem.bins.size()) {
    std::size_t rows = problem.items.size() + problem.limits.size();
    for (std::size_t bin = 0; bin < problem.bins.size(); ++bin) {
      unit_ = std::max(unit_, problem.bins[bin].cost);
      if (problem.bins[bin].is_given) given_rows_[bin] = rows++;
    }
    if (unit_ == 0) unit_ = 1;
    solver_.setLogLevel(0);
    solver_.scaling(0);  // With its own scaling, CLP can stop short of columns that would still help.
    solver_.resize(static_cast<int>(rows), 0);
    for (int row = 0; row < static_cast<int>(rows); ++row) {
      const bool is_item = row < std::ssize(problem.items);
      solver_.setRowBounds(row, is_item ? 1 : -COIN_DBL_MAX, is_item ? COIN_DBL_MAX : 1);
    }
    for (std::size_t item = 0; item < problem.items.size(); ++item) add_way_to_leave_out(item);
    cover_.bins.resize(problem.bins.size());
    cover_.worths.resize(problem.bins.size());
  }

  Cover run() && {
    constexpr int kMostRounds = 400;
    constexpr int kRoundsAmongActiveBins = 15;
    constexpr double kCloseEnough = 1e-5;
    for (int round = 0; !problem_.items.empty(); ++round) {
      solver_.primal();
      read_duals();
      const bool is_last = round == kMostRounds;
      if (!is_last && round % kRoundsAmongActiveBins != 0 && add_columns(price_bins(true))) continue;
      const std::vector<Priced> priced = price_bins(false);
      note_bound(priced);
      if (is_last || cover_.bound >= solver_.objectiveValue() * unit_ * (1 - kCloseEnough) || !add_columns(priced))
        break;
    }
    for (std::size_t column = 0; column < bin_of_column_.size(); ++column)
      cover_.bins[bin_of_column_[column]] += solver_.primalColumnSolution()[problem_.items.size() + column];
    return std::move(cover_);
  }

 private:
  struct Priced {
    std::size_t bin = 0;
    double charge = 0;  ///< Its cost, and that of what it uses up.
    std::vector<std::size_t> items;
    KnapsackLoad load;
  };

  /// It costs more than the dearest bins would.
  void add_way_to_leave_out(std::size_t item) {
    const double count = problem_.items[item].count;
    double fewest = count;
    for (const Covering::Bin& bin : problem_.bins) {
      if (bin.most[item] > 0) fewest = std::min(fewest, bin.most[item]);
    }
    const int row = static_cast<int>(item);
    const double one = 1;
    solver_.addColumn(1, &row, &one, 0, COIN_DBL_MAX, 10 * count / fewest);
  }

  void read_duals() {
    duals_.clear();
    for (int row = 0; row < solver_.numberRows(); ++row) {
      const double dual = solver_.dualRowSolution()[row] * unit_;
      duals_.push_back(std::max(0.0, row < std::ssize(problem_.items) ? dual : -dual));
    }
  }

  double share_of_limit(std::size_t limit, double use) const { return use / std::max(1.0, problem_.limits[limit]); }

  Priced price(std::size_t index) const {
    constexpr double kMostWholeItems = 30;  // Beyond that, splitting one gains little.
    const Covering::Bin& bin = problem_.bins[index];
    Priced priced{index, bin.is_given ? duals_[given_rows_[index]] : bin.cost};
    for (const auto& [limit, use] : bin.uses)
      priced.charge += duals_[problem_.items.size() + limit] * share_of_limit(limit, use);
    std::vector<KnapsackItem> items;
    bool are_whole = !bin.is_given;
    for (std::size_t item = 0; item < problem_.items.size(); ++item) {
      if (duals_[item] == 0 || bin.most[item] == 0) continue;
      priced.items.push_back(item);
      items.push_back({duals_[item] / problem_.items[item].count, bin.most[item], problem_.items[item].size});
      are_whole &= !problem_.items[item].is_divisible;
    }
    priced.load = fill_with_fractions(items, bin.room);
    if (are_whole && priced.load.value > priced.charge && std::ssize(items) <= std::lround(kMostWholeItems) &&
        std::accumulate(priced.load.amounts.begin(), priced.load.amounts.end(), 0.0) <= kMostWholeItems)
      priced.load = fill_with_whole_items(items, bin.room);
    return priced;
  }

  std::vector<Priced> price_bins(bool only_active) const {
    std::vector<Priced> priced;
    for (std::size_t bin = 0; bin < problem_.bins.size(); ++bin) {
      if (!only_active || is_active_[bin]) priced.push_back(price(bin));
    }
    return priced;
  }

  /// Returns whether any load is worth more than its bin.
  bool add_columns(const std::vector<Priced>& priced) {
    constexpr std::size_t kMostAtOnce = 50;
    const double tolerance = 1e-6 * unit_;
    std::vector<std::pair<double, std::size_t>> gainful;
    for (std::size_t i = 0; i < priced.size(); ++i) {
      if (priced[i].load.value > priced[i].charge + tolerance)
        gainful.emplace_back(priced[i].charge / priced[i].load.value, i);
    }
    std::ranges::sort(gainful);
    gainful.resize(std::min(gainful.size(), kMostAtOnce));
    for (const auto& each : gainful) add_column(priced[each.second]);
    return !gainful.empty();
  }

  void add_column(const Priced& priced) {
    const Covering::Bin& bin = problem_.bins[priced.bin];
    std::vector<int> rows;
    std::vector<double> values;
    const auto add = [&](std::size_t row, double value) {
      if (value <= 1e-13) return;
      rows.push_back(static_cast<int>(row));
      values.push_back(value);
    };
    for (std::size_t i = 0; i < priced.items.size(); ++i)
      add(priced.items[i], priced.load.amounts[i] / problem_.items[priced.items[i]].count);
    for (const auto& [limit, use] : bin.uses) add(problem_.items.size() + limit, share_of_limit(limit, use));
    if (bin.is_given) add(given_rows_[priced.bin], 1);
    solver_.addColumn(static_cast<int>(rows.size()), rows.data(), values.data(), 0, COIN_DBL_MAX, bin.cost / unit_);
    bin_of_column_.push_back(priced.bin);
    is_active_[priced.bin] = true;
  }

  /// The items' value, less what the given bins hold, must be bought. Some bins may hold more value than they cost.
  /// Either all values are scaled down until none does, or each of `most_bins` is allowed the largest such gain.
  void note_bound(const std::vector<Priced>& priced) {
    const auto limits = duals_.begin() + std::ssize(problem_.items);
    double needed = std::accumulate(duals_.begin(), limits, 0.0) * (1 - 1e-12);
    const double rent = std::accumulate(limits, limits + std::ssize(problem_.limits), 0.0);
    double factor = 1;
    double gain = 0;
    for (const Priced& each : priced) {
      if (problem_.bins[each.bin].is_given) {
        needed -= each.load.most_value;
      } else if (each.load.most_value > each.charge) {
        factor = std::min(factor, each.charge / each.load.most_value);
        gain = std::max(gain, each.load.most_value - each.charge);
      }
    }
    const double bound = std::max(factor * needed, needed - gain * most_bins_) - rent;
    if (bound < cover_.bound) return;
    cover_.bound = bound;
    cover_.needed_worth = needed * factor;
    for (const Priced& each : priced) cover_.worths[each.bin] = each.load.most_value * factor;
  }

  const Covering& problem_;
  double most_bins_;
  double unit_ = 0;  ///< Of the solver's costs.
  ClpSimplex solver_;
  std::vector<bool> is_active_;
  std::vector<std::size_t> given_rows_;  ///< By bin.
  std::vector<std::size_t> bin_of_column_;
  std::vector<double> duals_;  ///< By row. None is negative.
  Cover cover_;
};

}  // namespace

Cover solve(const Covering& problem, double most_bins) { return ColumnGeneration(problem, most_bins).run(); }

}  // namespace stowage::optimize
