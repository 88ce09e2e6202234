#include "host/run/window_scheduler.h"

#include "host/run/device_steps.h"

namespace stowage::host {

WindowScheduler::WindowScheduler(RunState& state, Window& window)
    : state_(state),
      window_(window),
      chooser_(state, window),
      preemptor_(state),
      failures_(state.cluster().class_count()) {}

void WindowScheduler::schedule_window(Cursor& cursor, const GangConditions* conditions) {
  open_window(cursor, conditions);
  for (const PodRange& range : admitted_) {
    if (!merge(range, cursor, conditions)) return window_.drop_ahead();
  }
}

/// A window ahead is there only if the last one was merged to its end, with no pod withdrawn. A gang's trial may come
/// between, since an eviction can make one due, and it drops that window.
void WindowScheduler::open_window(const Cursor& cursor, const GangConditions* conditions) {
  if (conditions == nullptr && window_.is_scanning_ahead()) {
    window_.advance();
    admitted_.swap(admitted_ahead_);
  } else {
    window_.begin();
    admit(past_ahead_.emplace(cursor), conditions, admitted_);
    window_.scan();
  }
  if (conditions != nullptr || !window_.begin_ahead()) return;
  admit(*past_ahead_, conditions, admitted_ahead_);
  window_.scan_ahead();
}

void WindowScheduler::admit(Cursor& cursor, const GangConditions* conditions, std::vector<PodRange>& admitted) {
  admitted.clear();
  while (std::optional<PodRange> range = cursor.peek()) {
    if (conditions == nullptr && is_due_for_trial(range->entry->gang)) break;
    const std::uint32_t offered = range->count;
    if (is_hopeless(*range)) {
      range->count *= window_.admit_unscanned(1);
    } else {
      range->count =
          class_of(*range).needs_scan() ? window_.admit(range->class_id, offered) : window_.admit_unscanned(offered);
    }
    if (range->count > 0) cursor.advance_to(admitted.emplace_back(*range).end());
    if (range->count < offered) break;
  }
}

/// Returns false if the window must end early.
bool WindowScheduler::merge(const PodRange& range, Cursor& cursor, const GangConditions* conditions) {
  const Gang* gang = range.entry->gang;
  if (conditions == nullptr && is_due_for_trial(gang)) return false;  // It has just been evicted.
  if (is_hopeless(range)) return give_up(range, range.first, cursor, conditions);
  const bool is_scanned = class_of(range).needs_scan();
  if (is_scanned && !window_.has_scanned(range.class_id)) return false;  // A step in this window has given it hope.

  const Plan& plan = state_.plan();
  const std::size_t withdrawals = plan.withdrawals();
  const bool stops_at_start = conditions != nullptr && conditions->stops_at_start;
  cursor.advance_to(shares_failures(range) ? place_while_there_is_room(range) : range.first);
  for (PodIndex pod = cursor.position(); pod < range.end(); ++pod) {
    const std::size_t steps = plan.steps().size();
    const GangDomain domain = conditions != nullptr ? conditions->domain : state_.gangs().domain_for(*range.entry);
    const Outcome outcome = attempt(range, pod, domain, conditions == nullptr || conditions->may_preempt);
    if (outcome == Outcome::kShortlistTooShort) {
      window_.note_shortlist_too_short();
      return false;
    }
    cursor.advance_to(pod + 1);
    if (outcome == Outcome::kFailed && plan.steps().size() == steps && range.has_like_pods()) {
      if (shares_failures(range) && !state_.is_held(state_.cluster().account_of(*range.entry))) note_failure(range);
      if (!give_up(range, pod, cursor, conditions)) return false;
      break;
    }
    if (outcome == Outcome::kFailed) book(range, pod, pod + 1, conditions);
    if (plan.withdrawals() != withdrawals || (stops_at_start && state_.gangs().has_started(*gang))) return false;
  }
  if (is_scanned) window_.retire(range.class_id, range.count);
  return true;
}

/// Passes over the range from this pod on, and over all others of its entry that would fail alike, however many.
/// Returns false if that leaves the window behind.
bool WindowScheduler::give_up(const PodRange& range, PodIndex pod, Cursor& cursor, const GangConditions* conditions) {
  const PodIndex end = range.has_like_pods() ? range.entry->end() : range.end();
  book(range, pod, end, conditions);
  cursor.advance_to(end);
  return end == range.end();
}

void WindowScheduler::book(const PodRange& range, PodIndex first, PodIndex end, const GangConditions* conditions) {
  const QueueEntry& entry = *range.entry;
  PolicyRun* policy = state_.policy();
  if (policy == nullptr || conditions != nullptr || failed_gangs.contains(entry.gang)) return;
  const auto domain = state_.gangs().settled_domain(entry).name();
  for (PodIndex pod = first; policy->may_book(entry) && (pod = state_.plan().next_unplaced(pod, end)) < end; ++pod) {
    if (!policy->book(entry, pod, domain) && range.has_like_pods()) return;
  }
}

/// Most pods need no more than this. Returns the first that does.
PodIndex WindowScheduler::place_while_there_is_room(const PodRange& range) {
  PendingPod pending = state_.pending_pod(range, range.first, {});
  for (NodeTrial trial(state_, pending); pending.pod < range.end(); ++pending.pod) {
    if (state_.is_held(pending.account)) break;
    const NodeChooser::Choice choice = chooser_.choose(pending, trial);
    if (choice.kind != NodeChooser::Choice::Kind::kNode) break;
    state_.place(pending, choice.node);
  }
  return pending.pod;
}

WindowScheduler::Outcome WindowScheduler::attempt(const PodRange& range, PodIndex pod, GangDomain domain,
                                                  bool may_preempt) {
  using Kind = NodeChooser::Choice::Kind;
  if (state_.is_held(state_.cluster().account_of(*range.entry))) return Outcome::kFailed;
  NodeId nominated = state_.nominated_node(*range.entry);
  const Journal::Mark before = state_.journal().mark();
  bool undoes_failure = false;
  for (bool is_retry = false;; is_retry = true) {
    const PendingPod pending = state_.pending_pod(range, pod, domain);
    NodeTrial trial(state_, pending);
    NodeChooser::Choice choice{Kind::kNode, nominated};
    if (nominated == kNoNode || !trial.is_feasible_on(nominated)) {
      if (find_device_error(state_, pending) != kNoNode) break;
      choice = is_retry ? chooser_.choose_by_trial(pending) : chooser_.choose(pending, trial);
    }
    if (choice.kind == Kind::kShortlistTooShort) return Outcome::kShortlistTooShort;
    if (choice.kind == Kind::kNode) {
      state_.place(pending, choice.node);
      return Outcome::kPlaced;
    }
    if (choice.kind == Kind::kScoringError) break;
    if (deallocate_a_claim(state_, pending)) continue;
    if (!may_preempt) break;
    std::optional<Eviction> eviction = find_eviction(pending, nominated, undoes_failure);
    if (!eviction) break;
    nominated = eviction->node;
    for (const PodOnNode& victim : eviction->victims) {
      undoes_failure |= victim.queued || victim.gang != nullptr || !state_.cluster().backlog().may_evict_in_vain();
      state_.evict(victim, pod);
    }
  }
  // kube-scheduler can evict in vain. Doing so to a pod that is then placed again could go on for ever.
  if (undoes_failure) state_.journal().roll_back(before);
  return Outcome::kFailed;
}

std::optional<Eviction> WindowScheduler::find_eviction(const PendingPod& pending, NodeId nominated, bool& is_reclaim) {
  const QueueEntry& entry = *pending.entry;
  // Its earlier victims may have any priority.
  if (entry.may_reclaim && nominated != kNoNode && state_.node_pods().are_making_way(nominated, INT32_MAX) &&
      NodeTrial(state_, pending).verdict_on(nominated).might_yield) {
    return std::nullopt;
  }
  if (std::optional<Eviction> eviction = state_.may_reclaim(entry) ? reclaimer_.find(pending) : std::nullopt) {
    is_reclaim = true;
    return eviction;
  }
  return state_.may_preempt(entry) ? preemptor_.find(pending, nominated) : std::nullopt;
}

bool WindowScheduler::shares_failures(const PodRange& range) const {
  const PodClass& pod_class = class_of(range);
  return pod_class.needs_scan() && !pod_class.binds_may_open_nodes && range.entry->gang == nullptr &&
         range.has_like_pods();
}

WindowScheduler::Failure WindowScheduler::failure_now(Failure::Needs needs, const PodClass& pod_class) const {
  const Plan& plan = state_.plan();
  Failure failure{needs, plan.victim_count() + plan.withdrawals()};
  if (pod_class.has_node_limits) failure.removals += state_.policy()->openings();
  if (needs == Failure::Needs::kAnyChange) failure.stamp = plan.steps().size();
  if (needs == Failure::Needs::kChangeOfCounts) {
    pod_class.counts.for_each([&](const TopologyCount& count) { failure.stamp += count.table->moves().size(); });
  }
  return failure;
}

/// Binds never make room, and pods bound after a class has failed are worth nothing to it as victims. A class that
/// cannot be scored, though, succeeds once it is down to one feasible node.
void WindowScheduler::note_failure(const PodRange& range) {
  using enum Failure::Needs;
  const PodClass& pod_class = class_of(range);
  const bool is_fickle = pod_class.scoring_error || state_.may_preempt(*range.entry);
  failures_[range.class_id] = failure_now(is_fickle                                      ? kAnyChange
                                          : window_.view(range.class_id).fits_anywhere() ? kChangeOfCounts
                                                                                         : kEviction,
                                          pod_class);
}

bool WindowScheduler::is_hopeless(const PodRange& range) const {
  const PodClass& pod_class = class_of(range);
  if (range.is_rejected || pod_class.pipeline->broken_filter) return true;
  if (state_.is_held(state_.cluster().account_of(*range.entry))) return true;
  if (range.entry->gang != nullptr) return failed_gangs.contains(range.entry->gang);
  if (state_.may_reclaim(*range.entry)) return false;  // The class may have failed in another queue.
  const Failure& failure = failures_[range.class_id];
  return failure.needs != Failure::Needs::kNothing && shares_failures(range) &&
         failure == failure_now(failure.needs, pod_class);
}

}  // namespace stowage::host
