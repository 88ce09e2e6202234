#include "simulate/dispatcher.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace stowage::simulate {

Dispatcher::Dispatcher(JobRunner& runner, const Options& options, Warnings& warnings)
    : runner_(runner),
      occupancy_(runner.occupancy()),
      timetable_(occupancy_.timetable()),
      queueing_(options.queueing),
      takes_shortcuts_(options.placing.backend != BackendKind::kReference),
      warnings_(warnings),
      turns_(runner.usage()) {}

void Dispatcher::dispatch() {
  do {
    if (is_upset()) cancel_all_bookings();
    upsets_seen_ = runner_.upsets();
    start_pending();
    if (is_upset() || runner_.batch_queue().lanes().empty()) continue;
    if (queueing_ == Queueing::kConservative) {
      book_all();
    } else if (const auto head = start_from_head(); head && queueing_ == Queueing::kEasy) {
      backfill_around(*head);
    }
  } while (is_upset());
}

bool Dispatcher::may_start(const Lane& lane) {
  return !takes_shortcuts_ || occupancy_.has_room_for(lane) || occupancy_.may_evict_for(lane);
}

void Dispatcher::add_in_order(const WaitingJobs& waiting, absl::FunctionRef<bool(const Lane&)> is_wanted,
                              std::vector<JobId>& jobs) {
  turns_.begin(waiting, is_wanted);
  while (const auto turn = turns_.next()) jobs.push_back(turn->job);
}

std::vector<JobId> Dispatcher::all_waiting() {
  std::vector<JobId> jobs;
  for (const WaitingJobs* waiting : {&runner_.pending(), &runner_.batch_queue()})
    add_in_order(
        *waiting, [](const Lane&) { return true; }, jobs);
  return jobs;
}

/// This does what one run on all pending pods would. No bind gives hope to a job that has had its turn here, and no
/// pod that starts here could be the victim of a later one.
void Dispatcher::start_pending() {
  turns_.begin(runner_.pending(), [&](const Lane& lane) { return may_start(lane); });
  while (const auto turn = turns_.next()) {
    const Lane& lane = *turn->lane;
    if (!is_followed(lane)) {
      if (may_start(lane)) return place_pending();
    } else if (occupancy_.has_room_for(lane) && runner_.start_followed(turn->job, {})) {
      continue;
    } else if (occupancy_.may_evict_for(lane)) {
      return place_pending();
    }
    turns_.skip_lane();
  }
}

/// A job that lacks room can be left out, unless it counts toward a quota or a gang, or an eviction may help it.
void Dispatcher::place_pending() {
  const auto has_bearing_on_others = [&](const Lane* lane) {
    return lane->is_of_cluster || occupancy_.may_evict_for(*lane);
  };
  const bool takes_all =
      runner_.cluster().has_quotas_or_policy() || std::ranges::any_of(runner_.pending().lanes(), has_bearing_on_others);
  std::vector<JobId> jobs;
  add_in_order(
      runner_.pending(), [&](const Lane& lane) { return takes_all || may_start(lane); }, jobs);
  const std::uint64_t binds = runner_.cluster().binds();
  runner_.place(jobs);
  if (runner_.cluster().binds() != binds) cancel_all_bookings();  // They may have taken booked room.
}

bool Dispatcher::try_job(Turns::Turn turn, const host::KeptRoom& kept, bool may_preempt) {
  const Lane& lane = *turn.lane;
  if (is_followed(lane) && occupancy_.has_room_for(lane) && runner_.start_followed(turn.job, kept)) return true;
  const bool may_evict = may_preempt && (!takes_shortcuts_ || occupancy_.may_evict_for(lane));
  if (!may_evict && (is_followed(lane) || !occupancy_.has_room_for(lane))) return false;
  return runner_.try_to_start(turn.job, kept, may_preempt);
}

/// The job has the resources, and the scheduler has refused it all the same.
void Dispatcher::warn_of_passing_over(JobId job) {
  if (runner_.cluster().has_quotas_or_policy() || !passed_over_.insert(job).second) return;
  warnings_.add("these jobs were passed over while they lacked something other than resources, which no booking covers",
                runner_.roster().outcomes[job].name);
}

std::optional<Turns::Turn> Dispatcher::start_from_head() {
  turns_.begin(runner_.batch_queue(), [](const Lane&) { return true; });
  while (const auto turn = turns_.next()) {
    const bool has_started = try_job(*turn, {}, true);
    if (is_upset()) break;
    if (has_started) continue;
    if (occupancy_.has_room_for(*turn->lane)) {
      warn_of_passing_over(turn->job);
    } else if (occupancy_.will_have_room_for(*turn->lane)) {
      return turn;
    }
    turns_.skip_lane();
  }
  return std::nullopt;
}

void Dispatcher::backfill_around(Turns::Turn head) {
  const auto estimate_of = [&](JobId job) { return runner_.roster().jobs[job].estimate; };
  std::optional<Timetable::Booking> booking;
  bool is_booked = false;  // That can wait until some job has room.
  absl::flat_hash_set<const Lane*> would_delay_head;
  while (const auto turn = turns_.next()) {
    if (!occupancy_.has_room_for(*turn->lane)) {
      turns_.skip_lane();
      continue;
    }
    if (!std::exchange(is_booked, true)) booking = timetable_->book(head.lane->ask, estimate_of(head.job));
    if (!booking || runner_.now() + estimate_of(turn->job) <= booking->start) {
      if (!try_job(*turn, {}, false)) turns_.skip_lane();
    } else if (!would_delay_head.contains(turn->lane)) {
      const auto kept = timetable_->room_to_keep(turn->lane->ask, estimate_of(turn->job));
      if (!kept || !try_job(*turn, *kept, false)) would_delay_head.insert(turn->lane);
    }
  }
  if (booking) timetable_->cancel(*booking);
}

void Dispatcher::book_all() {
  const bool has_opened = std::exchange(openings_seen_, runner_.openings()) != runner_.openings();
  const bool may_move = has_opened || next_booked_start() <= runner_.now();
  turns_.begin(runner_.batch_queue(), [](const Lane&) { return true; });
  bool is_first = true;
  while (const auto turn = turns_.next()) {
    if ((may_move || !bookings_.contains(turn->job)) && !rebook(*turn, is_first)) return;
    is_first &= !bookings_.contains(turn->job);
  }
}

bool Dispatcher::rebook(Turns::Turn turn, bool is_first) {
  const Ask& ask = turn.lane->ask;
  const Time estimate = runner_.roster().jobs[turn.job].estimate;
  cancel_booking(turn.job);
  if (is_first && !occupancy_.has_room_for(*turn.lane) && try_job(turn, {}, true)) return false;
  auto booking = occupancy_.will_have_room_for(*turn.lane) ? timetable_->book(ask, estimate) : std::nullopt;
  if (!booking) return true;
  if (booking->start > runner_.now()) {
    booked_starts_.insert(booking->start);
    bookings_.emplace(turn.job, *std::move(booking));
    return true;
  }
  timetable_->cancel(*booking);
  const auto kept = timetable_->room_to_keep(ask, estimate);
  if (!kept || !try_job(turn, *kept, false)) warn_of_passing_over(turn.job);
  return true;
}

void Dispatcher::cancel_all_bookings() {
  for (const auto& [job, booking] : std::exchange(bookings_, {})) timetable_->cancel(booking);
  booked_starts_.clear();
}

void Dispatcher::cancel_booking(JobId job) {
  const auto booking = bookings_.extract(job);
  if (!booking) return;
  timetable_->cancel(booking.mapped());
  booked_starts_.erase(booked_starts_.find(booking.mapped().start));
}

}  // namespace stowage::simulate
