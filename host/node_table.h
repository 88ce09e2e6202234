#pragma once

#include <array>
#include <deque>
#include <optional>

#include "host/label_column.h"
#include "kernels/kokkos/runtime.h"
#include "kernels/phase_clock.h"
#include "model/node.h"

namespace stowage::host {

/// Numbers the nodes in tie-break order, and packs a label into a column when a rule first asks for it.
class NodeTable {
 public:
  /// The arguments must outlive the table.
  NodeTable(const std::vector<Node>& nodes, std::optional<std::uint64_t> seed, const Tuning& tuning,
            kernels::PhaseClock& clock);

  std::size_t size() const { return nodes_.size(); }
  NodeIndex index_of(NodeId node) const { return order_[node]; }
  NodeId id_of(NodeIndex index) const { return ids_[index]; }

  /// Calls `visit(id, node)` in the order that the nodes lie in memory.
  template <class Visit>
  void for_each(Visit visit) const {
    for (NodeIndex index = 0; index < nodes_.size(); ++index) visit(ids_[index], nodes_[index]);
  }

  /// The same on several threads, for visits that write only to their own node's rows.
  template <class Visit>
  void for_each_in_parallel(Visit visit) const {
    constexpr std::size_t kPart = 1 << 14;
    kernels::parallel_for("stowage::pack_nodes", kernels::team_size(), (size() + kPart - 1) / kPart,
                          [&](std::size_t part, int) {
                            for (std::size_t i = part * kPart; i < std::min(size(), (part + 1) * kPart); ++i)
                              visit(ids_[i], nodes_[i]);
                          });
  }

  /// The column in which each node's value is its name, and is numbered like the node.
  const LabelColumn& names();

  const LabelColumn& column(std::string_view key);

  /// The same, with the value "" on the nodes that lack the label.
  const LabelColumn& column_without_gaps(std::string_view key);

  kernels::PhaseClock::Scope time_packing() const { return {clock_, kernels::Phase::kPacking, "stowage::pack"}; }

 private:
  const LabelColumn& pack(std::string_view key, bool fill_gaps);

  const std::vector<Node>& nodes_;
  const Tuning& tuning_;
  kernels::PhaseClock& clock_;
  std::vector<NodeIndex> order_;
  std::vector<NodeId> ids_;
  std::optional<LabelColumn> names_;
  std::deque<LabelColumn> storage_;
  std::array<absl::flat_hash_map<std::string, const LabelColumn*>, 2> columns_;  ///< With gaps, and without.
};

}  // namespace stowage::host
