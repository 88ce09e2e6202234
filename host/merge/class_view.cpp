#include "host/merge/class_view.h"

#include "kernels/rules/block_rules.h"
#include "model/sort_unique.h"

namespace stowage::host {

using kernels::Key;
using kernels::Merit;

namespace {

/// With more nodes than this, a node that is about to win is seldom in the cache.
constexpr std::size_t kMostCachedNodes = 1 << 14;
constexpr std::size_t kMostCellsToPrefetch = 8;
constexpr std::size_t kKeysToPrefetch = 16;

}  // namespace

void ClassView::open(const PodClass& pod_class, const CellMap& map, const kernels::Shortlists& shortlists,
                     std::uint32_t scan, std::span<const Merit> late_merits) {
  class_ = &pod_class;
  map_ = &map;
  needs_ = pod_class.needs_in(columns_);
  prefetches_ = nodes_.rows() > kMostCachedNodes && map.cells.count() <= kMostCellsToPrefetch;
  fitted_everywhere_ = true;
  group_count_ = 0;
  inhabited_.clear();
  tracked_groups_.clear();
  last_joined_.reset();
  tracked_.clear();
  merits_.clear();
  feasible_domains_.clear();
  moves_read_.clear();
  for (const TopologyCount& each : pod_class.counts.fine) moves_read_.push_back(map.moves_known(each.table));

  Key lowest_floor = UINT64_MAX;
  for (std::uint32_t cell = 0; cell < map.cells.count(); ++cell) {
    TopologyState topology = pod_class.counts.blank();
    for (const TopologyCount& each : pod_class.counts.fine) {
      const CellMap::Baked* baked = map.find_baked(each.table);
      each.apply(baked != nullptr ? baked->count_by_cell[cell] : 0, topology);
    }
    Group& group = add_group(map.traits[cell], std::move(topology));
    const std::uint32_t list = shortlists.first_list[scan] + cell;
    const std::span<const Key> keys = shortlists.keys_of(list);
    group.pool.assign(keys);
    if (keys.size() < shortlists.fitting[list]) group.floor = keys.back();
    for (const Key key : keys.first(prefetches_ ? std::min(keys.size(), kKeysToPrefetch) : 0))
      node_changes_.expect_question_on(kernels::row_of(key));
    fitted_everywhere_ &= shortlists.fitting[list] == map.cells[cell].size();
    lowest_floor = std::min(lowest_floor, group.floor);
    count_in(cell, shortlists.fitting[list]);
  }
  lowest_floor_ = late_merits.empty() ? static_cast<Merit>(kernels::merit_of(lowest_floor)) : 0;
  add_late_rows(late_merits);
}

void ClassView::add_late_rows(std::span<const Merit> merits) {
  late_cells_.assign(merits.size(), kNoCell);
  if (!merits.empty()) class_->counts.catch_up();
  for (std::size_t i = 0; i < merits.size(); ++i) {
    const auto node = static_cast<NodeId>(nodes_.sorted_rows() + i);
    if (nodes_.is_vacant(node)) continue;
    const kernels::StaticVerdict verdict = columns_.static_columns().judge(class_->statics->rules, node);
    if ((verdict.faults & class_->statics->closing_faults) != 0) continue;
    TopologyState topology = class_->counts.blank();
    TopologyCounts::apply(class_->counts.fine, node, topology);
    const std::uint32_t cell = late_cells_[i] = group_count_;
    Group& group = add_group({node, verdict.soft_taints, verdict.preference, cell}, std::move(topology));
    if (merits[i] == 0) continue;
    group.pool.push(kernels::make_key(merits[i], node));
    count_in(cell, 1);
  }
}

ClassView::Choice ClassView::choose(absl::FunctionRef<bool(NodeId)> is_admitted) {
  catch_up();
  std::size_t& count = scored_count_ = 0;
  std::int64_t feasible = 0;
  if (scored_groups_.size() < inhabited_.size()) scored_groups_.resize(inhabited_.size());
  for (const std::uint32_t id : inhabited_) {
    Group& group = groups_[id];
    ScoredGroup& scored_group = scored_groups_[count];
    stand(group, scored_group.topology);
    if (scored_group.topology.has(TopologyState::kClosed) ||
        class_->refuses(group.traits.sample, scored_group.topology) || !is_admitted(group.traits.sample)) {
      continue;
    }
    scored_group.key = best_key(id);
    scored_group.nodes = group.fitting;
    scored_group.sample = group.traits.sample;
    scored_group.soft_taints = group.traits.soft_taints;
    scored_group.preference = group.traits.preference;
    scored_group.group = id;
    feasible += group.fitting;
    ++count;
  }
  if (feasible == 0) return {Choice::Kind::kNoFeasibleNode};
  if (feasible > 1 && class_->scoring_error) return {Choice::Kind::kScoringError};

  const std::span<ScoredGroup> scored_groups = std::span(scored_groups_).first(count);
  if (count > 1)
    class_->add_up_scores(scored_groups, [&](const auto& key, auto scored) { return count_domains(key, scored); });
  return pick(scored_groups);
}

/// With its shortlist spent, the floor bounds what a group still has. That matters only if the bound wins.
Key ClassView::best_key(std::uint32_t id) {
  Group& group = groups_[id];
  group.checked = group.pool.best([&](Key key) { return key == group.checked || is_current(key, id); });
  if (prefetches_) group.pool.look_ahead(2, [&](Key key) { expect(kernels::row_of(key)); });
  return std::max({group.checked, group.floor, group.unscored_bound});
}

ClassView::Choice ClassView::pick(std::span<ScoredGroup> scored_groups) {
  while (true) {
    ScoredGroup& winner = *std::ranges::min_element(scored_groups, [&](const ScoredGroup& a, const ScoredGroup& b) {
      return a.total != b.total ? a.total > b.total : nodes_.wins_tie(kernels::row_of(a.key), kernels::row_of(b.key));
    });
    if (winner.key != groups_[winner.group].unscored_bound) {
      if (winner.key != groups_[winner.group].checked) return {Choice::Kind::kShortlistTooShort};
      return {Choice::Kind::kNode, kernels::row_of(winner.key)};
    }
    score_tracked(winner.group);
    const Key bound = std::exchange(winner.key, best_key(winner.group));
    winner.total += kernels::merit_of(winner.key) - kernels::merit_of(bound);
  }
}

void ClassView::score_tracked(std::uint32_t id) {
  Group& group = groups_[id];
  for (const NodeId node : group.unscored) {
    Tracked& tracked = tracked_.at(node);
    if (tracked.group != id || tracked.key != 0 || !tracked.fits) continue;
    Merit merit = 0;
    kernels::score_block(columns_.demand_tables(), *class_->demand, columns_.resources.block(node), {&node, 1}, &merit);
    if (merit == 0) throw DeviceError("the backend counted a node that the pod does not fit");
    group.pool.push(tracked.key = kernels::make_key(merit, node));
  }
  group.unscored.clear();
  group.unscored_bound = 0;
}

/// Starts to fetch what a bind to the node will read.
void ClassView::expect(NodeId node) const {
  node_changes_.expect(node);
  nodes_.expect(node);
  __builtin_prefetch(&columns_.taint_sets[node]);
  __builtin_prefetch(&map_->cell_of[node]);
  class_->counts.for_each([&](const TopologyCount& each) { each.table->key().expect(node); });
}

bool ClassView::fits(NodeId node) const {
  return kernels::fits(needs_.data(), needs_.size(), columns_.resources.block(), node);
}

Ranking ClassView::rank(std::size_t most) {
  const std::span<ScoredGroup> scored_groups = std::span(scored_groups_).first(scored_count_);
  class_->add_up_scores(scored_groups, [&](const auto& key, auto scored) { return count_domains(key, scored); });
  Ranking ranking;
  std::vector<std::pair<std::int64_t, NodeId>> scored;
  for (const ScoredGroup& scored_group : scored_groups) {
    ranking.feasible_nodes += scored_group.nodes;
    score_tracked(scored_group.group);
    groups_[scored_group.group].pool.for_each([&](Key key) {
      if (!is_current(key, scored_group.group)) return;
      scored.emplace_back(scored_group.total - kernels::merit_of(scored_group.key) + kernels::merit_of(key),
                          kernels::row_of(key));
    });
  }
  std::ranges::sort(scored, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : nodes_.wins_tie(a.second, b.second);
  });
  for (const auto& [score, node] : std::span(scored).first(std::min(most, scored.size()))) {
    ranking.best.push_back({nodes_.index_of(node), ranking.feasible_nodes > 1 ? score : 0});
  }
  return ranking;
}

void ClassView::tally_refusals(RefusalTally& tally) {
  catch_up();
  TopologyState topology;
  for (const std::uint32_t id : inhabited_) {
    const Group& group = groups_[id];
    stand(group, topology);
    if (const auto refusal = class_->refusal(group.traits.sample, topology)) tally.add({*refusal}, group.fitting);
  }
}

ClassView::Group& ClassView::add_group(const CellMap::Traits& traits, TopologyState topology) {
  if (group_count_ == groups_.size()) groups_.emplace_back();
  Group& group = groups_[group_count_++];
  group.topology = std::move(topology);
  group.traits = traits;
  group.pool.assign({});
  group.fitting = 0;
  group.floor = 0;
  group.checked = 0;
  group.unscored.clear();
  group.unscored_bound = 0;
  group.is_listed = false;
  return group;
}

void ClassView::count_in(std::uint32_t group, std::int64_t nodes) {
  groups_[group].fitting += nodes;
  if (nodes > 0 && !std::exchange(groups_[group].is_listed, true)) inhabited_.push_back(group);
}

void ClassView::catch_up() {
  class_->counts.catch_up();
  read_node_changes();  // First, so that a node's old group counts it as it fits now when the node moves out.
  read_moves();
  std::erase_if(inhabited_, [&](std::uint32_t id) { return !(groups_[id].is_listed = groups_[id].fitting > 0); });
}

void ClassView::read_node_changes() {
  const kernels::DemandTables tables = columns_.demand_tables();
  const bool always_fits = node_changes_.always_met(needs_);
  std::array<Merit, kernels::kBlockNodes> fitted_before;
  for (std::size_t first = merits_.size(); first < node_changes_.size(); first = merits_.size()) {
    const auto nodes =
        node_changes_.nodes().subspan(first, std::min<std::size_t>(kernels::kBlockNodes, node_changes_.size() - first));
    merits_.resize(first + nodes.size());
    kernels::score_block(tables, *class_->demand, node_changes_.after(first), nodes, &merits_[first]);
    const Merit least_of_note = tracked_.empty() ? lowest_floor_ : 0;
    for (Group& group : std::span(groups_).first(least_of_note > 0 ? group_count_ : 0)) group.checked = 0;
    const Merit* merits = &merits_[first];
    if (always_fits) {
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (merits[i] >= least_of_note) apply_change(first + i, true);
      }
      continue;
    }
    kernels::fit_block(tables, *class_->demand, node_changes_.before(first), nodes.size(), fitted_before.data());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const bool fitted = fitted_before[i] > 0;
      if (merits[i] >= least_of_note || (merits[i] > 0) != fitted) apply_change(first + i, fitted);
    }
  }
}

void ClassView::apply_change(std::size_t position, bool fitted_before) {
  const NodeId node = node_changes_.nodes()[position];
  std::uint32_t group = cell_of(node);
  if (group == kNoCell) return;
  const Key key = kernels::make_key(merits_[position], node);
  if (const auto tracked = tracked_.empty() ? tracked_.end() : tracked_.find(node); tracked != tracked_.end()) {
    tracked->second.key = key;
    tracked->second.fits = key != 0;
    group = tracked->second.group;
  }
  groups_[group].checked = 0;
  if ((key != 0) != fitted_before) {
    count_in(group, fitted_before ? -1 : 1);
    for (const auto& domains : feasible_domains_) domains->revisit(node);
  }
  if (key != 0 && key >= groups_[group].floor) groups_[group].pool.push(key);
}

void ClassView::read_moves() {
  if (moves_read_.empty()) return;
  changed_domains_.clear();
  for (std::size_t i = 0; i < moves_read_.size(); ++i) {
    const CountTable& table = *class_->counts.fine[i].table;
    for (std::size_t& read = moves_read_[i]; read < table.moves().size(); ++read) {
      const ValueId domain = table.key()[table.moves()[read].node];
      if (domain != kNoValue) changed_domains_.emplace_back(&table.key(), domain);
    }
  }
  if (changed_domains_.size() > 1) sort_unique(changed_domains_);
  std::size_t moving = 0;
  for (const auto& [key, domain] : changed_domains_) moving += key->size_of(domain);
  if (tracked_.empty()) tracked_.reserve(std::min(4 * moving, map_->cells.nodes.size()));
  for (const auto& [key, domain] : changed_domains_) {
    key->for_each_in(domain, [&](NodeId node) { track(node); });
  }
}

void ClassView::track(NodeId node) {
  const std::uint32_t cell = cell_of(node);
  if (cell == kNoCell) return;
  const auto [entry, is_new] = tracked_.try_emplace(node, Tracked{0, cell});
  Tracked& tracked = entry->second;
  if (is_new) {
    if (const std::uint32_t position = node_changes_.latest(node); position != NodeChanges::kUntouched) {
      tracked.key = kernels::make_key(merits_[position], node);
      tracked.fits = tracked.key != 0;
    } else {
      tracked.fits = (fitted_everywhere_ && node < nodes_.sorted_rows()) || fits(node);
    }
  }

  const std::uint32_t left = std::exchange(tracked.group, group_for(cell, node));
  if (left == tracked.group || !tracked.fits) return;
  groups_[left].checked = 0;
  count_in(left, -1);
  count_in(tracked.group, 1);
  Group& joined = groups_[tracked.group];
  if (tracked.key != 0) {
    joined.pool.push(tracked.key);
  } else {
    const Group& former = groups_[left];
    joined.unscored.push_back(node);
    joined.unscored_bound = std::max({joined.unscored_bound, former.pool.top(), former.floor, former.unscored_bound});
  }
  for (const auto& domains : feasible_domains_) domains->revisit(node);
}

std::uint32_t ClassView::group_for(std::uint32_t cell, NodeId node) {
  const CellMap::Traits traits = groups_[cell].traits;
  std::pair identity(traits.unbaked, class_->counts.blank());
  TopologyCounts::apply(class_->counts.fine, node, identity.second);
  // The nodes of a domain come in a row, and mostly have the same counts.
  if (last_joined_ && groups_[*last_joined_].traits.unbaked == identity.first &&
      groups_[*last_joined_].topology == identity.second) {
    return *last_joined_;
  }
  const auto [entry, is_new] = tracked_groups_.try_emplace(identity, group_count_);
  if (is_new) add_group(traits, std::move(identity.second));
  return *(last_joined_ = entry->second);
}

void ClassView::stand(const Group& group, TopologyState& topology) const {
  // Assigning would take a tenth of the merge's time.
  topology.flags = group.topology.flags;
  topology.attraction = group.topology.attraction;
  if (topology.peers.size() != group.topology.peers.size()) topology.peers.resize(group.topology.peers.size());
  for (std::size_t i = 0; i < topology.peers.size(); ++i) topology.peers[i] = group.topology.peers[i];
  TopologyCounts::apply(class_->counts.coarse, group.traits.sample, topology);
}

bool ClassView::is_current(Key key, std::uint32_t group) const {
  const NodeId node = kernels::row_of(key);
  if (const auto tracked = tracked_.empty() ? tracked_.end() : tracked_.find(node); tracked != tracked_.end()) {
    return tracked->second.group == group && tracked->second.key == key;
  }
  const std::uint32_t position = node_changes_.latest(node);
  return position == NodeChanges::kUntouched || kernels::make_key(merits_[position], node) == key;
}

std::int64_t ClassView::count_domains(const LabelColumn& key, std::span<ScoredGroup* const> scored_groups) {
  const auto group_of = [&](NodeId node) {
    const auto tracked = tracked_.find(node);
    return tracked != tracked_.end() ? tracked->second.group : cell_of(node);
  };
  const bool fits_everywhere = fitted_everywhere_ && node_changes_.always_met(needs_);
  const auto has_room = [&](NodeId node) { return (fits_everywhere && node < nodes_.sorted_rows()) || fits(node); };
  const FeasibleDomains::Nodes nodes{group_of, has_room};

  auto domains = std::ranges::find(feasible_domains_, &key, [](const auto& each) { return &each->key(); });
  if (domains == feasible_domains_.end()) {
    domains = feasible_domains_.insert(domains, std::make_unique<FeasibleDomains>(key, *map_, nodes, fits_everywhere));
    for (const auto& [node, tracked] : tracked_) (*domains)->revisit(node);
    for (NodeId node = nodes_.sorted_rows(); node < nodes_.rows(); ++node) (*domains)->revisit(node);
  }
  return (*domains)->count(scored_groups, nodes);
}

}  // namespace stowage::host
