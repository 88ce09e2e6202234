#pragma once

#include "model/policy_outcome.h"
#include "reference/timetable.h"

namespace stowage::reference {

/// The bookings of one pass. No later pod may take what a booked pod needs at its start.
class Bookings {
 public:
  /// Members that go to one domain.
  struct Part {
    std::vector<PodIndex> members;
    std::size_t needed = 1;
    HeldDomain domain;  ///< Without a name, the first by name that has room.
  };

  struct Request {
    PodIndex turn{};
    const Gang* gang = nullptr;
    std::vector<Part> parts;
  };

  /// The arguments must outlive it.
  Bookings(const State& state, const Grants& grants) : state_(&state), timetable_(state, grants) {}

  const std::vector<Booking>& all() const { return bookings_; }

  /// A pod has come to a node, or with a negative sign left it.
  void note(const PodOnNode& on_node, int sign) { timetable_.add(on_node, sign); }

  /// Books the earliest time that there is room, unless that is now or never.
  void book(const Request& request);

  /// The booking that the pod would delay on every node, if it started now.
  std::optional<Explanation> hold(const Pod& pod) const;
  /// The one that it would delay on this node.
  std::optional<Objection> objection(const Pod& pod, NodeIndex node) const;

 private:
  /// A node that a pod may use, once it has room there.
  struct Seat {
    NodeIndex node{};
    std::vector<Need> needs;
  };
  using Seats = std::map<const QueueEntry*, std::vector<Seat>>;  ///< Each entry's are in order of name.
  using Seating = std::vector<std::pair<PodIndex, const Seat*>>;
  using SeatsByDomain = std::map<std::string, Seats>;

  SeatsByDomain seats_by_domain(const Part& part) const;
  bool seat_members(const Part& part, const Seats& seats, Time start, Seating& seating) const;
  bool has_room(const Need& need, Amount taken, Time start, Time end) const;
  const Booking* first_delayed(const Counter& counter, Amount amount, Time start, Time end) const;
  const Booking* first_delayed(const Need& need, const Pod& pod) const;
  Time end_of(const Pod& pod, Time start) const;
  void record(const Request& request, const Seating& seating, Time start);

  const State* state_;
  Timetable timetable_;
  std::vector<Booking> bookings_;
  /// The limits that booked pods must find unbroken at their start, each with its position in `bookings_`.
  std::map<Counter, std::vector<std::pair<Amount, std::size_t>>> limits_;
};

}  // namespace stowage::reference
