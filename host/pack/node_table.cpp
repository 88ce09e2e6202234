#include "host/pack/node_table.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "model/assertion.h"
#include "model/tie_break.h"

namespace stowage::host {

NodeTable::NodeTable(const std::vector<Node>& nodes, std::optional<std::uint64_t> seed, std::size_t spare_rows,
                     const Tuning& tuning, kernels::PhaseClock& clock)
    : nodes_(nodes),
      seed_(seed),
      tuning_(tuning),
      clock_(clock),
      sorted_rows_(static_cast<NodeId>(nodes.size())),
      capacity_(nodes.size() + spare_rows),
      ids_(nodes.size()) {
  const auto scope = time_packing();
  const std::vector<NodeIndex> order = tie_break_order(nodes, seed, run_on_team);
  order_.assign(order.begin(), order.end());
  for (NodeId id{}; id < order_.size(); ++id) ids_[order_[id]] = id;
}

bool NodeTable::wins_tie_by_name(NodeId a, NodeId b) const {
  return stowage::wins_tie((*this)[a].name, (*this)[b].name, seed_);
}

const LabelColumn& NodeTable::names() {
  if (names_ != nullptr) return *names_;
  const auto scope = time_packing();
  kernels::HostArray<ValueId> by_node(capacity_, kNoValue);
  std::iota(by_node.begin(), by_node.begin() + sorted_rows_, 0);
  std::vector<std::string_view> texts(sorted_rows_);
  if (may_change()) {
    for (NodeId id{}; id < sorted_rows_; ++id) texts[id] = keep((*this)[id].name);
  } else {
    for_each_in_parallel([&](NodeId id, const Node& node) { texts[id] = node.name; });
  }
  return *(names_ = &store({.column = {std::move(by_node), sorted_rows_, std::move(texts), tuning_}}));
}

const LabelColumn& NodeTable::column(std::string_view key) { return pack(key, false); }

const LabelColumn& NodeTable::column_without_gaps(std::string_view key) {
  const LabelColumn& plain = column(key);
  return plain.covers_every_node() ? plain : pack(key, true);
}

const LabelColumn& NodeTable::column(const TopologyLevel& level) {
  const auto [entry, is_new] =
      levels_.try_emplace({std::vector<std::string>(level.labels.begin(), level.labels.end()), level.depth});
  if (!is_new) return *entry->second;
  // A node keeps its row only while its packed labels stay the same.
  for (const std::string& label : level.labels.first(may_change() ? level.labels.size() : 0)) column(label);

  const auto scope = time_packing();
  kernels::HostArray<ValueId> by_node(capacity_, kNoValue);
  std::vector<std::string_view> texts;
  absl::flat_hash_map<std::string, ValueId> ids;
  for (NodeId node{}; node < sorted_rows_; ++node) {
    const std::optional<std::string> domain = level.domain_of((*this)[node].labels);
    if (!domain) continue;
    by_node[node] = ids.try_emplace(*domain, texts.size()).first->second;
    if (by_node[node] == texts.size()) texts.push_back(copy(*domain));
  }
  return *(entry->second = &store({.column = {std::move(by_node), sorted_rows_, std::move(texts), tuning_},
                                   .level = {entry->first.first, level.depth}}));
}

NodeId NodeTable::find(std::string_view name) {
  const ValueId value = names().find(name);
  return value == kNoValue || names_->nodes_in(value).empty() ? kNoNode : names_->nodes_in(value).front();
}

const LabelColumn& NodeTable::pack(std::string_view key, bool fill_gaps) {
  const LabelColumn*& packed = columns_.at(fill_gaps ? 1 : 0)[absl::string_view(key.data(), key.size())];
  if (packed != nullptr) return *packed;
  const auto scope = time_packing();

  if (repeats_names(key)) return *(packed = &names());  // As the hostname label nearly always does.

  // Each part numbers the values that it meets, and then the parts' numbers are joined.
  constexpr std::size_t kPart = 16 * kNodesPerPart;
  std::vector<ValueId> in_part(nodes_.size() + vacated_.size(), kNoValue);
  std::vector<std::vector<std::string_view>> part_texts(in_part.size() / kPart + 1);
  run_on_team(in_part.size(), kPart, [&](std::size_t first, std::size_t end) {
    std::vector<std::string_view>& texts = part_texts[first / kPart];
    absl::flat_hash_map<absl::string_view, ValueId> ids;
    for (std::size_t place = first; place < end; ++place) {
      const std::string* value = at_place(place).labels.find(key);
      if ((value == nullptr && !fill_gaps) || row_at_place(place) >= sorted_rows_) continue;
      const auto [entry, is_new] = ids.try_emplace(value != nullptr ? absl::string_view(*value) : "", texts.size());
      if (is_new) texts.emplace_back(entry->first.data(), entry->first.size());
      in_part[place] = entry->second;
    }
  });

  kernels::HostArray<ValueId> by_node(capacity_, kNoValue);
  std::vector<std::string_view> texts;
  absl::flat_hash_map<std::string_view, ValueId> ids;
  std::vector<ValueId> joined;
  for (std::size_t part = 0; part < part_texts.size(); ++part) {
    joined.clear();
    for (const std::string_view text : part_texts[part]) {
      const auto [entry, is_new] = ids.try_emplace(text, texts.size());
      if (is_new) texts.push_back(keep(text));
      joined.push_back(entry->second);
    }
    for (std::size_t place = part * kPart; place < std::min(in_part.size(), (part + 1) * kPart); ++place) {
      if (in_part[place] != kNoValue) by_node[row_at_place(place)] = joined[in_part[place]];
    }
  }
  return *(packed =
               &store({std::string(key), fill_gaps, {std::move(by_node), sorted_rows_, std::move(texts), tuning_}}));
}

bool NodeTable::repeats_names(std::string_view key) const {
  std::atomic<bool> repeats = true;
  run_on_team(nodes_.size() + vacated_.size(), kNodesPerPart, [&](std::size_t first, std::size_t end) {
    for (std::size_t place = first; place < end && repeats.load(std::memory_order_relaxed); ++place) {
      const std::string* value = at_place(place).labels.find(key);
      if (value == nullptr || *value != at_place(place).name) repeats = false;
    }
  });
  return repeats;
}

/// Takes a column of the sorted rows, and brings it up to date.
const LabelColumn& NodeTable::store(Packed packed) {
  Packed& stored = storage_.emplace_back(std::move(packed));
  for (NodeId node = sorted_rows_; node < rows(); ++node) add_row(stored, node);
  for (const NodeId node : vacated_) stored.column.vacate(node);
  return stored.column;
}

void NodeTable::add_row(Packed& packed, NodeId node) {
  if (!packed.level.labels.empty()) {
    const std::optional<std::string> domain = packed.level.domain_of((*this)[node].labels);
    return packed.column.add(node, domain ? std::optional(copy(*domain)) : std::nullopt);
  }
  const std::string* value = packed.key ? (*this)[node].labels.find(*packed.key) : &(*this)[node].name;
  if (value != nullptr) {
    packed.column.add(node, keep(*value));
  } else {
    packed.column.add(node, packed.fills_gaps ? std::optional<std::string_view>("") : std::nullopt);
  }
}

std::string_view NodeTable::copy(std::string_view text) {
  char* stored = static_cast<char*>(texts_.allocate(text.size() + 1, 1));
  return {stored, text.copy(stored, text.size())};
}

bool NodeTable::packed_labels_agree(const Node& a, const Node& b) const {
  return std::ranges::all_of(columns_[0], [&](const auto& packed) {
    const std::string* in_a = a.labels.find(packed.first);
    const std::string* in_b = b.labels.find(packed.first);
    return in_a == nullptr || in_b == nullptr ? in_a == in_b : *in_a == *in_b;
  });
}

bool NodeTable::can_add(const Node& node) const {
  const auto breaks_alias = [&](const auto& packed) {
    const std::string* value = node.labels.find(packed.first);
    return packed.second == names_ && (value == nullptr || *value != node.name);
  };
  return rows() < capacity_ && std::ranges::none_of(columns_[0], breaks_alias);
}

NodeId NodeTable::add(NodeIndex index) {
  assert_that(rows() < capacity_, "a spare row is left");
  if (index == ids_.size()) ids_.emplace_back();
  const NodeId node = ids_[index] = rows();
  order_.push_back(index);
  for (Packed& packed : storage_) {
    const bool was_whole = packed.column.covers_every_node();
    add_row(packed, node);
    gaps_opened_ += was_whole && !packed.column.covers_every_node() ? 1 : 0;
  }
  return node;
}

void NodeTable::vacate(NodeIndex index, Node as_it_was) {
  const NodeId node = vacated_.emplace_back(ids_[index]);
  order_[node] = static_cast<NodeIndex>(kDeparted + departed_.size());
  departed_.push_back(std::move(as_it_was));
  for (Packed& packed : storage_) packed.column.vacate(node);
}

void NodeTable::close_gap(NodeIndex index) {
  if (index + 1 < ids_.size()) order_[ids_[index] = ids_.back()] = index;
  ids_.pop_back();
}

}  // namespace stowage::host
