#include "simulate/timetable.h"

#include <algorithm>
#include <numeric>

#include "model/sort_unique.h"

namespace stowage::simulate {

Timetable::Timetable(const Needs& needs, Room& room)
    : needs_(needs), room_(room), width_(needs.resources().size()), room_by_node_(needs.node_count(), kUnlisted) {
  for (NodeIndex node{}; node < needs.node_count(); ++node)
    steps_.push_back({{INT64_MIN}, {room.free_on(node), room.free_on(node) + width_}});
}

void Timetable::take(NodeIndex node, Time from, Time until, const Load& load, std::int64_t times) {
  if (until != kNever) {
    const auto release = releases_.try_emplace({until, node}).first;
    if ((release->second += times) == 0) releases_.erase(release);
  }
  if (until <= now_) return;
  Steps& steps = steps_[node];
  const std::ptrdiff_t past = std::ranges::upper_bound(steps.times, now_) - steps.times.begin() - 1;
  steps.times.erase(steps.times.begin(), steps.times.begin() + past);
  steps.free.erase(steps.free.begin(), steps.free.begin() + past * std::ssize(load));

  const std::size_t first = from <= now_ ? 0 : split_at(steps, from);
  const std::size_t end = until == kNever ? steps.times.size() : split_at(steps, until);
  for (std::size_t step = first; step < end; ++step) {
    for (std::size_t i = 0; i < width_; ++i) steps.free[step * width_ + i] -= times * load[i];
  }
  merge_at(steps, end);
  merge_at(steps, first);
}

std::size_t Timetable::split_at(Steps& steps, Time time) const {
  const auto next = std::ranges::lower_bound(steps.times, time);
  const std::size_t step = next - steps.times.begin();
  if (next != steps.times.end() && *next == time) return step;
  steps.times.insert(next, time);
  const auto added = steps.free.insert(steps.free.begin() + static_cast<std::ptrdiff_t>(step * width_), width_, 0);
  std::copy_n(&steps.free[(step - 1) * width_], width_, added);
  return step;
}

void Timetable::merge_at(Steps& steps, std::size_t step) const {
  if (step == 0 || step >= steps.times.size()) return;
  const auto width = static_cast<std::ptrdiff_t>(width_);
  const auto free = steps.free.begin() + static_cast<std::ptrdiff_t>(step) * width;
  if (!std::equal(free - width, free, free)) return;
  steps.free.erase(free, free + width);
  steps.times.erase(steps.times.begin() + static_cast<std::ptrdiff_t>(step));
}

void Timetable::enter(const Booking& booking, int sign) {
  for (const auto& [node, need, count] : booking.seats) {
    take(node, booking.start, booking.end, need->amounts, sign * count);
    if ((seats_by_node_[node] += sign * count) == 0) seats_by_node_.erase(node);
  }
}

Load Timetable::least_free(NodeIndex node, Time from, Time until, const Need* need) const {
  const Steps& steps = steps_[node];
  Load least(width_, INT64_MAX);
  std::size_t step = std::ranges::upper_bound(steps.times, from) - steps.times.begin() - 1;
  for (bool suffices = true; suffices && step < steps.times.size() && steps.times[step] < until; ++step) {
    for (std::size_t i = 0; i < width_; ++i) {
      least[i] = std::min(least[i], steps.free[step * width_ + i]);
      suffices &= need == nullptr || need->amounts[i] == 0 || need->amounts[i] <= least[i];
    }
  }
  return least;
}

std::int32_t Timetable::measure(NodeIndex node, const Ask& ask, const Booking& when) {
  std::int32_t domain = Need::kUnsuited;
  for (const Ask::Part& part : ask.parts) domain = std::max(domain, part.need->domains->by_node[node]);
  if (domain == Need::kUnsuited) return domain;
  const Load least = least_free(node, when.start, when.end, ask.parts.size() == 1 ? ask.parts.front().need : nullptr);
  std::int64_t room = 0;
  for (const auto& [need, count] : ask.parts) {
    if (need->domains->by_node[node] != Need::kUnsuited) room += std::min(count, need->copies_in(least.data()));
  }
  if (room_by_node_[node] == kUnlisted) {
    if (room == 0) return Need::kUnsuited;
    listed_.emplace_back(domain, node);
    room_by_node_[node] = 0;
  }
  room_by_domain_[domain] += room - std::exchange(room_by_node_[node], room);
  return room > 0 ? domain : Need::kUnsuited;
}

void Timetable::measure_present_room(const Ask& ask, const Booking& when, std::vector<std::int32_t>& domains) {
  for (const auto& [need, count] : ask.parts) {
    const std::span<const std::int64_t> copies = room_.copies_of(*need);
    std::int64_t unseen = std::accumulate(copies.begin(), copies.end(), std::int64_t{0});
    for (NodeIndex node{}; unseen > 0; ++node) {
      const std::int64_t here =
          need->domains->by_node[node] != Need::kUnsuited ? need->copies_in(room_.free_on(node)) : 0;
      if (here > 0) domains.push_back(measure(node, ask, when));
      unseen -= here;
    }
  }
}

std::optional<Timetable::Booking> Timetable::book(const Ask& ask, Time seconds) {
  for (const auto& [domain, node] : listed_) room_by_node_[node] = kUnlisted;
  listed_.clear();
  room_by_domain_.assign(ask.domain_count(), 0);

  Booking booking{now_, now_ + seconds};
  std::vector<std::int32_t> gainers;
  measure_present_room(ask, booking, gainers);
  for (auto release = releases_.begin();;) {
    std::erase_if(gainers, [&](std::int32_t each) { return each < 0 || room_by_domain_[each] < ask.minimum; });
    sort_unique(gainers);
    if (std::ranges::any_of(gainers, [&](std::int32_t domain) { return seat(ask, domain, booking); })) break;
    if (release == releases_.end()) return std::nullopt;
    gainers.clear();
    booking.start = std::max(now_, release->first.first);
    booking.end = booking.start + seconds;
    for (; release != releases_.end() && release->first.first <= booking.start; ++release)
      gainers.push_back(measure(release->first.second, ask, booking));
  }
  enter(booking, 1);
  return booking;
}

bool Timetable::seat(const Ask& ask, std::int32_t domain, Booking& booking) {
  std::vector<std::pair<NodeIndex, Load>> offers;
  for (const auto& [its_domain, node] : listed_) {
    if (its_domain == domain && room_by_node_[node] > 0 && measure(node, ask, booking) == domain)
      offers.emplace_back(node, least_free(node, booking.start, booking.end));
  }
  std::ranges::sort(offers, {}, [](const auto& offer) { return offer.first; });
  std::int64_t missing = ask.minimum;
  booking.seats.clear();
  for (auto [need, count] : ask.parts) {
    for (const bool spares_free_room : {true, false}) {
      for (auto& [node, free] : offers) {
        if (need->domains->by_node[node] == Need::kUnsuited || count == 0 || missing == 0) continue;
        Load usable = free;
        for (std::size_t i = 0; spares_free_room && i < width_; ++i)
          usable[i] -= std::max<std::int64_t>(room_.free_on(node)[i], 0);
        const std::int64_t seats = std::min({count, missing, need->copies_in(usable.data())});
        if (seats == 0) continue;
        booking.seats.push_back({node, need, seats});
        for (std::size_t i = 0; i < width_; ++i) free[i] -= seats * need->amounts[i];
        count -= seats;
        missing -= seats;
      }
    }
  }
  return missing == 0;
}

std::optional<host::KeptRoom> Timetable::room_to_keep(const Ask& ask, Time seconds) {
  std::vector<std::pair<NodeIndex, Load>> kept;
  std::int64_t pods = 0;
  for (const auto& [node, seats] : seats_by_node_) {
    Load amounts = least_free(node, now_, now_ + seconds);
    for (std::size_t i = 0; i < width_; ++i) amounts[i] = room_.free_on(node)[i] - amounts[i];
    if (std::ranges::max(amounts) > 0) kept.emplace_back(node, std::move(amounts));
  }
  for (const auto& [need, count] : ask.parts) {
    const std::span<const std::int64_t> by_domain = room_.copies_of(*need);
    std::int64_t copies = std::accumulate(by_domain.begin(), by_domain.end(), std::int64_t{0});
    for (const auto& [node, amounts] : kept) {
      if (need->domains->by_node[node] == Need::kUnsuited) continue;
      Load left = amounts;
      for (std::size_t i = 0; i < width_; ++i) left[i] = room_.free_on(node)[i] - amounts[i];
      copies -= need->copies_in(room_.free_on(node)) - need->copies_in(left.data());
    }
    pods += std::min(count, copies);
  }
  if (pods < ask.minimum) return std::nullopt;
  host::KeptRoom room;
  for (const auto& [node, amounts] : kept) room.emplace_back(node, needs_.as_resources(amounts));
  return room;
}

}  // namespace stowage::simulate
