#include "host/policy/policy_run.h"

#include <algorithm>

#include "controlplane/policy_report.h"
#include "model/policy_wording.h"

namespace stowage::host {
namespace {

bool asks_for_booking(const QueueEntry& entry) {
  return entry.held_back == nullptr && (entry.pod->reserves || (entry.gang != nullptr && entry.gang->reserves));
}

bool has_bookings(const Backlog& backlog) {
  return backlog.policy()->settings().most_bookings > 0 && std::ranges::any_of(backlog.queue(), asks_for_booking);
}

}  // namespace

PolicyRun::PolicyRun(const Backlog& backlog, RunRules rules, std::vector<BoundPod> bound_pods)
    : backlog_(backlog),
      rules_(std::move(rules)),
      bound_pods_(std::move(bound_pods)),
      accounts_(policy_, backlog.nodes(), has_bookings(backlog)),
      rotations_(policy_.queues().size()) {
  if (has_bookings(backlog)) calendar_.emplace(backlog, rules_, meters_);
  for (const Queue& queue : policy_.queues()) outside_.push_back(outside_queue(queue));
  for (const BoundPod& bound_pod : bound_pods_) {
    const Account& account = accounts_.of(*bound_pod.pod);
    count(account, bound_pod.node, bound_pod.started, 1);
    quotas_.add_demand(account, 1);
  }
  for (const QueueEntry& entry : backlog.queue()) {
    const Account& account = *by_entry_.emplace_back(&accounts_.of(*entry.pod));
    if (entry.held_back != nullptr) continue;
    quotas_.add_demand(account, entry.count);
    if (entry.gang != nullptr) entries_by_gang_[entry.gang].push_back(&entry);
    const Queue& queue = policy_.queues()[account.queue];
    if (!queue.is_round_robin || rotations_[account.queue]) continue;
    const LastTurns& turns = backlog.cluster().last_turns;
    rotations_[account.queue] = std::make_unique<Rotation>(
        backlog.nodes(), account.nodes, turns.contains(queue.key) ? turns.at(queue.key) : LastTurns::mapped_type());
  }
  quotas_.grant();
}

const Objection* PolicyRun::objection_on(NodeIndex node, const Account& account) const {
  if (!account.reaches(node)) return &outside_[account.queue];
  const Line* full = account.find_on(node, [&](const Line& line) { return meters_.exceeds(line, node); });
  return full != nullptr ? &full->cap->objection : booking_on(node, account);
}

const Objection* PolicyRun::booking_on(NodeIndex node, const Account& account) const {
  if (!calendar_ || calendar_->bookings().empty()) return nullptr;
  const Time end = end_if_started_now(account);
  const Meters::Guard* guard = nullptr;
  account.find_on(node, [&](const Line& line) { return (guard = meters_.guard_against(line, node, end)) != nullptr; });
  return guard != nullptr ? &calendar_->bookings()[guard->booking].objection : nullptr;
}

bool PolicyRun::holds(const Account& account) const {
  return std::ranges::any_of(account.shared, [&](const Line& line) {
    return meters_.exceeds(line, kAnyNode) ||
           meters_.guard_against(line, kAnyNode, end_if_started_now(account)) != nullptr;
  });
}

std::optional<Explanation> PolicyRun::explain_hold(const Account& account) const {
  for (const Line& line : account.shared) {
    if (!meters_.exceeds(line, kAnyNode)) continue;
    const Cap& cap = *line.cap;
    const Excess excess{cap.resource, cap.limit, meters_.used(line.counter(kAnyNode)), line.amount};
    if (cap.rule == nullptr) return explain_grant(policy_, account.queue, excess);
    return explain_limit(*cap.set, *cap.rule, account.user, policy_.queues()[account.queue], excess);
  }
  return explain_booked_hold(account);
}

std::optional<Explanation> PolicyRun::explain_booked_hold(const Account& account) const {
  for (const Line& line : account.shared) {
    if (const Meters::Guard* guard = meters_.guard_against(line, kAnyNode, end_if_started_now(account))) {
      return explain_booked_counter(
          line.cap->rule != nullptr ? line.cap->objection.resource : describe_grant_of(policy_, account.queue),
          calendar_->bookings()[guard->booking].objection.resource);
    }
  }
  return std::nullopt;
}

void PolicyRun::take_turn(const Account& account, NodeIndex node, Journal& journal) {
  Rotation* rotation = rotations_[account.queue].get();
  if (rotation == nullptr) return;
  rotation->send_to_back(node);
  journal.record([rotation] { rotation->undo_last_move(); });
}

void PolicyRun::count(const Account& account, NodeIndex node, Time started, int sign) {
  const Time end = end_of_run(started, account.run_seconds, backlog_.now());
  meters_.move(account, node, end, sign);
  if (calendar_) calendar_->move(account, node, end, sign);
  if (sign > 0) return;
  ++openings_;
  never_bookable_.clear();
}

void PolicyRun::begin_pass() {
  never_bookable_.clear();
  if (!calendar_ || calendar_->bookings().empty()) return;
  calendar_->cancel_bookings();
  ++version_;
  ++openings_;
}

bool PolicyRun::may_ever_start(const QueueEntry& entry, PodIndex pod) const {
  return entry.held_back == nullptr && !entry.profile->first_broken(Stage::kFilter) &&
         !rules_.rules.rejection(entry, pod);
}

Calendar::Answer PolicyRun::ask_calendar(const Calendar::Request& request) {
  const Calendar::Answer answer = calendar_->book(request);
  if (answer == Calendar::Answer::kBooked) {
    ++version_;
    never_bookable_.clear();  // It brings new times to try.
  }
  return answer;
}

bool PolicyRun::book(const QueueEntry& entry, PodIndex pod, std::optional<std::string_view> domain) {
  if (!may_book(entry) || !may_ever_start(entry, pod)) return false;
  const auto likeness = [&](const QueueEntry& each) {
    const Account& account = account_of(each);
    return std::tie(account.queue, account.user, account.run_seconds, *each.pod->spec);
  };
  const TopologyLevel level = entry.gang != nullptr ? entry.gang->level_of(*entry.pod) : TopologyLevel();
  const bool is_typical = level.labels.empty() && !entry.has_volumes && entry.pinned_to.empty();
  if (is_typical &&
      std::ranges::any_of(never_bookable_, [&](auto* each) { return likeness(*each) == likeness(entry); }))
    return false;
  const Calendar::Part part{{{pod, &entry, &account_of(entry)}}, 1, level, domain};
  const Calendar::Answer answer = ask_calendar({.turn = pod, .parts = {part}});
  if (is_typical && answer == Calendar::Answer::kNeverHasRoom) never_bookable_.push_back(&entry);
  return answer == Calendar::Answer::kBooked;
}

void PolicyRun::book_gang(PodIndex turn, std::size_t alive,
                          absl::FunctionRef<std::optional<std::string_view>(const QueueEntry&)> domain_of,
                          const Plan& plan) {
  const Gang& gang = *backlog_.entry_of(turn).gang;
  if (!has_bookings_left() || std::ranges::none_of(entries_by_gang_.at(&gang),
                                                   [](const QueueEntry* each) { return asks_for_booking(*each); })) {
    return;
  }
  std::vector<Calendar::Member> members = waiting_members(gang, plan);
  std::erase_if(members, [&](const Calendar::Member& each) { return !may_ever_start(*each.entry, each.pod); });
  const std::size_t needed = gang.members_missing(alive);
  if (members.size() < needed) return;
  if (gang.is_nested()) members.resize(needed);
  Calendar::Request request{turn, &gang};
  const auto pod_set_of = [&](const Calendar::Part& part) { return gang.pod_set_of(*part.members.front().entry->pod); };
  for (const Calendar::Member& member : members) {
    const Pod& pod = *member.entry->pod;
    auto part = std::ranges::find(request.parts, gang.pod_set_of(pod), pod_set_of);
    if (part == request.parts.end())
      part = request.parts.insert(part, {.level = gang.level_of(pod), .domain = domain_of(*member.entry)});
    part->members.push_back(member);
    part->needed = std::min(needed, part->members.size());
  }
  ask_calendar(request);
}

std::vector<Calendar::Member> PolicyRun::waiting_members(const Gang& gang, const Plan& plan) const {
  std::vector<Calendar::Member> members;
  for (const QueueEntry* entry : entries_by_gang_.at(&gang)) {
    for (PodIndex pod = entry->first; pod < entry->end(); ++pod) {
      if (!plan.is_placed(pod)) members.push_back({pod, entry, &account_of(*entry)});
    }
  }
  return members;
}

PodIndex PolicyRun::rewind_to(PodIndex pod) {
  if (!calendar_) return PodIndex{backlog_.pod_count()};
  const std::vector<Booking>& bookings = calendar_->bookings();
  const auto next = std::ranges::lower_bound(bookings, pod, {}, &Booking::turn);
  meters_.heed_only(next - bookings.begin());
  return next != bookings.end() ? next->turn + 1 : PodIndex{backlog_.pod_count()};
}

bool PolicyRun::lacks_only_grant(const Account& account) const {
  const auto full =
      std::ranges::find_if(account.shared, [&](const Line& line) { return meters_.exceeds(line, kAnyNode); });
  return full != account.shared.end() && full->cap->rule == nullptr;
}

bool PolicyRun::exceeds_grant(std::span<const Calendar::Member> members) const {
  absl::flat_hash_map<Counter, Amount> needed;
  return std::ranges::any_of(members, [&](const Calendar::Member& member) {
    return std::ranges::any_of(member.account->shared, [&](const Line& line) {
      return line.cap->rule == nullptr &&
             meters_.used(line.counter(kAnyNode)) + (needed[line.counter(kAnyNode)] += line.amount) > line.cap->limit;
    });
  });
}

bool PolicyRun::lend_again(const Plan& plan, absl::FunctionRef<bool(PodIndex)> has_feasible_node,
                           absl::FunctionRef<std::size_t(const Gang&)> count_alive) {
  if (!quotas_.has_rounds_left()) return false;
  Obstacles obstacles;
  std::optional<QueueId> starving;
  absl::flat_hash_map<const Gang*, bool> is_over_grant;
  for (const QueueEntry& entry : backlog_.queue()) {
    const Account& account = account_of(entry);
    const QueueId holder = policy_.queues()[account.queue].holder;
    const PodIndex pod = plan.next_unplaced(entry.first, entry.end());
    if (pod == entry.end() || entry.held_back != nullptr || has_forfeited(account) || !quotas_.leaves_idle(holder))
      continue;
    const bool awaits_gang = entry.gang != nullptr && count_alive(*entry.gang) < entry.gang->minimum;
    if (awaits_gang && !is_over_grant.contains(entry.gang)) {
      std::vector<Calendar::Member> members = waiting_members(*entry.gang, plan);
      members.resize(std::min(members.size(), entry.gang->members_missing(count_alive(*entry.gang))));
      is_over_grant[entry.gang] = exceeds_grant(members);
    }
    const bool wants_more = (awaits_gang ? is_over_grant[entry.gang] : lacks_only_grant(account)) &&
                            may_ever_start(entry, pod) && has_feasible_node(pod);
    if (wants_more && !starving && policy_.queues()[holder].borrows && quotas_.uses_nothing(holder)) starving = holder;
    for (const Line& line : account.shared) {
      if (line.cap->rule != nullptr) continue;
      Obstacle& obstacle = obstacles[{holder, line.cap->resource}];
      if (wants_more) obstacle = std::max(obstacle, awaits_gang ? Obstacle::kGangOverGrant : Obstacle::kPodOverGrant);
    }
  }
  const bool lends = lend_past(obstacles, starving);
  version_ += lends ? 1 : 0;
  return lends;
}

/// A gang gives up only once the others' slots have proved too few for it. If borrowers would otherwise wait for each
/// other's slots for ever, the first that has nothing running gets them.
bool PolicyRun::lend_past(const Obstacles& obstacles, std::optional<QueueId> starving) {
  const auto lend = [&](Obstacle worst, std::optional<QueueId> spared) {
    std::vector<Quotas::Holding> holdings;
    for (const auto& [holding, obstacle] : obstacles) {
      if (obstacle <= worst && holding.first != spared) holdings.push_back(holding);
    }
    return !holdings.empty() && quotas_.lend_what_is_left(holdings);
  };
  return lend(Obstacle::kNoNode, {}) || lend(Obstacle::kGangOverGrant, {}) ||
         (starving && lend(Obstacle::kPodOverGrant, starving));
}

void PolicyRun::finish(Plan& plan) {
  auto outcome = std::make_shared<PolicyOutcome>(PolicyOutcome{quotas_.grants()});
  if (calendar_) outcome->bookings = calendar_->bookings();
  for (const Booking& booking : outcome->bookings) {
    if (booking.gang == nullptr) {
      tell_of_booking(booking, backlog_, booking.turn, plan);
      continue;
    }
    for (const Calendar::Member& member : waiting_members(*booking.gang, plan))
      tell_of_booking(booking, backlog_, member.pod, plan);
  }
  outcome->report = report_on_policy(backlog_, bound_pods_, plan, *outcome, [&](QueueId holder, std::string_view unit) {
    return quotas_.entitlement(holder, unit);
  });
  plan.policy_outcome = std::move(outcome);
}

}  // namespace stowage::host
