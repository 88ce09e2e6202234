#include "host/node_table.h"

#include <atomic>
#include <numeric>

#include "model/tie_break.h"

namespace stowage::host {

NodeTable::NodeTable(const std::vector<Node>& nodes, std::optional<std::uint64_t> seed, const Tuning& tuning,
                     kernels::PhaseClock& clock)
    : nodes_(nodes), tuning_(tuning), clock_(clock), ids_(nodes.size()) {
  const auto scope = time_packing();
  order_ = tie_break_order(nodes, seed);
  for (NodeId id = 0; id < order_.size(); ++id) ids_[order_[id]] = id;
}

const LabelColumn& NodeTable::names() {
  if (!names_) {
    const auto scope = time_packing();
    std::vector<ValueId> by_node(size());
    std::iota(by_node.begin(), by_node.end(), 0);
    std::vector<std::string_view> texts(size());
    for_each_in_parallel([&](NodeId id, const Node& node) { texts[id] = node.name; });
    names_.emplace(std::move(by_node), std::move(texts), tuning_);
  }
  return *names_;
}

const LabelColumn& NodeTable::column(std::string_view key) { return pack(key, false); }

const LabelColumn& NodeTable::column_without_gaps(std::string_view key) {
  const LabelColumn& plain = column(key);
  return plain.covers_every_node() ? plain : pack(key, true);
}

const LabelColumn& NodeTable::pack(std::string_view key, bool fill_gaps) {
  const LabelColumn*& packed = columns_.at(fill_gaps ? 1 : 0)[absl::string_view(key.data(), key.size())];
  if (packed != nullptr) return *packed;

  const auto scope = time_packing();
  // Finding the values is what takes time, so all threads do it. Absent ones have no data.
  std::vector<std::string_view> values(size());
  std::atomic<bool> repeats_names = true;
  for_each_in_parallel([&](NodeId, const Node& node) {
    const std::string* value = node.labels.find(key);
    if (value != nullptr || fill_gaps) values[&node - nodes_.data()] = value != nullptr ? std::string_view(*value) : "";
    if (repeats_names && (value == nullptr || *value != node.name)) repeats_names = false;
  });
  if (repeats_names) return *(packed = &names());  // As the hostname label nearly always does.

  std::vector<ValueId> by_node(size(), kNoValue);
  std::vector<std::string_view> texts;
  absl::flat_hash_map<std::string_view, ValueId> ids;
  for (NodeIndex index = 0; index < size(); ++index) {
    if (values[index].data() == nullptr) continue;
    const auto [entry, is_new] = ids.try_emplace(values[index], texts.size());
    if (is_new) texts.push_back(entry->first);
    by_node[id_of(index)] = entry->second;
  }
  return *(packed = &storage_.emplace_back(std::move(by_node), std::move(texts), tuning_));
}

}  // namespace stowage::host
