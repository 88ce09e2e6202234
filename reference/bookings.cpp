#include "reference/bookings.h"

#include <algorithm>

#include "model/policy_wording.h"
#include "model/tie_break.h"
#include "reference/filters.h"

namespace stowage::reference {
namespace {

/// Whether the pod's queue allows the node, and so do the filters that look at no other pod.
bool may_ever_use(const Node& node, const QueueEntry& entry, const Policy& policy) {
  return policy.queues()[policy.queue_of(*entry.pod)].nodes.matches(node.labels) &&
         std::ranges::none_of(entry.profile->plugins(Stage::kFilter), [&](Plugin plugin) {
           return lasting_refusal(plugin, *entry.pod->spec, *entry.profile, node).has_value();
         });
}

/// Whether what one replica has of its own, a node that it is pinned to and its volumes, would suit the node if empty.
bool suits_replica(NodeIndex node, PodIndex pod, const State& state) {
  const QueueEntry& entry = state.backlog.entry_of(pod);
  if (!entry.pinned_to.empty() && entry.pinned_to[pod - entry.first] != node) return false;
  const Mounts* mounts = state.claims.mounts_of(pod);
  return mounts == nullptr || std::ranges::all_of(entry.profile->plugins(Stage::kFilter), [&](Plugin plugin) {
           return state.volume_filters.refusals(plugin, *mounts, state.cluster.nodes[node], {}).empty();
         });
}

bool are_copies(const Pod& a, const Pod& b, const Policy& policy) {
  return *a.spec == *b.spec && Policy::user_of(a) == Policy::user_of(b) && policy.queue_of(a) == policy.queue_of(b) &&
         policy.run_seconds_of(a) == policy.run_seconds_of(b);
}

}  // namespace

void Bookings::book(const Request& request) {
  std::vector<SeatsByDomain> domains;
  for (const Part& part : request.parts) domains.push_back(seats_by_domain(part));
  for (const Time start : timetable_.times_of_change()) {
    Seating seating;
    std::size_t part = 0;
    const auto takes_part = [&](const auto& domain) {
      return seat_members(request.parts[part], domain.second, start, seating);
    };
    while (part < domains.size() && std::ranges::any_of(domains[part], takes_part)) ++part;
    if (part < domains.size()) continue;
    if (start > state_->backlog.now()) record(request, seating, start);
    return;
  }
}

Bookings::SeatsByDomain Bookings::seats_by_domain(const Part& part) const {
  const Backlog& backlog = state_->backlog;
  std::set<const QueueEntry*> entries;
  for (const PodIndex member : part.members) entries.insert(&backlog.entry_of(member));
  SeatsByDomain domains;
  for (const NodeIndex node : tie_break_order(backlog.nodes(), std::nullopt)) {
    const std::optional<std::string> domain = part.domain.level.domain_of(backlog.nodes()[node].labels);
    if (!domain || (part.domain.name && part.domain.name != domain)) continue;
    for (const QueueEntry* entry : entries) {
      std::vector<Seat>& seats = domains[*domain][entry];
      if (may_ever_use(backlog.nodes()[node], *entry, *backlog.policy()))
        seats.push_back({node, timetable_.all_needs(node, *entry->pod, entry->profile)});
    }
  }
  return domains;
}

/// Each member in turn takes the first seat that has room, if there is one, until there are enough. If there are not,
/// `seating` stays as it was.
bool Bookings::seat_members(const Part& part, const Seats& seats, Time start, Seating& seating) const {
  const Backlog& backlog = state_->backlog;
  const std::size_t before = seating.size();
  std::map<Counter, Amount> taken;
  for (const auto& [member, seat] : seating) {
    for (const Need& need : seat->needs) taken[need.counter] += need.amount;
  }
  for (const PodIndex member : part.members) {
    const QueueEntry& entry = backlog.entry_of(member);
    const Time end = end_of(*entry.pod, start);
    const auto is_met = [&](const Need& need) {
      return has_room(need, taken.contains(need.counter) ? taken.at(need.counter) : 0, start, end);
    };
    const auto holds_copy = [&](NodeIndex node) {
      return std::ranges::any_of(seating, [&](const auto& seated) {
        if (seated.second->node != node) return false;
        const QueueEntry& other = backlog.entry_of(seated.first);
        return are_copies(*other.pod, *entry.pod, *backlog.policy()) && fits_only_once(other, backlog.nodes()[node]);
      });
    };
    const auto seat = std::ranges::find_if(seats.at(&entry), [&](const Seat& each) {
      return std::ranges::all_of(each.needs, is_met) && !holds_copy(each.node) &&
             suits_replica(each.node, member, *state_);
    });
    if (seat == seats.at(&entry).end()) continue;
    seating.emplace_back(member, &*seat);
    if (seating.size() == before + part.needed) return true;
    for (const Need& need : seat->needs) taken[need.counter] += need.amount;
  }
  seating.resize(before);
  return false;
}

/// `taken` is what the members that have been seated already need of the same counter.
bool Bookings::has_room(const Need& need, Amount taken, Time start, Time end) const {
  if (need.limit && timetable_.used_at(start, need.counter) + taken + need.amount > *need.limit) return false;
  return need.amount == 0 || first_delayed(need.counter, taken + need.amount, start, end) == nullptr;
}

/// The first booking that could not start if so much more were in use from `start` until `end`, or null.
const Booking* Bookings::first_delayed(const Counter& counter, Amount amount, Time start, Time end) const {
  const auto found = limits_.find(counter);
  if (found == limits_.end()) return nullptr;
  for (const auto& [limit, position] : found->second) {
    const Booking& booking = bookings_[position];
    if (start <= booking.start && booking.start < end && timetable_.used_at(booking.start, counter) + amount > limit)
      return &booking;
  }
  return nullptr;
}

/// The same for a pod that starts now.
const Booking* Bookings::first_delayed(const Need& need, const Pod& pod) const {
  const Time now = state_->backlog.now();
  return need.amount > 0 ? first_delayed(need.counter, need.amount, now, end_of(pod, now)) : nullptr;
}

Time Bookings::end_of(const Pod& pod, Time start) const {
  return end_of_run(start, state_->backlog.policy()->run_seconds_of(pod), start);
}

void Bookings::record(const Request& request, const Seating& seating, Time start) {
  const Backlog& backlog = state_->backlog;
  const std::string booker =
      request.gang != nullptr ? "gang " + request.gang->name : backlog.qualified_name(request.turn);
  Booking booking{request.turn, request.gang, start, {}, {Refusal::kBooked, booker}};
  for (const auto& [member, seat] : seating) {
    const Pod& pod = *backlog.entry_of(member).pod;
    booking.seats.emplace_back(member, seat->node);
    timetable_.add(pod, seat->node, start, end_of(pod, start), 1);
    for (const Need& need : seat->needs) {
      if (need.limit) limits_[need.counter].emplace_back(*need.limit, bookings_.size());
    }
  }
  bookings_.push_back(std::move(booking));
}

std::optional<Explanation> Bookings::hold(const Pod& pod) const {
  const Policy& policy = *state_->backlog.policy();
  for (const Need& need : timetable_.needs_anywhere(pod)) {
    const Booking* booking = first_delayed(need, pod);
    if (booking == nullptr) continue;
    return explain_booked_counter(need.rule != nullptr ? at_limit(*need.set, *need.rule).resource
                                                       : describe_grant_of(policy, policy.queue_of(pod)),
                                  booking->objection.resource);
  }
  return std::nullopt;
}

std::optional<Objection> Bookings::objection(const Pod& pod, NodeIndex node) const {
  if (bookings_.empty()) return std::nullopt;
  for (const Need& need : timetable_.needs_on(node, pod)) {
    if (const Booking* booking = first_delayed(need, pod)) return booking->objection;
  }
  return std::nullopt;
}

}  // namespace stowage::reference
