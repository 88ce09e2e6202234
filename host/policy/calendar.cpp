#include "host/policy/calendar.h"

#include <algorithm>
#include <set>

#include "model/tie_break.h"

namespace stowage::host {

/// Walks through the events, and tries to seat the members whenever their nodes' rooms add up.
class Calendar::Search {
 public:
  Search(Calendar& calendar, const Request& request)
      : calendar_(calendar), meters_(calendar.meters_), nodes_(calendar.backlog_.nodes()), request_(request) {
    for (const Part& part : request.parts) {
      Rooms& rooms = parts_.emplace_back(Rooms{&part, std::vector<std::int64_t>(nodes_.size())});
      for (const Member& member : part.members) {
        auto sort = std::ranges::find_if(sorts_, [&](const Sort& each) { return are_alike(*each.sample, member); });
        if (sort == sorts_.end())
          sort = sorts_.insert(sort, {&member, std::vector<std::optional<bool>>(nodes_.size())});
        ++sort->members;
        if (sort->entries.empty() || sort->entries.back() != member.entry) sort->entries.push_back(member.entry);
        rooms.sorts.insert(rooms.sort_of_member.emplace_back(sort - sorts_.begin()));
      }
      needed_ += part.needed;
    }
  }

  Answer run() && {
    for (NodeIndex node{}; node < nodes_.size(); ++node) measure(node);
    if (seat_in_any_domain()) return Answer::kHasRoomNow;
    std::vector<NodeIndex> changed;
    for (auto event = calendar_.events_.begin(); event != calendar_.events_.end(); changed.clear()) {
      for (time_ = std::get<Time>(event->first);
           event != calendar_.events_.end() && std::get<Time>(event->first) == time_; ++event) {
        charge(*std::get<const Account*>(event->first), changed.emplace_back(std::get<NodeIndex>(event->first)),
               event->second, shifts_);
      }
      for (const NodeIndex node : changed) measure(node);
      if (seat_in_any_domain()) return record(), Answer::kBooked;
    }
    return Answer::kNeverHasRoom;
  }

 private:
  using Charges = absl::flat_hash_map<Counter, Amount>;

  /// Members that differ at most in their labels, volumes and pins.
  struct Sort {
    const Member* sample = nullptr;
    std::vector<std::optional<bool>> suits;  ///< By node.
    std::int64_t members = 0;
    std::vector<const QueueEntry*> entries;
    std::optional<bool> all_exclude_copies;  ///< On the nodes where the sample does.
  };

  struct Domain {
    std::int64_t room = 0;
    std::set<std::uint32_t> ranks;  ///< Of the nodes that have any.
  };

  /// The room for one part of the request.
  struct Rooms {
    const Part* part = nullptr;
    std::vector<std::int64_t> by_node;
    std::vector<std::size_t> sort_of_member;
    std::set<std::size_t> sorts;
    absl::flat_hash_map<std::string, Domain> domains;
    std::set<std::string> roomy_domains;
  };

  static bool are_alike(const Member& a, const Member& b) {
    const auto likeness = [](const Member& each) {
      return std::tie(each.account->queue, each.account->user, each.account->run_seconds, *each.entry->pod->spec);
    };
    return a.account == b.account || likeness(a) == likeness(b);
  }

  static void charge(const Account& account, NodeIndex node, int pods, Charges& charges) {
    account.for_each_line(node, [&](const Line& line) {
      if (line.is_charged()) charges[line.counter(node)] += Amount{pods} * line.amount;
    });
  }

  static Amount read(const Charges& charges, Counter counter) {
    const auto found = charges.find(counter);
    return found != charges.end() ? found->second : 0;
  }

  Time end_of(const Member& member) const { return end_of_run(time_, member.account->run_seconds, time_); }

  /// What is left under the line's limit by now, if it has one, with the members that are seated.
  std::optional<Amount> left_under(const Line& line, const Member& member, NodeIndex node) const {
    const Profile& profile = *member.entry->profile;
    const Counter counter = line.counter(node);
    const auto under = [&](Amount limit) {
      return limit - meters_.used(counter) - read(shifts_, counter) - read(seated_, counter);
    };
    if (line.is_enforced()) return under(line.cap->limit);
    if (line.kind != Line::Kind::kHolding) return std::nullopt;
    const std::optional<std::int64_t> supply = line.cap->supply(line.cap->resource, profile, nodes_[node]);
    return supply ? std::optional(under(*supply)) : std::nullopt;
  }

  /// Lowers `copies` to as many as the line has room for.
  void narrow(const Line& line, const Member& member, NodeIndex node, std::int64_t& copies) const {
    const std::optional<Amount> left = copies > 0 ? left_under(line, member, node) : std::nullopt;
    if (left && (line.is_charged() || *left < line.amount))
      copies = static_cast<std::int64_t>(std::clamp<Amount>(*left / line.amount, 0, copies));
  }

  bool suits_own_needs(const Member& member, NodeIndex node) const {
    const QueueEntry& entry = *member.entry;
    if (!entry.pinned_to.empty() && entry.pinned_to[member.pod - entry.first] != node) return false;
    return rules_.rules.suit_pod(rules_.nodes.id_of(node), entry, member.pod);
  }

  bool suits(Sort& sort, NodeIndex node) const {
    std::optional<bool>& known = sort.suits[node];
    if (!known) {
      known = sort.sample->account->reaches(node) &&
              rules_.rules.suit_class(rules_.nodes.id_of(node), rules_.class_of(sort.sample->pod)) &&
              (sort.members > 1 || suits_own_needs(*sort.sample, node));
    }
    return *known;
  }

  /// Whether a pod shares a node with its like can depend on its own labels, so one member does not speak for all.
  bool fits_only_once(Sort& sort, NodeIndex node) const {
    const auto excludes_copies = [&](const QueueEntry* entry) { return Rules::exclude_copies(*entry, nodes_[node]); };
    if (!excludes_copies(sort.sample->entry)) return false;
    if (!sort.all_exclude_copies) sort.all_exclude_copies = std::ranges::all_of(sort.entries, excludes_copies);
    return *sort.all_exclude_copies;
  }

  void measure(NodeIndex node) {
    for (Rooms& rooms : parts_) measure(node, rooms);
  }

  /// Brings up to date the node's room, which no seating there can exceed.
  void measure(NodeIndex node, Rooms& rooms) {
    const Part& part = *rooms.part;
    const std::optional<std::string> name = part.level.domain_of(nodes_[node].labels);
    if (!name || (part.domain && *part.domain != *name)) return;
    std::int64_t room = 0;
    for (const std::size_t index : rooms.sorts) {
      Sort& sort = sorts_[index];
      std::int64_t copies = fits_only_once(sort, node) ? 1 : sort.members;
      sort.sample->account->find_on(node, [&](const Line& line) {
        if (line.is_per_node) narrow(line, *sort.sample, node, copies);
        return copies == 0;
      });
      room += copies > 0 && suits(sort, node) ? copies : 0;
    }
    if (room == rooms.by_node[node]) return;
    Domain& domain = rooms.domains[*name];
    domain.room += room - std::exchange(rooms.by_node[node], room);
    if (room > 0) domain.ranks.insert(calendar_.ranks_[node]);
    if (room == 0) domain.ranks.erase(calendar_.ranks_[node]);
    if (std::cmp_less(domain.room, part.needed)) {
      rooms.roomy_domains.erase(*name);
    } else {
      rooms.roomy_domains.insert(*name);
    }
  }

  /// Each part in turn takes the first domain by name that seats it.
  bool seat_in_any_domain() {
    if (std::ranges::any_of(parts_, [](const Rooms& each) { return each.roomy_domains.empty(); })) return false;
    std::int64_t allowed = 0;
    for (const Sort& sort : sorts_) {
      std::int64_t copies = sort.members;
      for (const Line& line : sort.sample->account->shared) narrow(line, *sort.sample, kAnyNode, copies);
      allowed += copies;
    }
    const auto is_seated = [&](const Rooms& rooms) {
      return std::ranges::any_of(rooms.roomy_domains,
                                 [&](const std::string& name) { return seat_in(rooms, rooms.domains.at(name)); });
    };
    if (std::cmp_greater_equal(allowed, needed_) && std::ranges::all_of(parts_, is_seated)) return true;
    seats_.clear();
    seated_.clear();
    taken_.clear();
    return false;
  }

  /// Each member takes the first node by name. If too few do, the seats stay as they were.
  bool seat_in(const Rooms& rooms, const Domain& domain) {
    auto before = std::tuple(seats_, seated_, taken_);
    const std::vector<Member>& members = rooms.part->members;
    const std::size_t enough = seats_.size() + rooms.part->needed;
    std::vector next_of_sort(sorts_.size(), domain.ranks.begin());
    for (std::size_t i = 0; i < members.size() && seats_.size() < enough; ++i) {
      const Member& member = members[i];
      const std::size_t sort = rooms.sort_of_member[i];
      const auto node_at = [&](std::uint32_t rank) { return calendar_.nodes_by_name_[rank]; };
      const auto has_room = [&](std::uint32_t rank) { return has_seat(sort, node_at(rank)); };
      auto& next = next_of_sort[sort];
      next = std::find_if(next, domain.ranks.end(), has_room);
      const auto rank = std::find_if(next, domain.ranks.end(), [&](std::uint32_t each) {
        return suits_own_needs(member, node_at(each)) && has_room(each);
      });
      if (rank == domain.ranks.end()) continue;
      const NodeIndex node = seats_.emplace_back(&member, node_at(*rank)).second;
      charge(*member.account, node, 1, seated_);
      if (Rules::exclude_copies(*member.entry, nodes_[node])) taken_.emplace(sort, node);
    }
    if (seats_.size() == enough) return true;
    std::tie(seats_, seated_, taken_) = std::move(before);
    return false;
  }

  bool has_seat(std::size_t sort, NodeIndex node) {
    const Member& member = *sorts_[sort].sample;
    std::int64_t copies = suits(sorts_[sort], node) && !taken_.contains({sort, node}) ? 1 : 0;
    member.account->for_each_line(node, [&](const Line& line) {
      narrow(line, member, node, copies);
      const Counter counter = line.counter(node);
      if (copies > 0 && line.is_charged() &&
          meters_.guard_against(counter, read(seated_, counter) + line.amount, time_, end_of(member)) != nullptr) {
        copies = 0;
      }
    });
    return copies > 0;
  }

  void record() {
    const auto number = static_cast<std::uint32_t>(calendar_.bookings_.size());
    const Gang* gang = request_.gang;
    Booking& booking = calendar_.bookings_.emplace_back(Booking{request_.turn, gang, time_});
    booking.objection = {Refusal::kBooked,
                         gang != nullptr ? "gang " + gang->name : calendar_.backlog_.qualified_name(request_.turn)};
    for (const auto& [member, node] : seats_) {
      booking.seats.emplace_back(member->pod, node);
      meters_.book(*member->account, node, time_, end_of(*member), number);
      for (const auto& [time, change] : {std::pair(time_, 1), {end_of(*member), -1}}) {
        calendar_.note(time, *member->account, node, change);
        calendar_.booked_events_.emplace_back(Event{time, node, member->account}, change);
      }
    }
    for (const auto& seat : seats_) {
      seat.first->account->for_each_line(seat.second, [&](const Line& line) {
        if (const std::optional<Amount> left = left_under(line, *seat.first, seat.second))
          meters_.add_guard(line, seat.second, {time_, *left - (line.is_charged() ? 0 : line.amount), number});
      });
    }
  }

  Calendar& calendar_;
  const RunRules& rules_ = calendar_.rules_;
  Meters& meters_;
  const std::vector<Node>& nodes_;
  const Request& request_;
  std::vector<Sort> sorts_;
  std::vector<Rooms> parts_;
  std::size_t needed_ = 0;

  Time time_ = calendar_.backlog_.now();
  Charges shifts_;  ///< From now until `time_`.

  std::vector<std::pair<const Member*, NodeIndex>> seats_;
  Charges seated_;
  std::set<std::pair<std::size_t, NodeIndex>> taken_;  ///< By a sort that shares no node with its like.
};

Calendar::Calendar(const Backlog& backlog, const RunRules& rules, Meters& meters)
    : backlog_(backlog),
      rules_(rules),
      meters_(meters),
      nodes_by_name_(tie_break_order(backlog.nodes(), std::nullopt)),
      ranks_(nodes_by_name_.size()) {
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) ranks_[nodes_by_name_[rank]] = rank;
}

Calendar::Answer Calendar::book(const Request& request) { return Search(*this, request).run(); }

void Calendar::cancel_bookings() {
  for (const auto& [event, change] : std::exchange(booked_events_, {}))
    note(std::get<Time>(event), *std::get<const Account*>(event), std::get<NodeIndex>(event), -change);
  bookings_.clear();
  meters_.drop_guards();
}

void Calendar::note(Time time, const Account& account, NodeIndex node, int change) {
  if (time == kNever) return;
  const auto event = events_.try_emplace({time, node, &account}).first;
  if ((event->second += change) == 0) events_.erase(event);
}

}  // namespace stowage::host
