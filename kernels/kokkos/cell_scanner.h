#pragma once

#include <array>

#include "kernels/block_rules.h"
#include "kernels/kokkos/best_nodes.h"
#include "kernels/kokkos/screen.h"

namespace stowage::kernels {

/// One thread's share of the CPU backend. It takes a block of nodes through many classes while the block is in cache.
class alignas(64) CellScanner {
 public:
  explicit CellScanner(const Columns& columns);

  void load_rules() { tables_ = columns_.demand_tables(); }

  /// Fills the lists of one cell for `scans`, which share their cells and are in `out` from `first_scan` on.
  void shortlist(std::span<const Scan> scans, std::uint32_t first_scan, std::uint32_t cell,
                 const ScreenColumns& screened, Shortlists& out);

  void count_shortages(std::span<const Scan> scans, Shortages* out);

 private:
  enum class Use : std::uint8_t { kNone, kNeeded, kScored };

  /// One list in the making. It keeps floats if it has a screen.
  struct Task {
    const Demand* demand = nullptr;
    std::optional<Screen> screen;
    BestNodes<float> screened;
    BestNodes<Merit> unscreened;
    std::uint32_t fitting = 0;
  };

  void scan_block(Task& task, std::size_t first_slot, std::span<const NodeId> nodes);

  void note_uses(std::span<const Scan> scans, Use most);
  /// The columns in use for these nodes, copied on the first call for them.
  ResourceBlock gathered(std::span<const NodeId> nodes);

  alignas(64) std::array<Merit, kBlockNodes> merits_{};
  alignas(64) std::array<float, kBlockNodes> screened_merits_{};
  const Columns& columns_;
  DemandTables tables_;
  std::vector<Task> tasks_;
  std::vector<Use> uses_;  ///< By column.
  ResourceColumns block_;
  const NodeId* block_is_of_ = nullptr;
};

}  // namespace stowage::kernels
