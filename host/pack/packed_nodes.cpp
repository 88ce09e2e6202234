#include "host/pack/packed_nodes.h"

#include <algorithm>

namespace stowage::host {

PackedNodes::PackedNodes(const std::vector<Node>& nodes, const BoundPods& bound_pods, std::optional<std::uint64_t> seed,
                         std::size_t spare_rows, const Tuning& tuning, kernels::PhaseClock& clock)
    : nodes_(nodes),
      columns_{.nodes = nodes.size() + spare_rows},
      table_(nodes, seed, spare_rows, tuning, clock),
      resources_(table_, bound_pods, columns_.resources),
      images_(table_),
      changes_(columns_.nodes) {
  const auto scope = table_.time_packing();
  columns_.taint_sets.resize(columns_.nodes);
  // Numbering the sets takes one thread, but few nodes have any.
  std::vector<std::uint8_t> has_set(nodes.size());
  run_on_team(nodes.size(), 1 << 14, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) has_set[i] = !nodes[i].taints.empty() || nodes[i].unschedulable ? 1 : 0;
  });
  for (NodeIndex index{}; index < nodes.size(); ++index) {
    if (has_set[index] != 0) columns_.taint_sets[table_.id_of(index)] = taint_set_of(nodes[index]);
  }
  sorted_taint_sets_ = taint_sets_.size();
}

std::uint32_t PackedNodes::taint_set_of(const Node& node) {
  if (node.taints.empty() && !node.unschedulable) return 0;
  const TaintSet& last = taint_sets_.back();
  if (last.first == node.taints && last.second == node.unschedulable) return taint_sets_.size() - 1;
  const auto [entry, is_new] = taint_set_numbers_.try_emplace({node.taints, node.unschedulable}, taint_sets_.size());
  if (is_new) taint_sets_.push_back(entry->first);
  return entry->second;
}

std::uint32_t PackedNodes::kernel_column(const LabelColumn& column) {
  const auto [entry, is_new] = kernel_columns_.try_emplace(&column, kernel_columns_.size());
  if (is_new) columns_.labels.insert(columns_.labels.end(), column.by_node().begin(), column.by_node().end());
  return entry->second;
}

std::uint32_t PackedNodes::number_of(StaticIdentity identity) {
  return identities_.try_emplace(std::move(identity), identities_.size()).first->second;
}

bool PackedNodes::node_added() { return add_row(static_cast<NodeIndex>(nodes_.size() - 1), nodes_.back()); }

bool PackedNodes::node_replaced(NodeIndex index, Node before) {
  if (!table_.may_change()) return false;
  const Node& node = nodes_[index];
  const NodeId id = table_.id_of(index);
  const bool has_other_taints = node.taints != before.taints || node.unschedulable != before.unschedulable;
  // A late row is in no cell, so nothing that is kept rests on its taints.
  if ((has_other_taints && id < table_.sorted_rows()) || !table_.packed_labels_agree(node, before)) {
    vacate_row(index, std::move(before));
    return add_row(index, node);
  }
  if (has_other_taints) columns_.taint_sets[id] = taint_set_of(node);
  images_.change(id, before.images, node.images);
  if (node.allocatable != before.allocatable) mark(id, Change::kCapacity);
  return true;
}

bool PackedNodes::node_removed(NodeIndex index, Node before) {
  vacate_row(index, std::move(before));
  table_.close_gap(index);
  return table_.vacated().size() <= table_.capacity() - table_.sorted_rows();
}

bool PackedNodes::add_row(NodeIndex index, const Node& node) {
  if (!table_.can_add(node)) return false;
  const NodeId id = table_.add(index);
  columns_.taint_sets[id] = taint_set_of(node);
  for (const auto& [column, number] : kernel_columns_) columns_.labels[number * columns_.nodes + id] = (*column)[id];
  images_.change(id, {}, node.images);
  mark(id, Change::kCapacity);
  return true;
}

void PackedNodes::vacate_row(NodeIndex index, Node before) {
  const NodeId id = table_.id_of(index);
  images_.change(id, before.images, {});
  table_.vacate(index, std::move(before));
  mark(id, Change::kCapacity);
}

void PackedNodes::mark(NodeId node, Change change) {
  if (changes_[node] == Change::kNone) changed_.push_back(node);
  changes_[node] = std::max(changes_[node], change);
}

bool PackedNodes::settle(kernels::Backend* backend) {
  std::vector<NodeId> used;
  std::vector<NodeId> resized;
  for (const NodeId node : std::exchange(changed_, {})) {
    (std::exchange(changes_[node], Change::kNone) == Change::kUse ? used : resized).push_back(node);
    if (!resources_.is_stale()) resources_.repack(node);
  }
  if (resources_.is_stale()) {
    resources_.pack();
    return false;
  }
  if (backend != nullptr && !used.empty()) backend->refresh(used);
  if (backend != nullptr && !resized.empty()) backend->refresh_capacity(resized);
  return true;
}

bool PackedNodes::is_cluttered() const {
  constexpr std::size_t kMostColumns = 64;
  constexpr std::size_t kMostIdentities = 1 << 14;
  return resources_.column_count() > kMostColumns || table_.column_count() > kMostColumns ||
         identities_.size() > kMostIdentities;
}

}  // namespace stowage::host
