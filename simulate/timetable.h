#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "simulate/room.h"

namespace stowage::simulate {

/// What each node will have free if every job runs for its estimate, and the jobs that are booked into that.
class Timetable {
 public:
  struct Booking {
    struct Seats {
      NodeIndex node{};
      const Need* need = nullptr;
      std::int64_t count = 0;
    };

    Time start = 0;
    Time end = 0;
    absl::InlinedVector<Seats, 1> seats;
  };

  /// `room` is the present, and must be changed along with this. The arguments must outlive it.
  Timetable(const Needs& needs, Room& room);

  void advance_to(Time now) { now_ = now; }
  /// From now on. A negative number of times undoes it.
  void take(NodeIndex node, Time until, const Load& load, std::int64_t times) { take(node, now_, until, load, times); }

  /// For the earliest time at which the job has room for so long, if there is one. The first domain by name that has
  /// room then is taken. Its nodes give seats in their order: first in the room that ending jobs leave, and then in the
  /// room that is free already.
  std::optional<Booking> book(const Ask& ask, Time seconds);
  void cancel(const Booking& booking) { enter(booking, -1); }

  /// What a job that runs from now for so long must leave to the bookings. Nothing if the rest is too little for it.
  std::optional<host::KeptRoom> room_to_keep(const Ask& ask, Time seconds);

 private:
  /// A node's free amounts from each of some times on. The first is not in the future.
  struct Steps {
    std::vector<Time> times;
    std::vector<std::int64_t> free;
  };

  void take(NodeIndex node, Time from, Time until, const Load& load, std::int64_t times);
  std::size_t split_at(Steps& steps, Time time) const;
  void merge_at(Steps& steps, std::size_t step) const;
  void enter(const Booking& booking, int sign);
  /// It may stop early once there is too little for `need`, unless that is null.
  Load least_free(NodeIndex node, Time from, Time until, const Need* need = nullptr) const;

  /// Brings the node's part of `room_by_domain_` up to date, and returns its domain if it has room.
  std::int32_t measure(NodeIndex node, const Ask& ask, const Booking& when);
  void measure_present_room(const Ask& ask, const Booking& when, std::vector<std::int32_t>& domains);
  bool seat(const Ask& ask, std::int32_t domain, Booking& booking);

  const Needs& needs_;
  Room& room_;
  std::size_t width_;
  Time now_ = 0;
  std::vector<Steps> steps_;
  std::map<std::pair<Time, NodeIndex>, std::int64_t> releases_;  ///< The only times at which a node gains room.
  absl::flat_hash_map<NodeIndex, std::int64_t> seats_by_node_;

  // For one search. A node's room is as it was last measured, which is no less than it has since.
  static constexpr std::int64_t kUnlisted = -1;
  std::vector<std::int64_t> room_by_node_;
  std::vector<std::pair<std::int32_t, NodeIndex>> listed_;  ///< With their domains.
  std::vector<std::int64_t> room_by_domain_;
};

}  // namespace stowage::simulate
