#pragma once

#include <absl/functional/function_ref.h>

#include "host/policy/calendar.h"
#include "host/policy/quotas.h"
#include "host/policy/rotation.h"
#include "model/plan.h"

namespace stowage::host {

/// A backlog's policy, as a run goes on. Its const members may be called from several threads at once.
class PolicyRun {
 public:
  /// The backlog must have a policy. It must outlive this.
  PolicyRun(const Backlog& backlog, RunRules rules, std::vector<BoundPod> bound_pods);
  PolicyRun(const PolicyRun&) = delete;
  PolicyRun& operator=(const PolicyRun&) = delete;

  const Account& account_of(const QueueEntry& entry) const { return *by_entry_[&entry - backlog_.queue().data()]; }

  /// What the node's queues, limits or bookings hold against the pod, or null.
  const Objection* objection_on(NodeIndex node, const Account& account) const;
  const Objection* booking_on(NodeIndex node, const Account& account) const;
  /// Whether a limit, a grant or a booking keeps the pod off all nodes alike.
  bool holds(const Account& account) const;
  std::optional<Explanation> explain_hold(const Account& account) const;
  /// The same, for bookings alone.
  std::optional<Explanation> explain_booked_hold(const Account& account) const;
  /// Whether the pod may not be placed, since the rest of its queue's grant has been lent out.
  bool has_forfeited(const Account& account) const { return quotas_.has_forfeited(account); }
  std::span<const QuotaAward> first_awards(std::string_view resource) const { return quotas_.first_awards(resource); }
  /// All that were on nodes before the run.
  std::span<const BoundPod> bound_pods() const { return bound_pods_; }
  /// Null unless the pod's queue is round-robin.
  const Rotation* rotation_of(const Account& account) const { return rotations_[account.queue].get(); }

  /// See `Meters`.
  bool collect_changes(const Account& account, Meters::Watermark& mark,
                       absl::FunctionRef<void(NodeIndex)> visit) const {
    return meters_.collect_changes(account, end_if_started_now(account), mark, visit);
  }
  /// Rises whenever grants or bookings change.
  std::size_t version() const { return version_; }
  /// Rises whenever a node may have opened to some pod.
  std::size_t openings() const { return openings_; }

  /// Counts a pod in or, with a negative sign, out.
  void count(const Account& account, NodeIndex node, Time started, int sign);
  const Account& account_of(const Pod& pod) { return accounts_.of(pod); }
  /// For a pod that has just been placed.
  void take_turn(const Account& account, NodeIndex node, Journal& journal);

  /// Bookings are made afresh in each pass.
  void begin_pass();
  bool may_book(const QueueEntry& entry) const { return entry.pod->reserves && has_bookings_left(); }
  /// For a pod that has just failed. `domain` is the one that it must join. Returns whether it has got a booking.
  bool book(const QueueEntry& entry, PodIndex pod, std::optional<std::string_view> domain);
  /// For a gang whose trial has just failed. `domain_of` gives the one that a member must join, if there is one yet.
  void book_gang(PodIndex turn, std::size_t alive,
                 absl::FunctionRef<std::optional<std::string_view>(const QueueEntry&)> domain_of, const Plan& plan);
  /// Overlooks the bookings that were made at this pod's turn or later, until the next pass. Returns the next pod that
  /// would see more.
  PodIndex rewind_to(PodIndex pod);
  std::uint32_t bookings_heeded() const { return meters_.heeded(); }

  /// When passes place no more: lends out the grants of the queues whose pods fit nowhere. Returns whether there is to
  /// be another round.
  bool lend_again(const Plan& plan, absl::FunctionRef<bool(PodIndex)> has_feasible_node,
                  absl::FunctionRef<std::size_t(const Gang&)> count_alive);

  /// Gives the plan its outcome, and tells the booked pods of their bookings.
  void finish(Plan& plan);

 private:
  /// What stands between a holder and the use of its idle slots, in rising order of hope.
  enum class Obstacle { kNoNode, kGangOverGrant, kPodOverGrant };
  using Obstacles = std::map<Quotas::Holding, Obstacle>;

  bool lend_past(const Obstacles& obstacles, std::optional<QueueId> starving);
  Time end_if_started_now(const Account& account) const {
    return end_of_run(kNotStarted, account.run_seconds, backlog_.now());
  }
  bool has_bookings_left() const {
    return calendar_ && std::ssize(calendar_->bookings()) < policy_.settings().most_bookings;
  }
  bool may_ever_start(const QueueEntry& entry, PodIndex pod) const;
  Calendar::Answer ask_calendar(const Calendar::Request& request);
  std::vector<Calendar::Member> waiting_members(const Gang& gang, const Plan& plan) const;
  bool lacks_only_grant(const Account& account) const;
  bool exceeds_grant(std::span<const Calendar::Member> members) const;

  const Backlog& backlog_;
  RunRules rules_;
  const Policy& policy_ = *backlog_.policy();
  std::vector<BoundPod> bound_pods_;
  Meters meters_{backlog_.nodes().size()};
  std::optional<Calendar> calendar_;
  Accounts accounts_;
  Quotas quotas_{policy_, backlog_.nodes(), accounts_, meters_};
  std::vector<const Account*> by_entry_;
  std::vector<Objection> outside_;  ///< By queue.
  std::vector<std::unique_ptr<Rotation>> rotations_;
  absl::flat_hash_map<const Gang*, std::vector<const QueueEntry*>> entries_by_gang_;
  std::vector<const QueueEntry*> never_bookable_;  ///< Since the last opening or booking.
  std::size_t version_ = 0;
  std::size_t openings_ = 0;
};

}  // namespace stowage::host
