#include "host/run/gang_table.h"

namespace stowage::host {

void DomainCounts::add(NodeId node, int sign) {
  if (key != nullptr && key->covers(node) && (members[(*key)[node]] += sign) == 0) members.erase((*key)[node]);
}

GangDomain DomainCounts::fullest() const {
  if (members.empty()) return {key};
  const auto rank = [&](const auto& each) { return std::pair(-std::int64_t{each.second}, key->texts()[each.first]); };
  return {key, std::ranges::min_element(members, {}, rank)->first};
}

GangTable::GangTable(PackedCluster& cluster) : cluster_(cluster) {
  for (const PodRange& range : cluster.ranges()) {
    const Gang* gang = range.entry->gang;
    if (gang == nullptr) continue;
    GangState& state = state_of(*gang);
    if (state.by_key.key == nullptr && !gang->topology_key.empty())
      state.by_key.key = &cluster.nodes().column(gang->topology_key);
    if (!gang->is_nested() || !state.pod_sets.empty()) continue;
    for (const PodSetTopology& pod_set : gang->pod_sets) {
      std::vector<DomainCounts>& levels = state.pod_sets.emplace_back();
      for (std::size_t depth = 0; depth <= pod_set.levels.size(); ++depth)
        levels.push_back({&cluster.nodes().column(pod_set.at(depth))});
    }
  }
  if (!empty()) load();
}

void GangTable::load() {
  if (std::exchange(is_loaded_, true)) return;
  const Priorities priorities(cluster_.backlog().cluster());
  for (const BoundPod& bound_pod :
       cluster_.bound_pods().of_concern([] { return Concerns{.traits = {kGangMemberTrait}}; })) {
    if (const Gang* gang = cluster_.backlog().gang_of(*bound_pod.pod)) {
      move(*gang, *bound_pod.pod, priorities.priority_of(*bound_pod.pod->spec), cluster_.nodes().id_of(bound_pod.node),
           1);
    }
  }
  log_.clear();
}

GangState& GangTable::state_of(const Gang& gang) {
  if (gang.id >= states_.size()) states_.resize(gang.id + 1);
  return states_[gang.id];
}

bool GangTable::has_started(const Gang& gang) const {
  const GangState& state = states_[gang.id];
  return state.alive >= gang.minimum && (state.by_key.key == nullptr || !state.by_key.members.empty());
}

GangDomain GangTable::settled_domain(const QueueEntry& entry) const {
  if (entry.gang == nullptr) return {};
  const PodSetTopology* pod_set = entry.gang->pod_set_of(*entry.pod);
  return pod_set != nullptr ? levels_of(*entry.gang, *pod_set)[pod_set->required].fullest()
                            : states_[entry.gang->id].domain();
}

GangDomain GangTable::domain_for(const QueueEntry& entry) const {
  const GangDomain settled = settled_domain(entry);
  if (!settled.is_open() || !entry.gang->is_nested()) return settled;
  const LabelColumn* whole = levels_of(*entry.gang, *entry.gang->pod_set_of(*entry.pod)).front().key;
  return {whole, whole->find("")};
}

void GangTable::move(const Gang& gang, const Pod& member, std::int32_t priority, NodeId node, int sign) {
  GangState& state = state_of(gang);
  const bool had_plenty = has_plenty(gang);
  state.alive += sign;
  state.lowest_priority = std::min(state.lowest_priority, priority);
  ++state.version;
  if ((state.members_by_node[node] += sign) == 0) state.members_by_node.erase(node);
  state.by_key.add(node, sign);
  if (const PodSetTopology* pod_set = state.pod_sets.empty() ? nullptr : gang.pod_set_of(member)) {
    for (DomainCounts& level : std::span(state.pod_sets[pod_set - gang.pod_sets.data()]).first(pod_set->preferred + 1))
      level.add(node, sign);
  }
  if (sign > 0) state.most_on_a_node = std::max(state.most_on_a_node, state.members_by_node[node]);
  if (!had_plenty || !has_plenty(gang)) log_.push_back(&gang);
}

}  // namespace stowage::host
