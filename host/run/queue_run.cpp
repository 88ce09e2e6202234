#include "host/run/queue_run.h"

#include "host/run/gang_trials.h"

namespace stowage::host {
namespace {

class QueueRun {
 public:
  QueueRun(PackedCluster& cluster, Window& window) : cluster_(cluster), window_(window) {}

  Plan run(const ReportProgress& report_progress) && {
    run_pass(cluster_.runs(), report_progress);
    for (std::size_t steps = 0; std::exchange(steps, plan_.steps().size()) != plan_.steps().size();) {
      run_pass(std::exchange(waiting_, {}), {});
    }
    explain_failures();
    plan_.finish(cluster_.backlog(), cluster_.claims().bindings(plan_));
    return std::move(plan_);
  }

 private:
  void run_pass(std::span<const Run> runs, const ReportProgress& report_progress) {
    sweeper_.failed_gangs.clear();
    Cursor cursor(plan_, runs);
    for (std::size_t withdrawals = plan_.withdrawals(); const std::optional<Run> next = cursor.peek();) {
      const Gang* gang = next->entry->gang;
      if (!sweeper_.is_due_for_trial(gang)) {
        sweeper_.sweep_window(cursor);
      } else if (!gang_trials_.try_to_start(*gang)) {
        sweeper_.failed_gangs.insert(gang);
      }
      state_.settle();
      if (std::exchange(withdrawals, plan_.withdrawals()) != plan_.withdrawals())
        cursor.switch_to(runs = cluster_.runs());
      if (report_progress) report_progress(cursor.position());
    }
    if (report_progress) report_progress(plan_.size());
    waiting_ = Cursor(plan_, runs).rest();
  }

  void explain_failures() {
    for (const QueueEntry& entry : cluster_.backlog().queue()) {
      if (entry.held_back != nullptr)
        refuse({.first = entry.first, .count = entry.count}, plan_.add_reason(*entry.held_back));
    }
    Explainer explainer(state_, window_);
    std::vector<Applicant> samples;
    absl::flat_hash_map<std::uint32_t, std::vector<Run>> typical_runs;
    for (const Run& run : waiting_) {
      const Gang* gang = run.entry->gang;
      if (sweeper_.failed_gangs.contains(gang)) {
        refuse(run, plan_.add_reason(gang_trials_.reason_of(*gang)));
        continue;
      }
      const GangDomain domain = gang != nullptr ? state_.gangs()[*gang].domain() : GangDomain();
      if (const Applicant first = state_.applicant(run, run.first, domain); explainer.is_typical(first)) {
        if (typical_runs[run.class_id].empty()) samples.push_back(first);
        typical_runs[run.class_id].push_back(run);
        continue;
      }
      for (PodIndex pod = run.first; pod < run.end(); ++pod) {
        plan_.refuse(pod, plan_.add_reason(explainer.explain(state_.applicant(run, pod, domain))));
      }
    }
    std::vector<Explanation> messages = explainer.explain_classes(samples);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Plan::ReasonId reason = plan_.add_reason(std::move(messages[i]));
      for (const Run& run : typical_runs[samples[i].class_id]) refuse(run, reason);
    }
  }

  void refuse(const Run& run, Plan::ReasonId reason) {
    for (PodIndex pod = run.first; pod < run.end(); ++pod) plan_.refuse(pod, reason);
  }

  PackedCluster& cluster_;
  Window& window_;
  RunState state_{cluster_, window_.ledger()};
  Plan& plan_ = state_.plan();
  Sweeper sweeper_{state_, window_};
  GangTrials gang_trials_{state_, sweeper_, window_};
  std::vector<Run> waiting_;  ///< In queue order: what the next pass tries.
};

}  // namespace

Plan run_queue(PackedCluster& cluster, Window& window, const ReportProgress& report_progress) {
  return QueueRun(cluster, window).run(report_progress);
}

Ranking rank_first_pod(PackedCluster& cluster, Window& window, std::size_t most) {
  if (const Explanation* reason = cluster.backlog().queue().front().held_back) return {.reason = *reason};
  RunState state(cluster, window.ledger());
  const Run& run = cluster.runs().front();
  const Applicant applicant = state.applicant(run, 0, {});
  Ranking ranking = run.is_rejected ? Ranking() : Chooser(state, window).rank(applicant, most);
  if (ranking.best.empty()) ranking.reason = Explainer(state, window).explain(applicant);
  return ranking;
}

}  // namespace stowage::host
