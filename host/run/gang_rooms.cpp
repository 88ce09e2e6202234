#include "host/run/gang_rooms.h"

#include <algorithm>

namespace stowage::host {
namespace {

/// Whether the classes' rooms, each counted for at most the pods that it has, add up to what is needed.
template <class RoomOn>
bool rooms_add_up(const GangRooms::Demand& demand, std::span<const NodeId> nodes, RoomOn room_on) {
  std::int64_t total = 0;
  for (const PodRange& each : demand.classes) {
    std::int64_t room = GangRooms::room_bounds(each) ? 0 : each.count;
    for (auto node = nodes.begin(); node != nodes.end() && room < each.count; ++node) room += room_on(each, *node);
    total += std::min<std::int64_t>(room, each.count);
  }
  return std::cmp_greater_equal(total, demand.needed);
}

}  // namespace

[[gnu::flatten]] std::vector<std::pair<NodeId, std::int64_t>> GangRooms::by_node(const PodRange& member,
                                                                                 std::span<const NodeId> nodes) const {
  const PackedCluster& cluster = state_.cluster();
  const PodClass& pod_class = cluster.pod_class(member.class_id);
  pod_class.counts.catch_up();
  std::vector<std::pair<NodeId, std::int64_t>> rooms;
  for (const NodeId node : nodes) {
    const std::int64_t room = cluster.rules().copies_on(node, cluster.nodes()[node], *member.entry, pod_class);
    if (room > 0) rooms.emplace_back(node, room);
  }
  return rooms;
}

std::int64_t GangRooms::room_in(const PodRange& member, std::span<const NodeId> nodes) const {
  std::int64_t total = 0;
  for (const auto& [node, room] : by_node(member, nodes)) total += room;
  return total;
}

GangRooms::Demand GangRooms::demand_of(std::span<const PodRange> members, std::size_t needed) {
  Demand demand{.needed = needed};
  absl::flat_hash_map<ClassId, std::size_t> places;
  for (const PodRange& range : members) {
    const auto [place, is_new] = places.try_emplace(range.class_id, demand.classes.size());
    if (is_new) {
      demand.classes.push_back(range);
    } else {
      demand.classes[place->second].count += range.count;
    }
    if (demand.evicts_below < range.entry->priority && state_.may_preempt(*range.entry))
      demand.evicts_below = range.entry->priority;
    if (range.entry->may_reclaim) demand.evicts_below = INT32_MAX;
  }
  return demand;
}

bool GangRooms::may_hold(const Demand& demand, std::span<const NodeId> nodes) const {
  const PackedCluster& cluster = state_.cluster();
  for (const PodRange& each : demand.classes) cluster.pod_class(each.class_id).counts.catch_up();
  return rooms_add_up(demand, nodes, [&](const PodRange& member, NodeId node) {
    return cluster.rules().copies_on(node, cluster.nodes()[node], *member.entry, cluster.pod_class(member.class_id));
  });
}

bool GangRooms::may_hold_by_evicting(const Demand& demand, std::span<const NodeId> nodes) {
  if (!demand.evicts_below) return false;
  const auto has_lower_pod = [&](NodeId node) {
    const std::span<const PodOnNode> pods = state_.node_pods().load(node);
    return !pods.empty() && pods.back().priority < *demand.evicts_below;
  };
  return std::ranges::any_of(nodes, has_lower_pod) &&
         rooms_add_up(demand, nodes, [&](const PodRange& member, NodeId node) {
           return room_without_lower_pods(state_.cluster().pod_class(member.class_id), node, *demand.evicts_below);
         });
}

std::int64_t GangRooms::room_without_lower_pods(const PodClass& pod_class, NodeId node, std::int32_t priority) {
  const PackedCluster& cluster = state_.cluster();
  if (!cluster.is_allowed(pod_class, node)) return 0;
  const std::span<const PodOnNode> pods = state_.node_pods().load(node);
  const kernels::ResourceBlock resources = cluster.columns().resources.block();
  std::int64_t copies = kUnlimitedCopies;
  for (const kernels::Row& need : cluster.needs_of(pod_class)) {
    if (need.amount <= 0) continue;
    __int128 free = resources.free[resources.at(need, node)];
    for (auto pod = pods.rbegin(); pod != pods.rend() && pod->priority < priority; ++pod)
      free += pod->load->footprint[need.column];
    if (free < __int128{copies} * need.amount) copies = free > 0 ? static_cast<std::int64_t>(free / need.amount) : 0;
  }
  return copies;
}

bool GangRooms::room_bounds(const PodRange& member) {
  const Requests& requests = member.entry->pod->spec->requests;
  bool holds_its_ask = true;
  requests.ask.for_each([&](std::string_view resource, std::int64_t amount) {
    holds_its_ask &= requests.held.amount(resource) >= amount;
  });
  return holds_its_ask;
}

void GangRooms::order_by_ease_of_eviction(std::vector<DomainRoom>& rooms, const LabelColumn& key,
                                          const PodRange& member) {
  std::vector<std::pair<std::int64_t, std::int32_t>> harms(key.domain_count(), {INT64_MAX, 0});
  const bool evicts = rooms.size() > 1 && state_.may_preempt(*member.entry);
  for (const DomainRoom& room : std::span(rooms).first(evicts ? rooms.size() : 0)) {
    const auto cost = preemptor_.least_cost(state_.pending_pod(member, member.last(), {&key, room.domain}));
    if (cost) harms[room.domain] = {cost->guarded, cost->top_priority};
  }
  const auto is_easier = [&](const DomainRoom& a, const DomainRoom& b) {
    return std::tie(harms[a.domain], b.members, key.texts()[a.domain]) <
           std::tie(harms[b.domain], a.members, key.texts()[b.domain]);
  };
  std::ranges::sort(rooms, is_easier);
}

std::optional<std::pair<NodeId, bool>> GangRooms::nominated_node(std::span<const PodRange> members,
                                                                 const LabelColumn& key) {
  for (const PodRange& range : members) {
    const NodeId node = state_.nominated_node(*range.entry);
    const std::int32_t priority = range.entry->may_reclaim ? INT32_MAX : range.entry->priority;
    if (node != kNoNode && key.covers(node)) return std::pair(node, state_.node_pods().are_making_way(node, priority));
  }
  return std::nullopt;
}

}  // namespace stowage::host
