#include "reference/scheduler.h"

#include <algorithm>

#include "controlplane/borrowers.h"
#include "controlplane/policy_report.h"
#include "reference/gang_topology.h"
#include "reference/gangs.h"
#include "reference/lending.h"

namespace stowage::reference {
namespace {

class Passes {
 public:
  Passes(const Backlog& backlog, std::optional<std::uint64_t> seed) : attempts_(backlog, seed) {}

  Plan run(const std::function<void(PodIndex)>& report_progress) && {
    if (backlog_.admissions() != nullptr) attempts_.evict_for(*backlog_.admissions());
    run_pass(report_progress);
    for (std::size_t steps = 0;
         std::exchange(steps, plan_.progress()) != plan_.progress() || lend_idle_slots(attempts_);) {
      run_pass({});
    }
    std::map<PodIndex, Prerequisites> prerequisites = state_.claims.bindings(plan_);
    state_.devices.claims.add_prerequisites(plan_, prerequisites);
    state_.add_gpu_shares(plan_, prerequisites);
    plan_.finish(backlog_, std::move(prerequisites));
    if (backlog_.policy() != nullptr) add_policy_outcome();
    return std::move(plan_);
  }

 private:
  void run_pass(const std::function<void(PodIndex)>& report_progress) {
    failed_gangs_.clear();
    bookings_.reset();
    for (PodIndex pod{}; pod < plan_.size(); ++pod) {
      if (report_progress) report_progress(pod + 1);
      if (!plan_.is_placed(pod)) take_turn(pod, backlog_.entry_of(pod));
    }
  }

  void take_turn(PodIndex pod, const QueueEntry& entry) {
    const Gang* gang = entry.held_back == nullptr ? entry.gang : nullptr;
    if (gang != nullptr && !has_started(*gang, state_) && !failed_gangs_.contains(gang)) start_gang(pod, entry);
    if (failed_gangs_.contains(gang)) return plan_.refuse(pod, plan_.add_reason(*shortfalls_.at(gang)));
    if (plan_.is_placed(pod) ||
        attempts_.try_to_place(pod, gang != nullptr ? domain_for(entry, state_) : std::nullopt, true))
      return;
    if (entry.pod->reserves) book(pod, nullptr, {pod}, 1);
  }

  void start_gang(PodIndex turn, const QueueEntry& member) {
    const Gang& gang = *member.gang;
    std::optional<Explanation>& shortfall = shortfalls_[&gang];
    if (!shortfall || !attempts_.grants.has_forfeited(*member.pod)) shortfall = try_gang(gang, attempts_);
    if (!shortfall) return;
    failed_gangs_.insert(&gang);
    const auto asks_for_it = [&](const QueueEntry& each) {
      return each.gang == &gang && each.held_back == nullptr && each.pod->reserves;
    };
    if (!gang.reserves && std::ranges::none_of(backlog_.queue(), asks_for_it)) return;
    book(turn, &gang, waiting_members(gang, attempts_), gang.members_missing(state_.members_of(gang).size()));
  }

  void book(PodIndex turn, const Gang* gang, std::vector<PodIndex> members, std::size_t needed) {
    const Policy* policy = backlog_.policy();
    if (policy == nullptr || (bookings_ ? std::ssize(bookings_->all()) : 0) >= policy->settings().most_bookings) return;
    std::erase_if(members, [&](PodIndex pod) { return !attempts_.may_ever_start(pod); });
    if (members.size() < needed) return;
    const bool is_nested = gang != nullptr && gang->is_nested();
    if (is_nested) members.resize(needed);
    Bookings::Request request{turn, gang};
    for (const std::vector<PodIndex>& part :
         is_nested ? split_by_pod_set(members, backlog_) : std::vector(1, members)) {
      request.parts.push_back({part, is_nested ? part.size() : needed,
                               settled_domain(backlog_.entry_of(part.front()), state_).value_or(HeldDomain())});
    }
    if (!bookings_) bookings_.emplace(state_, attempts_.grants.limits());
    bookings_->book(request);
  }

  void add_policy_outcome() {
    auto outcome = std::make_shared<PolicyOutcome>(PolicyOutcome{attempts_.grants.grants()});
    if (bookings_) outcome->bookings = bookings_->all();
    for (const Booking& booking : outcome->bookings) {
      const std::vector<PodIndex> pods =
          booking.gang != nullptr ? waiting_members(*booking.gang, attempts_) : std::vector{booking.turn};
      for (const PodIndex pod : pods) tell_of_booking(booking, backlog_, pod, plan_);
    }
    outcome->report = report_on_policy(
        backlog_, backlog_.bound_pods(), plan_, *outcome,
        [&](QueueId holder, std::string_view unit) { return attempts_.grants.entitlement(holder, unit); });
    tell_of_borrowers(backlog_, outcome->report, plan_);
    plan_.policy_outcome = std::move(outcome);
  }

  Attempts attempts_;
  const State& state_ = attempts_.state;
  const Backlog& backlog_ = state_.backlog;
  Plan& plan_ = attempts_.plan;
  std::optional<Bookings>& bookings_ = attempts_.bookings;
  std::set<const Gang*> failed_gangs_;                            ///< In this pass.
  std::map<const Gang*, std::optional<Explanation>> shortfalls_;  ///< Of each one's last trial.
};

}  // namespace

Plan schedule(const Backlog& backlog, std::optional<std::uint64_t> seed,
              const std::function<void(PodIndex)>& report_progress) {
  return Passes(backlog, seed).run(report_progress);
}

Ranking rank(const Backlog& backlog, std::optional<std::uint64_t> seed, std::size_t most) {
  Ranking ranking = Attempts(backlog, seed).rank(PodIndex{0});
  if (ranking.best.size() > most) ranking.best.resize(most);
  return ranking;
}

}  // namespace stowage::reference
