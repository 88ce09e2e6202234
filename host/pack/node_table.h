#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>

#include "host/pack/label_column.h"
#include "host/pack/team.h"
#include "kernels/phase_clock.h"
#include "model/node.h"
#include "model/topology.h"

namespace stowage::host {

/// Gives each node a row, and packs a label into a column when a rule first asks for it.
///
/// The nodes that it starts with get the *sorted* rows, in tie-break order. A row's packed labels never change, so
/// whatever is derived from them stays true. A node that leaves *vacates* its row, one that comes takes a *late* row,
/// and one whose packed labels change does both. The host deals with the few late rows one by one.
class NodeTable {
 public:
  /// The arguments must outlive the table. `nodes` may change only if there are spare rows.
  NodeTable(const std::vector<Node>& nodes, std::optional<std::uint64_t> seed, std::size_t spare_rows,
            const Tuning& tuning, kernels::PhaseClock& clock);

  std::size_t node_count() const { return nodes_.size(); }
  NodeId sorted_rows() const { return sorted_rows_; }
  NodeId rows() const { return static_cast<NodeId>(order_.size()); }
  std::size_t capacity() const { return capacity_; }
  bool may_change() const { return capacity_ > sorted_rows_; }

  NodeIndex index_of(NodeId node) const { return order_[node]; }
  NodeId id_of(NodeIndex index) const { return ids_[index]; }
  bool is_vacant(NodeId node) const { return order_[node] >= kDeparted; }
  std::span<const NodeId> vacated() const { return vacated_; }
  /// In no particular order.
  const std::vector<NodeId>& occupied_rows() const { return ids_; }
  /// For a vacant row, the node as it was.
  const Node& operator[](NodeId node) const {
    return is_vacant(node) ? departed_[order_[node] - kDeparted] : nodes_[order_[node]];
  }

  bool wins_tie(NodeId a, NodeId b) const { return std::max(a, b) < sorted_rows_ ? a < b : wins_tie_by_name(a, b); }

  bool is_lower_by_name(NodeId a, NodeId b) const { return seed_ ? (*this)[a].name < (*this)[b].name : wins_tie(a, b); }

  /// Calls `visit(id, node)` for each node, in the order that they lie in memory.
  template <class Visit>
  void for_each(Visit visit) const {
    for (NodeIndex index{}; index < nodes_.size(); ++index) visit(ids_[index], nodes_[index]);
  }

  /// The same on several threads, in the order of the rows, for visits that write only to their own node's.
  template <class Visit>
  void for_each_in_parallel(Visit visit) const {
    constexpr std::size_t kLead = 16;
    run_on_team(rows(), kNodesPerPart, [&](std::size_t first, std::size_t end) {
      for (auto id = static_cast<NodeId>(first); id < end; ++id) {
        if (const auto ahead = static_cast<NodeId>(id + kLead); ahead < end && !is_vacant(ahead)) {
          const Node& next = nodes_[order_[ahead]];
          __builtin_prefetch(&next.name);
          __builtin_prefetch(&next.allocatable.memory);
          __builtin_prefetch(&next.taints);
          __builtin_prefetch(&next.unschedulable);
        }
        if (!is_vacant(id)) visit(id, nodes_[order_[id]]);
      }
    });
  }

  /// Starts to fetch the node's index.
  void expect(NodeId node) const { __builtin_prefetch(&order_[node]); }

  /// The column in which each node's value is its name.
  const LabelColumn& names();
  const LabelColumn& column(std::string_view key);
  /// The same, with the value "" on the nodes that lack the label.
  const LabelColumn& column_without_gaps(std::string_view key);
  /// The column in which each node's value is the name of its domain.
  const LabelColumn& column(const TopologyLevel& level);
  std::size_t column_count() const { return columns_[0].size(); }

  /// Rises when a node comes that lacks a packed label which all others had.
  std::size_t gaps_opened() const { return gaps_opened_; }

  /// `kNoNode` if there is none.
  NodeId find(std::string_view name);

  bool packed_labels_agree(const Node& a, const Node& b) const;
  /// Whether `node` could have a late row.
  bool can_add(const Node& node) const;
  /// Gives a late row to the node at `index`, which is new or has just vacated its row.
  NodeId add(NodeIndex index);
  void vacate(NodeIndex index, Node as_it_was);
  /// The last node has taken the place of the one at `index`, which has vacated its row.
  void close_gap(NodeIndex index);
  /// Two nodes have changed places.
  void swap(NodeIndex a, NodeIndex b) {
    std::swap(ids_[a], ids_[b]);
    std::swap(order_[ids_[a]], order_[ids_[b]]);
  }

  kernels::PhaseClock::Scope time_packing() const { return {clock_, kernels::Phase::kPacking, "stowage::pack"}; }

 private:
  static constexpr std::uint32_t kDeparted = 1U << 31;
  static constexpr std::size_t kNodesPerPart = 1024;

  /// A column, and the label that it holds. Names and the levels of a topology have no key.
  struct Packed {
    std::optional<std::string> key;
    bool fills_gaps = false;
    LabelColumn column;
    TopologyLevel level;
  };

  bool wins_tie_by_name(NodeId a, NodeId b) const;
  const LabelColumn& pack(std::string_view key, bool fill_gaps);
  bool repeats_names(std::string_view key) const;
  /// The nodes in the order that they lie in memory, and then those that have left.
  const Node& at_place(std::size_t place) const {
    return place < nodes_.size() ? nodes_[place] : departed_[place - nodes_.size()];
  }
  NodeId row_at_place(std::size_t place) const {
    return place < nodes_.size() ? ids_[place] : vacated_[place - nodes_.size()];
  }
  const LabelColumn& store(Packed packed);
  void add_row(Packed& packed, NodeId node);
  std::string_view keep(std::string_view text) { return may_change() ? copy(text) : text; }
  std::string_view copy(std::string_view text);

  const std::vector<Node>& nodes_;
  std::optional<std::uint64_t> seed_;
  const Tuning& tuning_;
  kernels::PhaseClock& clock_;
  NodeId sorted_rows_;
  std::size_t capacity_;
  kernels::HostArray<NodeIndex> order_;  ///< By row: a node's index, or `kDeparted` plus a place in `departed_`.
  std::vector<NodeId> ids_;
  std::vector<NodeId> vacated_;
  std::deque<Node> departed_;
  std::pmr::monotonic_buffer_resource texts_;
  std::deque<Packed> storage_;
  std::size_t gaps_opened_ = 0;
  const LabelColumn* names_ = nullptr;
  std::array<absl::flat_hash_map<std::string, const LabelColumn*>, 2> columns_;            ///< With gaps, and without.
  std::map<std::pair<std::vector<std::string>, std::size_t>, const LabelColumn*> levels_;  ///< By labels and depth.
};

}  // namespace stowage::host
