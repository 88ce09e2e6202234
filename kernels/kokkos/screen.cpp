#include "kernels/kokkos/screen.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "kernels/block_rules.h"
#include "kernels/simd.h"

namespace stowage::kernels {
namespace {

constexpr int kFloatBits = std::numeric_limits<float>::digits;
constexpr std::uint32_t kNoSlot = UINT32_MAX;

/// A percentage is off by less than 0.00005: seven roundings, each of at most 2^-24 of the capacity, or two for a
/// rounding down. A wider margin would be safe too, but would leave more nodes in doubt.
constexpr float kMargin = 0.0001F;

/// With more nodes in doubt than this, scoring the whole block exactly is quicker.
constexpr std::uint32_t kMostInDoubt = 24;

/// For an amount that is not negative.
std::int64_t cut_to_float(std::int64_t amount) {
  const int dropped = std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(amount))) - kFloatBits);
  return amount >> dropped << dropped;
}

float rounded_down(std::int64_t amount) {
  if (amount < 0) return amount == kVacant ? -2 : -1;
  return static_cast<float>(cut_to_float(amount));
}

float to_percent_per_unit(double reciprocal) {
  return reciprocal > 0 ? static_cast<float>(100 * reciprocal) : std::numeric_limits<float>::quiet_NaN();
}

STOWAGE_PORTABLE float percent_left(const Screen::Share& share, std::size_t slot) {
  const float left = share.free[slot] - share.amount;
  return (left > 0 ? left : 0) * share.percent_per_unit[slot];
}

}  // namespace

ScreenColumns::ScreenColumns(const Cells& cells, const Columns& columns)
    : cells_(cells),
      columns_(columns),
      free_(columns.resources.columns),
      percent_per_unit_(columns.resources.columns) {}

template <class ValueAt>
void ScreenColumns::catch_up(Dense& dense, const ChangeLog& changes, std::size_t& read, ValueAt value_at) {
  const std::size_t unread = changes.end() - std::exchange(read, changes.end());
  for (std::size_t column = 0; column < dense.size() && unread > 0; ++column) {
    if (unread > std::min(changes.nodes.size(), cells_.nodes.size())) dense[column].clear();
    if (dense[column].empty()) continue;
    if (slot_of_.empty()) {
      slot_of_.assign(columns_.nodes, kNoSlot);
      for (std::uint32_t slot = 0; slot < cells_.nodes.size(); ++slot) slot_of_[cells_.nodes[slot]] = slot;
    }
    for (const NodeId node : std::span(changes.nodes).last(unread)) {
      if (slot_of_[node] != kNoSlot)
        dense[column][slot_of_[node]] = value_at(column * columns_.resources.stride + node);
    }
  }
}

void ScreenColumns::prepare(std::span<const Scan> scans, const ChangeLog& used, const ChangeLog& resized) {
  const ResourceColumns& all = columns_.resources;
  catch_up(free_, used, used_read_, [&](std::size_t i) { return rounded_down(all.free[i]); });
  catch_up(percent_per_unit_, resized, resized_read_,
           [&](std::size_t i) { return to_percent_per_unit(all.reciprocal[i]); });
  for (const Scan& scan : scans) {
    if (!Screen::supports(scan.demand)) continue;
    add(scan.demand.needs, false);
    add(scan.demand.fit, true);
    add(scan.demand.balance, true);
  }
}

void ScreenColumns::add(Range rows, bool scored) {
  const ResourceColumns& all = columns_.resources;
  const auto fill = [&](std::vector<float>& dense, std::uint32_t column, auto value_at) {
    if (!dense.empty()) return;
    dense.resize(cells_.nodes.size());
    std::ranges::transform(cells_.nodes, dense.begin(),
                           [&](NodeId node) { return value_at(column * all.stride + node); });
  };
  for (const Row& row : std::span(columns_.rows).subspan(rows.first, rows.size)) {
    fill(free_[row.column], row.column, [&](std::size_t i) { return rounded_down(all.free[i]); });
    if (!scored) continue;
    fill(percent_per_unit_[row.column], row.column,
         [&](std::size_t i) { return to_percent_per_unit(all.reciprocal[i]); });
  }
}

bool Screen::supports(const Demand& demand) {
  return demand.strategy != Strategy::kCurve && demand.needs.size <= kMostNeeds && demand.fit.size > 0 &&
         demand.fit.size <= kMostFitRows && demand.balance.size <= 2 && demand.highest_merit() < 1 << (kFloatBits - 2);
}

Screen::Screen(const Columns& exact, const Demand& demand, const ScreenColumns& columns)
    : exact_(&exact), demand_(&demand) {
  // Unused places repeat the last row, which changes nothing.
  const auto row_at = [&](Range rows, std::uint32_t i) { return exact.rows[rows.first + std::min(i, rows.size - 1)]; };
  const auto share_of = [&](const Row& row, float weight) {
    return Share{columns.free(row.column), columns.percent_per_unit(row.column), static_cast<float>(row.amount),
                 weight};
  };
  for (std::uint32_t i = 0; i < kMostNeeds; ++i) {
    const Row need = row_at(demand.needs, i);
    needs_.at(i) = {columns.free(need.column), rounded_down(need.amount)};
    if (i < demand.needs.size && need.amount > 0 && cut_to_float(need.amount) != need.amount) rounded_needs_ |= 1U << i;
  }
  float weights = 0;
  for (std::uint32_t i = 0; i < demand.fit.size; ++i) weights += static_cast<float>(row_at(demand.fit, i).weight);
  for (std::uint32_t i = 0; i < kMostFitRows; ++i) {
    const Row row = row_at(demand.fit, i);
    fit_.at(i) = share_of(row, i < demand.fit.size ? static_cast<float>(row.weight) / weights : 0);
  }
  for (std::uint32_t i = 0; i < 2; ++i) {
    balance_.at(i) = demand.balance.size > 0 ? share_of(row_at(demand.balance, i), 1) : fit_[0];
  }
}

template <std::size_t kNeeds, std::size_t kFitRows>
STOWAGE_PORTABLE Screen::Tally Screen::bound_with(float margin, std::size_t first_slot, std::size_t count, float bar,
                                                  float* bounds) const {
  const auto needs = needs_;
  const auto fit = fit_;
  const auto balance = balance_;
  const bool most = demand_->strategy == Strategy::kMostAllocated;
  const float slope = most ? -1 : 1;
  const float offset = (most ? 100.0F : 0.0F) + margin;
  const auto fit_weight = static_cast<float>(demand_->fit_weight);
  const auto balance_weight = static_cast<float>(demand_->balance_weight);
  const float if_unknown = margin > 0 ? 1 + 100 * (fit_weight + balance_weight) : 0;

  std::uint32_t tallies = 0;
#pragma GCC ivdep
  for (std::size_t slot = first_slot; slot < first_slot + count; ++slot) {
    float mean = kMargin;  // Of whole numbers, so it is whole itself or at least 1/400 from the next.
    for (std::size_t i = 0; i < kFitRows; ++i) {
      mean = std::fma(std::floor(std::fma(percent_left(fit[i], slot), slope, offset)), fit[i].weight, mean);
    }
    const float skew = std::fabs(percent_left(balance[0], slot) - percent_left(balance[1], slot));
    const float balanced = std::floor(std::fma(skew, -0.5F, 100 + margin));
    float bound = std::fma(std::floor(mean), fit_weight, std::fma(balanced, balance_weight, 1.0F));
    bound = std::isnan(bound) ? if_unknown : bound;  // A node that lacks a scored resource has given NaN.
    unsigned fits = 1;
    for (std::size_t i = 0; i < kNeeds; ++i) fits &= static_cast<unsigned>(needs[i].free[slot] >= needs[i].amount);
    bound = fits != 0 ? bound : 0;
    bounds[slot - first_slot] = bound;
    tallies += fits + (bound > bar ? 1U << 16 : 0);
  }
  return {tallies & 0xffff, tallies >> 16};
}

STOWAGE_VECTORISED Screen::Tally Screen::bound(float margin, std::size_t first_slot, std::size_t count, float bar,
                                               float* bounds) const {
  if (demand_->fit.size > 2) return bound_with<kMostNeeds, kMostFitRows>(margin, first_slot, count, bar, bounds);
  if (demand_->needs.size > 3) return bound_with<kMostNeeds, 2>(margin, first_slot, count, bar, bounds);
  return bound_with<3, 2>(margin, first_slot, count, bar, bounds);
}

STOWAGE_VECTORISED std::optional<Screen::Tally> Screen::score(std::size_t first_slot, std::span<const NodeId> nodes,
                                                              float bar, float* merits) const {
  const std::size_t count = nodes.size();
  // Both sides are rounded down, so a comparison can be wrong only if they come out equal and the need was rounded.
  for (unsigned rest = rounded_needs_; rest != 0; rest &= rest - 1) {
    const Need need = needs_[std::countr_zero(rest)];
    std::uint32_t ties = 0;
    for (std::size_t i = 0; i < count; ++i) ties += need.free[first_slot + i] == need.amount ? 1 : 0;
    if (ties > 0) return std::nullopt;
  }

  const bool has_images = demand_->images.size > 0;
  const Tally tally = bound(kMargin, first_slot, count, has_images ? 0 : bar, merits);
  if (tally.above_bar == 0) return tally;

  alignas(64) std::array<float, kBlockNodes> doubt;
  bound(-kMargin, first_slot, count, bar, doubt.data());
  for (std::size_t i = 0; i < count; ++i) doubt[i] = merits[i] - doubt[i];
  if (has_images) add_image_scores(exact_->demand_tables(), *demand_, nodes, merits);
  std::uint32_t in_doubt = 0;
  for (std::size_t i = 0; i < count; ++i)
    in_doubt += static_cast<unsigned>(doubt[i] > 0) & static_cast<unsigned>(merits[i] > bar);
  if (in_doubt > kMostInDoubt) return std::nullopt;
  for (std::size_t i = 0; in_doubt > 0; ++i) {
    if (doubt[i] <= 0 || merits[i] <= bar) continue;
    merits[i] =
        static_cast<float>(exact_->demand_tables().merit(*demand_, exact_->resources.block(), nodes[i], nodes[i]));
    --in_doubt;
  }
  return tally;
}

}  // namespace stowage::kernels
