#include "optimize/problem.h"

namespace stowage::optimize {
namespace {

std::int64_t need_in(std::uint32_t column, const PodClass& pod_class, const PackedCluster& cluster) {
  const auto needs = cluster.needs_of(pod_class);
  const auto need = std::ranges::find(needs, column, &kernels::Row::column);
  return need != needs.end() ? std::max<std::int64_t>(0, need->amount) : 0;
}

/// Whether other pods matter to it only on its own node, and no pod that it could clash with is on any yet.
bool has_only_local_rules(const QueueEntry& entry, const PodClass& pod_class) {
  return !Rules::vary_by_pod(entry) && entry.gang == nullptr && !entry.is_nominated &&
         pod_class.counts.are_local_to(pod_class.load.memberships);
}

}  // namespace

Problem::Vector Problem::size_of(const PodRange& range, const PackedCluster& cluster) const {
  const PodClass& pod_class = cluster.pod_class(range.class_id);
  Vector size;
  for (const std::uint32_t column : columns)
    size.push_back(std::max(need_in(column, pod_class, cluster), pod_class.load.footprint[column]));
  if (devices) size.push_back(devices->taken_by(*range.entry));
  return size;
}

Problem::Problem(RunState& state, const Plan* chosen, const std::vector<bool>& in_use, Homes preemptors)
    : nodes(state.cluster().nodes().rows()),
      devices(DeviceCounts::of(state.cluster().backlog())),
      homes(std::move(preemptors)) {
  PackedCluster& cluster = state.cluster();
  for (NodeId node{}; node < nodes; ++node) is_in_use.push_back(in_use[cluster.nodes().index_of(node)]);
  group_pods(cluster, chosen);
  measure(cluster);
  draw_masks(cluster);
}

void Problem::group_pods(PackedCluster& cluster, const Plan* chosen) {
  absl::flat_hash_map<std::tuple<std::uint32_t, std::int32_t, const Account*, const Gang*, bool, std::int64_t>,
                      std::size_t>
      known;
  const auto add_alike = [&](const PodRange& range) {
    const QueueEntry& entry = *range.entry;
    const PodClass& pod_class = cluster.pod_class(range.class_id);
    const bool is_held = pod_class.pinned || pod_class.statics->only_node || entry.holds_nomination() ||
                         homes.contains(range.first) || belongs_to_its_node(*entry.pod, entry.workload);
    if (entry.gang != nullptr ? entry.gang->is_nested() : is_held) return fixed.push_back(range);
    const auto [index, is_new] =
        known.try_emplace({range.class_id, entry.priority, cluster.account_of(entry), entry.gang, range.has_like_pods(),
                           devices ? devices->taken_by(entry) : 0},
                          kinds.size());
    Kind& kind = is_new ? kinds.emplace_back() : kinds[index->second];
    kind.ranges.push_back(range);
    kind.count += range.count;
  };
  const auto add = [&](const PodRange& range) {
    for (PodRange part = range; part.first < range.end(); part.first += part.count) {
      const auto home = homes.lower_bound(part.first);
      part.count = std::max<std::uint32_t>(
          1, std::min(range.end(), home != homes.end() ? home->first : range.end()) - part.first);
      add_alike(part);
    }
  };
  for (const PodRange& range : cluster.ranges()) {
    if (range.is_rejected || cluster.pod_class(range.class_id).pipeline->broken_filter) continue;
    if (chosen == nullptr) add(range);
    for (PodRange part = range;
         chosen != nullptr && (part.first = chosen->next_placed(part.first, range.end())) < range.end();
         part.first += part.count) {
      part.count = chosen->next_unplaced(part.first, range.end()) - part.first;
      add(part);
    }
  }
}

void Problem::measure(PackedCluster& cluster) {
  std::set<std::uint32_t> needed;
  for (const Kind& kind : kinds) {
    for (const kernels::Row& need : cluster.needs_of(cluster.pod_class(kind.ranges.front().class_id))) {
      if (need.amount > 0) needed.insert(need.column);
    }
  }
  columns.assign(needed.begin(), needed.end());
  const kernels::ResourceBlock resources = cluster.columns().resources.block();
  for (NodeId node{}; node < nodes; ++node) {
    for (const std::uint32_t column : columns)
      room.push_back(std::max<std::int64_t>(0, resources.free[resources.at({column}, node)]));
    if (devices) room.push_back(devices->free_on(cluster.nodes()[node]));
  }
  for (std::size_t d = 0; d < dimensions(); ++d) {
    double sum = 1;
    double offering = 0;
    for (NodeId node{}; node < nodes; ++node) {
      sum += static_cast<double>(room_of(node)[d]);
      offering += room_of(node)[d] > 0 ? 1 : 0;
    }
    scale.push_back(std::max(1.0, offering) / sum);
  }
  for (Kind& kind : kinds) {
    const PodClass& pod_class = cluster.pod_class(kind.ranges.front().class_id);
    kind.size = size_of(kind.ranges.front(), cluster);
    for (std::size_t d = 0; d < dimensions(); ++d) {
      kind.least_size.push_back(d == columns.size() ? kind.size[d]
                                                    : std::min(need_in(columns[d], pod_class, cluster),
                                                               pod_class.load.footprint[columns[d]]));
      kind.bulk += static_cast<double>(kind.size[d]) * scale[d];
    }
    kind.is_movable = cluster.policy() == nullptr && has_only_local_rules(kind.entry(), pod_class);
    if (pod_class.counts.are_tripped_by(pod_class.load.memberships)) kind.most_on_a_node = 1;
  }
}

void Problem::draw_masks(PackedCluster& cluster) {
  constexpr std::size_t kMostVerdicts = 50'000'000;
  masks.emplace_back(nodes, true);
  absl::flat_hash_map<std::pair<const StaticSignature*, const NodeSet*>, std::uint32_t> by_rules;
  std::map<std::vector<bool>, std::uint32_t> by_outcome = {{masks.front(), 0}};
  for (Kind& kind : kinds) {
    const PodClass& pod_class = cluster.pod_class(kind.ranges.front().class_id);
    const Account* account = cluster.account_of(kind.entry());
    const std::pair rules(pod_class.statics, account != nullptr ? account->nodes : nullptr);
    if (!by_rules.contains(rules) && by_rules.size() * nodes > kMostVerdicts) {
      kind.is_movable = false;
      continue;
    }
    if (!by_rules.contains(rules)) {
      std::vector<bool> mask(nodes);
      for (NodeId node{}; node < nodes; ++node) {
        mask[node] = cluster.is_allowed(pod_class, node) &&
                     (account == nullptr || account->reaches(cluster.nodes().index_of(node)));
      }
      if ((by_rules[rules] = by_outcome.try_emplace(mask, masks.size()).first->second) == masks.size())
        masks.push_back(std::move(mask));
    }
    kind.mask = by_rules.at(rules);
  }
}

}  // namespace stowage::optimize
