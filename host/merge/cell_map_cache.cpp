#include "host/merge/cell_map_cache.h"

#include "model/sort_unique.h"

namespace stowage::host {
namespace {

constexpr std::size_t kFewMarkedNodes = 16;
/// Baked cells cost more than their making: they are scanned apart from the shared ones.
constexpr std::size_t kBakesToBreakEven = 16;

std::size_t marked_by(const CountTable& table, std::size_t moves_known) {
  return (table.moves().size() - moves_known) * table.key().largest_domain();
}

}  // namespace

std::size_t marked_nodes(const CellMap& map, const PodClass& pod_class) {
  std::size_t marked = 0;
  for (const TopologyCount& each : pod_class.counts.fine) marked += marked_by(*each.table, map.moves_known(each.table));
  return marked;
}

CellMapCache::CellMapCache(const NodeTable& nodes, kernels::Backend& backend, const Tuning& tuning,
                           kernels::PhaseClock& clock)
    : backend_(backend),
      clock_(clock),
      sorted_rows_(nodes.sorted_rows()),
      // Following a node costs about as much as baking eight.
      most_marked_(tuning.most_marked_nodes.value_or(std::max<std::size_t>(64, sorted_rows_ / 8))),
      budget_bytes_(tuning.cell_map_bytes) {}

std::shared_ptr<const CellMap> CellMapCache::map_for(const PodClass& pod_class) {
  Key key{pod_class.statics->identity, {}, pod_class.counts.sensed_keys, {}};
  auto& [identity, coarse_keys, sensed_keys, heavy] = key;
  for (const TopologyCount& each : pod_class.counts.coarse) coarse_keys.push_back(&each.table->key());
  coarse_keys.insert(coarse_keys.end(), pod_class.confining_keys.begin(), pod_class.confining_keys.end());
  sort_unique(coarse_keys);
  Tables to_bake;
  for (const TopologyCount& each : pod_class.counts.fine) {
    if (is_worth_baking(*each.table)) to_bake.push_back(each.table);
  }
  if (to_bake.empty()) return unbaked(key, *pod_class.statics);

  sort_unique(to_bake);
  heavy = to_bake;
  // Bake again once following the newer moves has cost as much as that would.
  if (const auto found = entries_.find(key); found != entries_.end()) {
    Entry& entry = found->second;
    entry.last_use = ++uses_;
    for (const CellMap::Baked& baked : entry.map->baked) entry.nodes_marked += marked_by(*baked.table, baked.moves);
    if (entry.nodes_marked <= most_marked_) return entry.map;
  }
  const auto base = unbaked({identity, coarse_keys, sensed_keys, {}}, *pod_class.statics);
  const kernels::PhaseClock::Scope scope(clock_, kernels::Phase::kPacking, "stowage::bake_cells");
  holds_baked_ = true;
  return keep(key, base->bake(heavy));
}

/// A table that marks many nodes is, and so is one that marks fewer for each of many classes.
bool CellMapCache::is_worth_baking(const CountTable& table) {
  const std::size_t marked = marked_by(table, 0);
  if (marked <= std::min<std::size_t>(most_marked_, kFewMarkedNodes)) return false;
  return marked > most_marked_ || (marked_so_far_[&table] += marked) > kBakesToBreakEven * most_marked_;
}

std::shared_ptr<const CellMap> CellMapCache::unbaked(const Key& key, const StaticSignature& statics) {
  if (const auto found = entries_.find(key); found != entries_.end()) {
    found->second.last_use = ++uses_;
    return found->second.map;
  }
  const kernels::PhaseClock::Scope scope(clock_, kernels::Phase::kPacking, "stowage::build_cells");
  const auto& [identity, coarse_keys, sensed_keys, heavy] = key;
  if (std::exchange(judged_, &statics) != &statics) backend_.judge(statics.rules, verdicts_);
  return keep(key, CellMap::build(statics, std::span(verdicts_).first(sorted_rows_), coarse_keys, sensed_keys));
}

void CellMapCache::end_run() {
  judged_ = nullptr;
  marked_so_far_.clear();
  if (!std::exchange(holds_baked_, false)) return;
  absl::erase_if(entries_, [&](const auto& each) {
    const bool is_baked = !each.second.map->baked.empty();
    if (is_baked) held_bytes_ -= each.second.map->bytes();
    return is_baked;
  });
}

std::shared_ptr<const CellMap> CellMapCache::keep(const Key& key, std::shared_ptr<const CellMap> map) {
  if (held_bytes_ + map->bytes() > budget_bytes_ && !entries_.empty()) {
    // Dropping the older half at once keeps the cost for each map constant.
    std::vector<std::uint64_t> uses;
    for (const auto& [unused, entry] : entries_) uses.push_back(entry.last_use);
    const auto median = uses.begin() + (std::ssize(uses) - 1) / 2;
    std::ranges::nth_element(uses, median);
    absl::erase_if(entries_, [&](const auto& each) {
      const bool is_old = each.second.last_use <= *median;
      if (is_old) held_bytes_ -= each.second.map->bytes();
      return is_old;
    });
  }
  Entry& entry = entries_[key];
  held_bytes_ += map->bytes() - (entry.map ? entry.map->bytes() : 0);
  entry = {std::move(map), ++uses_};
  return entry.map;
}

}  // namespace stowage::host
