#include "host/run/gang_topology.h"

#include <algorithm>

namespace stowage::host {
namespace {

/// Yields the domains with the most room first, and in a tie by name. Few of them are ever asked for.
class RoomHeap {
 public:
  RoomHeap(std::vector<DomainRoom> rooms, const LabelColumn& key) : rooms_(std::move(rooms)), comes_later_{&key} {
    std::ranges::make_heap(rooms_, comes_later_);
  }

  bool empty() const { return rooms_.empty(); }
  const DomainRoom& top() const { return rooms_.front(); }
  std::span<const DomainRoom> all() const { return rooms_; }

  DomainRoom pop() {
    std::ranges::pop_heap(rooms_, comes_later_);
    const DomainRoom room = rooms_.back();
    rooms_.pop_back();
    return room;
  }

 private:
  struct ComesLater {
    const LabelColumn* key = nullptr;

    bool operator()(const DomainRoom& a, const DomainRoom& b) const {
      if (a.members == b.members) return key->texts()[a.domain] > key->texts()[b.domain];
      return a.members < b.members;
    }
  };

  std::vector<DomainRoom> rooms_;
  ComesLater comes_later_;
};

std::optional<ValueId> tightest_fit(std::span<const DomainRoom> rooms, const LabelColumn& key, std::int64_t pods) {
  const DomainRoom* best = nullptr;
  const auto rank = [&](const DomainRoom& each) { return std::tie(each.members, key.texts()[each.domain]); };
  for (const DomainRoom& room : rooms) {
    if (room.members >= pods && (best == nullptr || rank(room) < rank(*best))) best = &room;
  }
  return best != nullptr ? std::optional(best->domain) : std::nullopt;
}

/// How many of so many pods go to each domain: Kueue's BestFit.
std::vector<DomainRoom> share_among(std::vector<DomainRoom> rooms, const LabelColumn& key, std::int64_t pods) {
  if (const auto only = tightest_fit(rooms, key, pods)) return {{pods, *only}};
  std::vector<DomainRoom> shares;
  RoomHeap heap(std::move(rooms), key);
  for (; pods > 0 && !heap.empty(); pods -= shares.back().members) {
    if (heap.top().members < pods) {
      shares.push_back(heap.pop());
    } else {
      shares.push_back({pods, *tightest_fit(heap.all(), key, pods)});
    }
  }
  return shares;
}

/// The first so many pods from `next` on, which it moves past them.
std::vector<PodRange> take_pods(Cursor& next, std::int64_t count) {
  std::vector<PodRange> taken;
  for (; count > 0; count -= taken.back().count) {
    PodRange& range = taken.emplace_back(*next.peek());
    range.count = static_cast<std::uint32_t>(std::min<std::int64_t>(range.count, count));
    next.advance_to(range.end());
  }
  return taken;
}

}  // namespace

std::optional<GangFailure> PodSetTrials::try_to_start(const Gang& gang, std::span<const PodRange> order) {
  std::size_t missing = gang.members_missing(state_.gangs()[gang].alive);
  if (count_pods(order) > missing && !place_all(gang, order, false)) return std::nullopt;
  std::vector<PodRange> fewest;
  for (; missing > 0; missing -= fewest.back().count) {
    PodRange& range = fewest.emplace_back(order[fewest.size()]);
    range.count = static_cast<std::uint32_t>(std::min<std::size_t>(range.count, missing));
  }
  return place_all(gang, fewest, true);
}

std::vector<PodSetTrials::Part> PodSetTrials::split(const Gang& gang, std::span<const PodRange> members) const {
  std::vector<Part> parts;
  for (const PodRange& range : members) {
    const Pod& pod = *range.entry->pod;
    const PodSetTopology* topology = gang.pod_set_of(pod);
    auto part = std::ranges::find(parts, topology, &Part::topology);
    if (part == parts.end()) part = parts.insert(part, {&gang, topology, state_.gangs()[gang].alive});
    part->members.push_back(range);
    auto sort = std::ranges::find_if(
        part->sorts, [&](const Sort& each) { return gang.are_alike(*each.ranges.front().entry->pod, pod); });
    if (sort == part->sorts.end()) sort = part->sorts.insert(sort, Sort());
    sort->ranges.push_back(range);
    sort->count += range.count;
  }
  return parts;
}

std::optional<GangFailure> PodSetTrials::place_all(const Gang& gang, std::span<const PodRange> members,
                                                   bool may_preempt) {
  const Journal::Mark before = state_.journal().mark();
  for (const Part& part : split(gang, members)) {
    if (std::optional<GangFailure> failure = place(part, may_preempt)) {
      state_.journal().roll_back(before);
      return failure;
    }
  }
  return std::nullopt;
}

std::optional<GangFailure> PodSetTrials::place(const Part& part, bool may_preempt) {
  if (part.topology == nullptr) return try_in(part, 0, kNoValue, may_preempt);
  for (std::size_t depth = part.topology->preferred + 1; depth-- > part.topology->required;) {
    const DomainCounts& level = levels_of(part)[depth];
    TightestFirst rooms = candidates(part, level);
    while (const std::optional<DomainRoom> room = rooms.next()) {
      const ValueId domain = room->domain;
      const auto lacks_room = [&, largest = &part.largest_sort()](const Sort& sort) {
        return &sort != largest && rooms_.room_in(sort.ranges.back(), level.key->nodes_in(domain)) < sort.count;
      };
      if (std::ranges::any_of(part.sorts, lacks_room)) continue;
      std::optional<GangFailure> failure = try_in(part, depth, domain, false);
      if (!failure || failure->is_final) return failure;
    }
  }
  return may_preempt ? try_with_preemption(part) : GangFailure();
}

TightestFirst PodSetTrials::candidates(const Part& part, const DomainCounts& level) const {
  const Sort& sort = part.largest_sort();
  const GangDomain settled = level.fullest();
  TightestFirst rooms = rooms_.tightest_first(sort.ranges.back(), *level.key, sort.count);
  if (!settled.is_open()) rooms.keep_only(settled.value);
  return rooms;
}

std::optional<GangFailure> PodSetTrials::try_with_preemption(const Part& part) {
  const std::size_t depth = part.topology->required;
  const GangDomain settled = levels_of(part)[depth].fullest();
  if (!settled.is_open()) return try_in(part, depth, settled.value, true);

  const LabelColumn& key = *settled.key;
  const PodRange& typical = part.largest_sort().ranges.back();
  std::vector<DomainRoom> rooms = rooms_.by_domain(typical, key);
  if (rooms.empty()) return GangFailure{explain_unknown_topology(*part.gang, part.topology->at(depth))};
  if (const auto nominated = rooms_.nominated_node(part.members, key)) {
    std::optional<GangFailure> failure = try_in(part, depth, key[nominated->first], true);
    if (!failure || nominated->second) return failure;
  }
  rooms_.order_by_ease_of_eviction(rooms, key, typical);
  const GangRooms::Demand demand = rooms_.demand_of(part.members, count_pods(part.members));
  std::optional<GangFailure> in_first = try_in(part, depth, rooms.front().domain, true, demand.needed);
  if (!in_first || in_first->is_final) return in_first;
  for (const DomainRoom& room : std::span(rooms).subspan(1)) {
    if (rooms_.may_hold_by_evicting(demand, key.nodes_in(room.domain)) && !try_in(part, depth, room.domain, true))
      return std::nullopt;
  }
  return in_first;
}

std::optional<GangFailure> PodSetTrials::try_in(const Part& part, std::size_t depth, ValueId value, bool may_preempt,
                                                std::size_t unplaceable) {
  const Journal::Mark before = state_.journal().mark();
  const std::size_t alive = state_.gangs()[*part.gang].alive;
  GangDomain domain;
  GangShortfall shortfall{.running = part.running, .unplaceable = unplaceable};
  if (part.topology != nullptr) {
    domain = {levels_of(part)[depth].key, value};
    shortfall.level = part.topology->at(depth);
    for (const Sort& sort : part.sorts) pack(part, sort, depth, value);
  }
  const std::optional<PodRange> next = placer_.place({part.gang, domain, may_preempt, false}, part.members);
  if (!next) return std::nullopt;
  shortfall.fitted = state_.gangs()[*part.gang].alive - (depth > 0 ? alive : part.running);
  GangFailure failure = placer_.failure_at(*next, domain, std::move(shortfall));
  state_.journal().roll_back(before);
  return failure;
}

/// Kueue's BestFit, which narrows the domain down level by level.
std::vector<DomainRoom> PodSetTrials::fit_best(const Part& part, const Sort& sort, std::size_t depth, ValueId value) {
  const std::span<const DomainCounts> levels = levels_of(part);
  std::vector<DomainRoom> shares{{sort.count, value}};
  auto nodes = rooms_.by_node(sort.ranges.back(), levels[depth].key->nodes_in(value));
  for (const DomainCounts& level : levels.subspan(depth + 1)) {
    const LabelColumn& key = *level.key;
    shares = share_among(sum_by_domain(nodes, key), key, sort.count);
    for (const DomainRoom& share : shares) sums_[share.domain] = 1;
    std::erase_if(nodes, [&](const auto& each) { return sums_[key[each.first]] == 0; });
    for (const DomainRoom& share : shares) sums_[share.domain] = 0;
  }
  return shares;
}

/// Kueue's LeastFreeCapacity, over the whole topology.
std::vector<DomainRoom> PodSetTrials::fill_gaps(const Sort& sort, const LabelColumn& key) {
  if (const auto only = rooms_.tightest_first(sort.ranges.back(), key, sort.count).next())
    return {{sort.count, only->domain}};
  std::vector<DomainRoom> shares;
  TightestFirst gaps = rooms_.tightest_first(sort.ranges.back(), key, 1);
  for (std::int64_t pods = sort.count; pods > 0; pods -= shares.back().members) {
    const std::optional<DomainRoom> gap = gaps.next();
    if (!gap) break;
    shares.push_back({std::min(pods, gap->members), gap->domain});
  }
  return shares;
}

/// Gives each member one try in its domain of the last level.
void PodSetTrials::pack(const Part& part, const Sort& sort, std::size_t depth, ValueId value) {
  const LabelColumn& key = *levels_of(part).back().key;
  std::vector<DomainRoom> shares =
      part.topology->is_unconstrained() ? fill_gaps(sort, key) : fit_best(part, sort, depth, value);
  std::ranges::sort(shares, {}, [&](const DomainRoom& each) { return key.texts()[each.domain]; });
  Cursor next(state_.plan(), sort.ranges);
  for (const DomainRoom& share : shares)
    placer_.go_through({part.gang, {&key, share.domain}, false, false}, take_pods(next, share.members));
}

std::vector<DomainRoom> PodSetTrials::sum_by_domain(std::span<const std::pair<NodeId, std::int64_t>> nodes,
                                                    const LabelColumn& key) {
  if (sums_.size() < key.domain_count()) sums_.resize(key.domain_count());
  std::vector<DomainRoom> rooms;
  for (const auto& [node, room] : nodes) {
    if (sums_[key[node]] == 0) rooms.push_back({0, key[node]});
    sums_[key[node]] += room;
  }
  for (DomainRoom& room : rooms) room.members = std::exchange(sums_[room.domain], 0);
  return rooms;
}

}  // namespace stowage::host
