// Scores in single precision, which spares the CPU nearly all exact scoring.
//
// A margin wider than the arithmetic's error, added before each rounding down, gives an upper bound on a merit, and
// most nodes are dismissed on that. Subtracted, it gives a lower bound. Where the two agree they are the merit, and the
// few nodes where they differ are scored exactly.
#pragma once

#include <array>
#include <optional>

#include "kernels/backend.h"

namespace stowage::kernels {

/// The nodes that have changed, in order. It forgets them once reading them would cost more than starting afresh.
struct ChangeLog {
  std::vector<NodeId> nodes;
  std::size_t forgotten = 0;

  std::size_t end() const { return forgotten + nodes.size(); }
  void append(std::span<const NodeId> more, std::size_t cluster_size) {
    if (nodes.size() > cluster_size) *this = {.forgotten = end()};
    nodes.insert(nodes.end(), more.begin(), more.end());
  }
};

/// The resources of some cells' nodes in single precision, dense and in the cells' order. Kept between windows.
class ScreenColumns final : public Cells::BackendCopy {
 public:
  ScreenColumns(const Cells& cells, const Columns& columns);

  /// Brings the columns up to date, and adds those that the scans, which are of these cells, read.
  void prepare(std::span<const Scan> scans, const ChangeLog& used, const ChangeLog& resized);

  /// Rounded down; -1 if overdrawn, and -2 if vacant.
  const float* free(std::uint32_t column) const { return free_[column].data(); }
  /// 100 over the capacity, or NaN where there is none.
  const float* percent_per_unit(std::uint32_t column) const { return percent_per_unit_[column].data(); }

 private:
  using Dense = std::vector<std::vector<float>>;  ///< By column, and empty for one that no scan has read.

  template <class ValueAt>
  void catch_up(Dense& dense, const ChangeLog& changes, std::size_t& read, ValueAt value_at);
  void add(Range rows, bool scored);

  const Cells& cells_;
  const Columns& columns_;
  Dense free_;
  Dense percent_per_unit_;
  std::vector<std::uint32_t> slot_of_;  ///< By node, made when the first change is read.
  std::size_t used_read_ = 0;
  std::size_t resized_read_ = 0;
};

/// One class's scores over one set of `ScreenColumns`.
class Screen {
 public:
  static constexpr std::size_t kMostNeeds = 6;
  static constexpr std::size_t kMostFitRows = 4;

  struct Need {
    const float* free = nullptr;
    float amount = 0;
  };
  struct Share {
    const float* free = nullptr;
    const float* percent_per_unit = nullptr;
    float amount = 0;
    float weight = 0;
  };
  struct Tally {
    std::uint32_t fitting = 0;
    std::uint32_t above_bar = 0;
  };

  static bool supports(const Demand& demand);

  Screen(const Columns& exact, const Demand& demand, const ScreenColumns& columns);

  /// Scores `nodes`, at most `kBlockNodes`, which lie from `first_slot` on. A merit above `bar` is exact, and the
  /// others are at most `bar`. Returns nothing if single precision leaves too much in doubt.
  std::optional<Tally> score(std::size_t first_slot, std::span<const NodeId> nodes, float bar, float* merits) const;

 private:
  /// An upper bound for a positive margin and a lower one for a negative.
  Tally bound(float margin, std::size_t first_slot, std::size_t count, float bar, float* bounds) const;
  template <std::size_t kNeeds, std::size_t kFitRows>
  Tally bound_with(float margin, std::size_t first_slot, std::size_t count, float bar, float* bounds) const;

  const Columns* exact_;
  const Demand* demand_;
  std::array<Need, kMostNeeds> needs_;
  std::array<Share, kMostFitRows> fit_;
  std::array<Share, 2> balance_;
  unsigned rounded_needs_ = 0;  ///< A bit for each amount that a float does not hold.
};

}  // namespace stowage::kernels
