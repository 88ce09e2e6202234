#include "optimize/knapsack.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace stowage::optimize {
namespace {

/// The simplex method with bounded variables, for a handful of rows. CLP takes longer to start than this to finish.
/// A variable is the share taken of an item's copies, and a row is in shares of the room.
class KnapsackTableau {
 public:
  KnapsackTableau(std::span<const KnapsackItem> items, std::span<const double> room)
      : items_(items), room_(room), cells_((room.size() + 1) * width_), shares_(width_), basis_(room.size()) {
    for (const KnapsackItem& item : items) unit_ = std::max(unit_, item.value * item.most);
    for (std::size_t j = 0; j < items.size(); ++j) {
      for (std::size_t d = 0; d < room.size(); ++d) row(d)[j] = items[j].size[d] * items[j].most / scale(d);
      gains()[j] = items[j].value * items[j].most / unit_;
    }
    for (std::size_t d = 0; d < room.size(); ++d) {
      row(d)[basis_[d] = items.size() + d] = 1;
      shares_[basis_[d]] = room[d] / scale(d);
    }
  }

  KnapsackLoad solve() && {
    for (std::size_t steps = 10 * width_; steps > 0 && improve();) --steps;
    KnapsackLoad load;
    const auto price_of = [&](std::span<const double> amounts) {
      double price = 0;
      for (std::size_t d = 0; d < amounts.size(); ++d)
        price += std::max(0.0, -gains()[items_.size() + d]) * unit_ * amounts[d] / scale(d);
      return price;
    };
    load.most_value = price_of(room_);
    for (std::size_t j = 0; j < items_.size(); ++j) {
      load.value += items_[j].value * load.amounts.emplace_back(std::clamp(shares_[j], 0.0, 1.0) * items_[j].most);
      load.most_value += items_[j].most * std::max(0.0, items_[j].value - price_of(items_[j].size));
    }
    return load;
  }

 private:
  static constexpr double kTiny = 1e-11;

  double scale(std::size_t d) const { return std::max(1.0, room_[d]); }
  double* row(std::size_t d) { return cells_.data() + d * width_; }
  double* gains() { return row(room_.size()); }
  double direction_of(std::size_t j) const { return j < items_.size() && shares_[j] > 0.5 ? -1 : 1; }

  bool improve() {
    std::size_t entering = 0;
    double best = 0;
    for (std::size_t j = 0; j < width_; ++j) {
      if (const double gain = direction_of(j) * gains()[j]; gain > best) std::tie(best, entering) = std::pair(gain, j);
    }
    if (best < kTiny) return false;
    const double direction = direction_of(entering);
    double step = entering < items_.size() ? 1 : INFINITY;
    std::size_t leaving = room_.size();
    for (std::size_t d = 0; d < room_.size(); ++d) {
      const double fall = direction * row(d)[entering];
      if (fall < kTiny && (fall > -kTiny || basis_[d] >= items_.size())) continue;
      const double most = std::max(0.0, (shares_[basis_[d]] - (fall > 0 ? 0 : 1)) / fall);
      if (most < step) std::tie(step, leaving) = std::pair(most, d);
    }
    if (std::isinf(step)) return false;
    shares_[entering] += direction * step;
    for (std::size_t d = 0; d < room_.size(); ++d) shares_[basis_[d]] -= direction * step * row(d)[entering];
    if (leaving < room_.size()) pivot(leaving, entering);
    return true;
  }

  void pivot(std::size_t leaving, std::size_t entering) {
    double* const source = row(leaving);
    const double divisor = source[entering];
    for (std::size_t j = 0; j < width_; ++j) source[j] /= divisor;
    for (std::size_t d = 0; d <= room_.size(); ++d) {
      double* const target = row(d);
      const double factor = d == leaving ? 0 : target[entering];
      for (std::size_t j = 0; j < width_; ++j) target[j] -= factor * source[j];
    }
    basis_[leaving] = entering;
  }

  std::span<const KnapsackItem> items_;
  std::span<const double> room_;
  std::size_t width_ = items_.size() + room_.size();
  double unit_ = 1e-300;
  std::vector<double> cells_;
  std::vector<double> shares_;
  std::vector<std::size_t> basis_;
};

/// A part of the search: so many of each item are in, and `items` says how many more may be.
struct KnapsackBranch {
  std::vector<KnapsackItem> items;
  std::vector<double> room;
  std::vector<double> taken;
  double value = 0;

  void take(std::size_t item, double copies) {
    taken[item] += copies;
    items[item].most -= copies;
    value += copies * items[item].value;
    for (std::size_t d = 0; d < room.size(); ++d) room[d] -= copies * items[item].size[d];
    for (KnapsackItem& each : items) {
      for (std::size_t d = 0; d < room.size(); ++d) {
        if (each.size[d] > 0) each.most = std::min(each.most, std::floor(room[d] / each.size[d] + 1e-9));
      }
    }
  }
};

}  // namespace

KnapsackLoad fill_with_fractions(std::span<const KnapsackItem> items, std::span<const double> room) {
  return KnapsackTableau(items, room).solve();
}

KnapsackLoad fill_with_whole_items(std::span<const KnapsackItem> items, std::span<const double> room) {
  constexpr int kMostBranches = 100;
  KnapsackLoad best{std::vector<double>(items.size())};
  std::vector<KnapsackBranch> open = {{{items.begin(), items.end()}, {room.begin(), room.end()}, best.amounts}};
  if (!items.empty()) open.front().take(0, 0);  // Holds each item to the copies that fit.
  for (int branches = 0; !open.empty(); ++branches) {
    if (branches == kMostBranches) return fill_with_fractions(items, room);
    KnapsackBranch branch = std::move(open.back());
    open.pop_back();
    const KnapsackLoad load = fill_with_fractions(branch.items, branch.room);
    const auto split = std::ranges::find_if(load.amounts, [](double x) { return std::abs(x - std::round(x)) > 1e-7; });
    if (split == load.amounts.end() && branch.value + load.value > best.value) {
      best.value = branch.value + load.value;
      for (std::size_t j = 0; j < items.size(); ++j) best.amounts[j] = branch.taken[j] + std::round(load.amounts[j]);
    }
    if (split == load.amounts.end() || branch.value + load.most_value <= best.value) {
      best.most_value = std::max(best.most_value, branch.value + load.most_value);
      continue;
    }
    const std::size_t item = split - load.amounts.begin();
    open.emplace_back(branch).items[item].most = std::floor(*split);
    branch.take(item, std::ceil(*split));
    open.push_back(std::move(branch));
  }
  return best;
}

}  // namespace stowage::optimize
