#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "simulate/job_runner.h"

namespace stowage::simulate {

/// Says which waiting jobs the scheduler gets, and when: the four ways of queueing.
class Dispatcher {
 public:
  /// The arguments must outlive it.
  Dispatcher(JobRunner& runner, const Options& options, Warnings& warnings);

  /// Starts all that may start now, and goes on until nobody more is evicted.
  void dispatch();
  /// The earliest start of a booking, or `kNever`.
  Time next_booked_start() const { return booked_starts_.empty() ? kNever : *booked_starts_.begin(); }
  /// In order.
  std::vector<JobId> all_waiting();

 private:
  bool may_start(const Lane& lane);
  bool is_followed(const Lane& lane) const { return lane.local_sort && runner_.cluster().follows(*lane.local_sort); }
  bool is_upset() const { return runner_.upsets() != upsets_seen_; }
  void add_in_order(const WaitingJobs& waiting, absl::FunctionRef<bool(const Lane&)> is_wanted,
                    std::vector<JobId>& jobs);

  void start_pending();
  void place_pending();

  bool try_job(Turns::Turn turn, const host::KeptRoom& kept, bool may_preempt);
  void warn_of_passing_over(JobId job);
  /// Returns the first job that must wait for room.
  std::optional<Turns::Turn> start_from_head();
  void backfill_around(Turns::Turn head);

  void book_all();
  /// Returns false if it has evicted pods.
  bool rebook(Turns::Turn turn, bool is_first);
  void cancel_booking(JobId job);
  void cancel_all_bookings();

  JobRunner& runner_;
  Occupancy& occupancy_;
  Timetable* timetable_;
  Queueing queueing_;
  bool takes_shortcuts_;
  Warnings& warnings_;
  Turns turns_;

  std::uint64_t upsets_seen_ = 0;
  std::uint64_t openings_seen_ = 0;
  absl::flat_hash_map<JobId, Timetable::Booking> bookings_;
  std::multiset<Time> booked_starts_;
  std::set<JobId> passed_over_;
};

}  // namespace stowage::simulate
