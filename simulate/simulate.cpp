#include "simulate/simulate.h"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "simulate/dispatcher.h"

namespace stowage::simulate {
namespace {

std::vector<JobId> in_order_of_arrival(const Roster& roster) {
  std::vector<JobId> jobs;
  for (JobId job = 0; job < roster.jobs_of_trace; ++job) {
    if (roster.jobs[job].origin != Job::Origin::kLaterTask) jobs.push_back(job);
  }
  const auto arrival = [&](JobId job) { return roster.outcomes[job].arrival; };
  if (!std::ranges::is_sorted(jobs, {}, arrival)) std::ranges::stable_sort(jobs, {}, arrival);
  return jobs;
}

/// It names only one, since a real log has thousands.
void tell_of_stopped_jobs(const Outcome& outcome, Warnings& warnings) {
  const auto first = std::ranges::find_if(outcome.jobs, &JobOutcome::was_stopped);
  if (first == outcome.jobs.end()) return;
  const auto stopped = std::ranges::count_if(outcome.jobs, &JobOutcome::was_stopped);
  const std::string name = in_quotes(first->name);
  warnings.inform(
      stopped == 1
          ? fmt::format("1 job, {}, is stopped at its estimate, and counts as finished", name)
          : fmt::format("{} jobs, such as {}, are stopped at their estimates, and count as finished", stopped, name));
}

}  // namespace

Outcome replay(Input input, const Trace& trace, const Options& options, Warnings& warnings) {
  constexpr std::uint64_t kMomentsBetweenReports = 64;
  const auto began = std::chrono::steady_clock::now();
  Roster roster(input.cluster, input.profiles, trace, warnings);
  const std::vector<JobId> arrivals = in_order_of_arrival(roster);
  if (arrivals.empty()) throw InputError("the trace has no job to run");
  auto arrival = arrivals.begin();
  auto change = roster.node_changes.begin();
  const auto next_arrival = [&] { return arrival != arrivals.end() ? roster.outcomes[*arrival].arrival : kNever; };
  const auto next_change = [&] { return change != roster.node_changes.end() ? change->time : kNever; };

  JobRunner runner(input.cluster, input.profiles, roster, options, next_arrival(), warnings);
  Dispatcher dispatcher(runner, options, warnings);
  std::uint64_t events = 0;
  const auto change_nodes = [&] {
    for (; next_change() <= runner.now(); ++events) runner.change_node(*change++);
    runner.start_daemons();
  };
  change_nodes();
  dispatcher.dispatch();

  for (std::uint64_t moments = 0;; ++moments) {
    const Time next_for_jobs = std::min({next_arrival(), runner.next_end(), dispatcher.next_booked_start()});
    const Time time =
        next_for_jobs != kNever || runner.has_waiting_jobs() ? std::min(next_for_jobs, next_change()) : kNever;
    if (time == kNever) break;
    events += runner.advance_to(time);
    change_nodes();
    for (; next_arrival() == time; ++events) runner.arrive(*arrival++);
    dispatcher.dispatch();
    if (options.report_progress && moments % kMomentsBetweenReports == 0)
      options.report_progress(runner.jobs_ended(), roster.jobs_of_trace);
  }

  Outcome outcome = std::move(runner).finish(dispatcher.all_waiting());
  tell_of_stopped_jobs(outcome, warnings);
  outcome.skipped_rows = trace.skipped_rows;
  outcome.events = events;
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return outcome;
}

}  // namespace stowage::simulate
