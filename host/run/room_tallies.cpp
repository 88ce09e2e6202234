#include "host/run/room_tallies.h"

#include <algorithm>

namespace stowage::host {

std::vector<DomainRoom> DomainRooms::all() const {
  std::vector<DomainRoom> all(domains.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {rooms[i], domains[i]};
  return all;
}

void TightestFirst::keep_only(ValueId domain) {
  const std::size_t place = std::ranges::find(all_.domains, domain) - all_.domains.begin();
  all_ = place < all_.domains.size() ? DomainRooms{all_.domains.subspan(place, 1), {all_.rooms[place]}} : DomainRooms();
}

std::optional<DomainRoom> TightestFirst::next() {
  const std::span<const std::int64_t> rooms = all_.rooms;
  auto found = std::ranges::find(rooms.subspan(from_), room_);
  if (found == rooms.end()) {
    std::int64_t least = INT64_MAX;
    for (const std::int64_t room : rooms) least = std::min(least, room > room_ ? room : INT64_MAX);
    if (least == INT64_MAX) return std::nullopt;
    room_ = least;
    found = std::ranges::find(rooms, room_);
  }
  from_ = found - rooms.begin() + 1;
  return DomainRoom{room_, all_.domains[from_ - 1]};
}

const RoomTallies::Order& RoomTallies::order_of(const LabelColumn& key) {
  const auto [entry, is_new] = orders_.try_emplace(&key);
  Order& order = entry->second;
  if (!is_new) return order;
  for (ValueId domain = 0; domain < key.domain_count(); ++domain) {
    if (key.size_of(domain) > 0) order.domains.push_back(domain);
  }
  std::ranges::sort(order.domains, {}, [&](ValueId domain) { return key.texts()[domain]; });
  order.places.resize(key.domain_count());
  for (std::uint32_t place = 0; place < order.domains.size(); ++place) order.places[order.domains[place]] = place;
  return order;
}

[[gnu::flatten]] const DomainRooms& RoomTallies::of(const PodRange& member, const LabelColumn& key) {
  constexpr std::size_t kMostKeptRows = std::size_t{1} << 24;
  const std::size_t rows = key.by_node().size();
  if (tallies_.size() * rows > kMostKeptRows) tallies_.clear();

  const Order& order = order_of(key);
  const PackedCluster& cluster = state_.cluster();
  const PodClass& pod_class = cluster.pod_class(member.class_id);
  pod_class.counts.catch_up();
  // Classes that differ only in how they score nodes share a tally. This must compare all that `copies_on` reads.
  const auto has_same_room = [&](const auto& each) {
    const PodClass& other = cluster.pod_class(each.first.first);
    return each.first.second == &key && other.demand == pod_class.demand && other.statics == pod_class.statics &&
           other.gpus == pod_class.gpus && !other.is_filtered_by_counts;
  };
  const auto shared = pod_class.is_filtered_by_counts ? tallies_.end() : std::ranges::find_if(tallies_, has_same_room);
  const auto [entry, is_new] =
      shared != tallies_.end() ? std::pair(shared, false) : tallies_.try_emplace({member.class_id, &key});
  Tally& tally = entry->second;
  if (is_new)
    tally = {{order.domains, std::vector<std::int64_t>(order.domains.size())}, std::vector<std::int64_t>(rows)};
  const auto count = [&](NodeId node) {
    if (!key.covers(node)) return;
    const std::int64_t room = cluster.rules().copies_on(node, cluster.nodes()[node], *member.entry, pod_class);
    tally.by_domain.rooms[order.places[key[node]]] += room - std::exchange(tally.by_row[node], room);
  };
  const std::span<const NodeId> touched = state_.touched();
  const std::span<const NodeId> news = touched.subspan(std::exchange(tally.touched_read, touched.size()));
  // A pod on one node can close others to a class that counts pods.
  const bool counts_all = is_new || news.size() > rows || (pod_class.is_filtered_by_counts && !news.empty());
  std::ranges::for_each(counts_all ? cluster.nodes().occupied_rows() : news, count);
  return tally.by_domain;
}

}  // namespace stowage::host
