#include "host/run/queue_run.h"

#include "controlplane/borrowers.h"
#include "host/run/device_steps.h"
#include "host/run/gang_trials.h"
#include "model/admissions.h"

namespace stowage::host {
namespace {

using ReportProgress = decltype(Job::report_progress);

class QueueRun {
 public:
  QueueRun(PackedCluster& cluster, Window& window) : cluster_(cluster), window_(window) {}

  Plan run(const Job& job) && {
    const Admissions* admissions = cluster_.backlog().admissions();
    if (job.prelude || admissions != nullptr) {
      window_.begin();
      window_.scan();  // Makes room in `NodeChanges`.
    }
    if (admissions != nullptr) evict_for(*admissions);
    const bool has_passes = !job.prelude || job.prelude(state_);
    if (has_passes) run_passes(job.report_progress);
    plan_.finish(cluster_.backlog(), cluster_.rules().prerequisites(plan_));
    if (policy_ != nullptr) policy_->finish(plan_);
    if (policy_ != nullptr && has_passes) tell_of_borrowers(cluster_.backlog(), plan_.policy_outcome->report, plan_);
    return std::move(plan_);
  }

 private:
  void evict_for(const Admissions& admissions) {
    for (const Admissions::Trial& trial : admissions.trials) {
      for (const BoundPod& victim : trial.victims) state_.evict_bound(victim, trial.entries.front()->first);
    }
  }

  void run_passes(const ReportProgress& report_progress) {
    run_pass(cluster_.ranges(), report_progress);
    for (std::size_t steps = 0; std::exchange(steps, plan_.progress()) != plan_.progress() || lend_again();) {
      run_pass(std::exchange(waiting_, {}), {});
    }
    explain_failures();
  }

  void run_pass(std::span<const PodRange> ranges, const ReportProgress& report_progress) {
    scheduler_.failed_gangs.clear();
    if (policy_ != nullptr) policy_->begin_pass();
    Cursor cursor(plan_, ranges);
    for (std::size_t withdrawals = plan_.withdrawals(); const std::optional<PodRange> next = cursor.peek();) {
      const Gang* gang = next->entry->gang;
      if (!scheduler_.is_due_for_trial(gang)) {
        scheduler_.schedule_window(cursor);
      } else if (!gang_trials_.try_to_start(*next->entry)) {
        scheduler_.failed_gangs.insert(gang);
        const auto domain_of = [&](const QueueEntry& member) { return state_.gangs().settled_domain(member).name(); };
        if (policy_ != nullptr) policy_->book_gang(next->first, state_.gangs()[*gang].alive, domain_of, plan_);
      }
      state_.journal().settle();
      if (std::exchange(withdrawals, plan_.withdrawals()) != plan_.withdrawals())
        cursor.switch_to(ranges = cluster_.ranges());
      if (report_progress) report_progress(cursor.position());
    }
    if (report_progress) report_progress(plan_.end());
    waiting_ = Cursor(plan_, ranges).rest();
  }

  bool lend_again() {
    absl::flat_hash_map<ClassId, bool> by_class;
    const auto has_feasible_node = [&](PodIndex pod) {
      const PodRange& range = cluster_.range_of(pod);
      if (!range.has_like_pods() || !by_class.contains(range.class_id)) {
        const bool has_one = scheduler_.chooser().has_feasible_node(state_.pending_pod(range, pod, {}));
        return range.has_like_pods() ? by_class[range.class_id] = has_one : has_one;
      }
      return by_class[range.class_id];
    };
    return policy_ != nullptr &&
           policy_->lend_again(plan_, has_feasible_node, [&](const Gang& gang) { return state_.gangs()[gang].alive; });
  }

  void explain_failures() {
    for (const QueueEntry& entry : cluster_.backlog().queue()) {
      if (entry.held_back != nullptr) plan_.refuse(entry.first, entry.end(), plan_.add_reason(*entry.held_back));
    }
    Explainer explainer(state_, window_);
    std::vector<PendingPod> samples;
    absl::flat_hash_map<ClassId, std::vector<PodRange>> typical_ranges;
    for (const PodRange& range : waiting_) {
      const Gang* gang = range.entry->gang;
      if (scheduler_.failed_gangs.contains(gang)) {
        plan_.refuse(range.first, range.end(), plan_.add_reason(gang_trials_.reason_of(*gang)));
        continue;
      }
      const GangDomain domain = state_.gangs().domain_for(*range.entry);
      if (policy_ != nullptr) policy_->rewind_to(range.first);
      if (const PendingPod first = state_.pending_pod(range, range.first, domain); explainer.is_typical(first)) {
        if (typical_ranges[range.class_id].empty()) samples.push_back(first);
        typical_ranges[range.class_id].push_back(range);
        continue;
      }
      for (PodIndex pod = range.first, end{}; pod < range.end(); pod = end) {
        end = range.has_like_pods() ? range.end() : pod + 1;
        if (policy_ != nullptr) end = std::min(end, policy_->rewind_to(pod));
        plan_.refuse(pod, end, plan_.add_reason(explainer.explain(state_.pending_pod(range, pod, domain))));
      }
    }
    std::vector<Explanation> messages = explainer.explain_classes(samples);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Plan::ReasonId reason = plan_.add_reason(std::move(messages[i]));
      for (const PodRange& range : typical_ranges[samples[i].class_id]) plan_.refuse(range.first, range.end(), reason);
    }
  }

  PackedCluster& cluster_;
  Window& window_;
  RunState state_{cluster_, window_.node_changes()};
  Plan& plan_ = state_.plan();
  PolicyRun* policy_ = cluster_.policy();
  WindowScheduler scheduler_{state_, window_};
  GangTrials gang_trials_{state_, scheduler_, window_};
  std::vector<PodRange> waiting_;  ///< In queue order: what the next pass tries.
};

}  // namespace

Plan run_queue(PackedCluster& cluster, Window& window, const Job& job) { return QueueRun(cluster, window).run(job); }

Ranking rank_first_pod(PackedCluster& cluster, Window& window, std::size_t most) {
  if (const Explanation* reason = cluster.backlog().queue().front().held_back) return {.reason = *reason};
  RunState state(cluster, window.node_changes());
  const PodRange& range = cluster.ranges().front();
  const PendingPod pending = state.pending_pod(range, range.first, {});
  const bool is_hopeless =
      range.is_rejected || state.is_held(pending.account) || find_device_error(state, pending) != kNoNode;
  Ranking ranking = is_hopeless ? Ranking() : NodeChooser(state, window).rank(pending, most);
  if (ranking.best.empty()) ranking.reason = Explainer(state, window).explain(pending);
  return ranking;
}

}  // namespace stowage::host
