#include "io/write/simulation_writers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>

#include <absl/functional/function_ref.h>
#include <fmt/ranges.h>

#include "io/write/plan_writers.h"

namespace stowage::simulate {
namespace {

using Groups = std::vector<GroupSummary> Summary::*;

std::string as_share(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string as_slowdown(double slowdown) { return fmt::format("{:.2f}", slowdown); }

TextTable breakdown_of(const Contenders& contenders, std::string heading, Groups groups, std::size_t most_rows) {
  const bool compares = contenders.size() > 1;
  TextTable table{{std::move(heading), "JOBS"}};
  for (const Contender& each : contenders) table.headings.push_back(compares ? "MEAN WAIT, " + each.name : "MEAN WAIT");
  if (!compares) table.headings.insert(table.headings.end(), {"MEDIAN", "P90", "P99", "SLOWDOWN", "EVICTIONS"});

  std::vector<const GroupSummary*> shown;
  for (const GroupSummary& group : contenders.front().summary.*groups) shown.push_back(&group);
  const std::size_t all = shown.size();
  if (all > most_rows) std::ranges::stable_sort(shown, std::greater(), &GroupSummary::jobs);
  shown.resize(std::min(all, most_rows));
  for (const GroupSummary* group : shown) {
    auto& row = table.rows.emplace_back(
        std::vector{group->name.empty() ? "(none)" : group->name, io::with_commas(group->jobs)});
    for (const Contender& each : contenders) {
      const auto same = std::ranges::find(each.summary.*groups, group->name, &GroupSummary::name);
      row.push_back(same != (each.summary.*groups).end() && same->finished > 0 ? describe_seconds(same->wait.mean)
                                                                               : "-");
    }
    if (compares) continue;
    for (const double wait : {group->wait.p50, group->wait.p90, group->wait.p99})
      row.push_back(group->finished > 0 ? describe_seconds(wait) : "-");
    row.insert(row.end(),
               {group->finished > 0 ? as_slowdown(group->slowdown.mean) : "-", io::with_commas(group->evictions)});
  }
  if (all > most_rows) table.rows.push_back({fmt::format("({} more)", io::with_commas(all - most_rows))});
  return table;
}

std::vector<std::string> nodes_of(const JobOutcome& job, const Outcome& outcome) {
  std::vector<std::string> names;
  for (const NodeIndex node : std::span(outcome.nodes_of_jobs).subspan(job.first_node, job.node_count))
    names.push_back(outcome.node_names[node]);
  return names;
}

io::Json::Members members_of(const GroupSummary& group) {
  const auto known = [&](double value) { return group.finished > 0 ? io::Json(value) : io::Json(); };
  const auto percentiles = [&](const Distribution& each) {
    return io::Json::object(
        {{"p50", known(each.p50)}, {"p90", known(each.p90)}, {"p99", known(each.p99)}, {"max", known(each.most)}});
  };
  return {{"jobs", group.jobs},
          {"finished", group.finished},
          {"stoppedAtEstimate", group.stopped},
          {"meanWaitSeconds", known(group.wait.mean)},
          {"waitSeconds", percentiles(group.wait)},
          {"meanBoundedSlowdown", known(group.slowdown.mean)},
          {"boundedSlowdown", percentiles(group.slowdown)},
          {"evictions", group.evictions},
          {"lostWork", group.lost_work}};
}

io::Json::Members members_of(const Period& period, const Outcome& outcome) {
  io::Json::Members utilization;
  for (std::size_t i = 0; i < outcome.resources.size(); ++i)
    utilization.emplace_back(outcome.resources[i], io::Json::fixed(period.utilization[i], 6));
  return {{"start", period.start},
          {"seconds", period.seconds},
          {"utilization", io::Json::object(utilization)},
          {"fragmentation", io::Json::fixed(period.fragmentation, 6)},
          {"waitingJobs", io::Json::fixed(period.waiting_jobs, 3)},
          {"runningJobs", io::Json::fixed(period.running_jobs, 3)}};
}

io::Json json_of(const JobOutcome& job, const Outcome& outcome) {
  const auto if_finished = [&](auto value) {
    return job.has_finished() ? io::Json(std::invoke(value, job)) : io::Json();
  };
  return io::Json::object({{"job", job.name},
                           {"user", outcome.users[job.user]},
                           {"queue", outcome.queues[job.queue]},
                           {"pods", job.pods},
                           {"size", job.size},
                           {"arrival", job.arrival},
                           {"start", if_finished(&JobOutcome::start)},
                           {"end", if_finished(&JobOutcome::end)},
                           {"waitSeconds", if_finished(&JobOutcome::wait)},
                           {"boundedSlowdown", if_finished(&JobOutcome::bounded_slowdown)},
                           {"stoppedAtEstimate", job.was_stopped()},
                           {"evictions", job.evictions},
                           {"lostSeconds", job.lost},
                           {"nodes", nodes_of(job, outcome)},
                           {"reason", io::Json::only_if(!job.has_finished(), outcome.reasons[job.reason])}});
}

void write_members(const Contender& contender, bool lists_jobs, io::JsonWriter& json) {
  const Outcome& outcome = contender.outcome;
  const auto groups = [](const std::vector<GroupSummary>& all) {
    return io::Json::list(all, [](const GroupSummary& group) {
      io::Json::Members members = members_of(group);
      members.insert(members.begin(), {"name", group.name});
      return io::Json::object(members);
    });
  };
  io::Json::Members summary = members_of(contender.summary.all);
  summary.insert(summary.end(), {{"preemptions", outcome.preemptions},
                                 {"evictionsByFailures", outcome.evictions_by_failures},
                                 {"skippedRows", outcome.skipped_rows},
                                 {"mainResource", outcome.resources.front()}});
  std::ranges::copy(members_of(outcome.whole, outcome), std::back_inserter(summary));
  const auto period = [&](const Period& each) { return io::Json::object(members_of(each, outcome)); };
  json.members({{"name", contender.name},
                {"summary", io::Json::object(summary)},
                {"byQueue", groups(contender.summary.by_queue)},
                {"byUser", groups(contender.summary.by_user)},
                {"bySize", groups(contender.summary.by_size)},
                {"overTime", io::Json::list(outcome.periods, period)},
                {"work", io::Json::object({{"events", outcome.events},
                                           {"ordinaryRuns", outcome.ordinary_runs},
                                           {"seconds", io::Json::fixed(outcome.seconds, 6)}})}});
  if (!lists_jobs) return;
  json.key("jobs").begin_list();
  for (const JobOutcome& job : outcome.jobs) {
    json.break_line(2);
    json.value(json_of(job, outcome));
  }
  json.end_list();
}

}  // namespace

std::string describe_seconds(double seconds) {
  constexpr double kMinute = 60;
  constexpr double kHour = 60 * kMinute;
  constexpr double kDay = 24 * kHour;
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 100 * kMinute) return fmt::format("{:.3g} min", std::round(10 * seconds / kMinute) / 10);
  return seconds < 2 * kDay ? fmt::format("{:.1f} h", seconds / kHour) : fmt::format("{:.1f} d", seconds / kDay);
}

std::string headline_of(const Contenders& contenders) {
  const Contender& best = best_of(contenders);
  const GroupSummary& all = best.summary.all;
  if (all.finished == 0) return fmt::format("None of {} started.", io::counted(all.jobs, "job"));
  const std::string jobs =
      (all.finished < all.jobs ? io::with_commas(all.finished) + " of " : "") + io::counted(all.jobs, "job");
  const std::string wait = describe_seconds(all.wait.mean);
  if (contenders.size() == 1) return fmt::format("{} ran, and waited {} on average.", jobs, wait);
  const auto equals = std::ranges::count_if(contenders, [&](const Contender& each) {
    return each.summary.all.finished == all.finished && each.summary.all.wait.mean == all.wait.mean;
  });
  if (equals == std::ssize(contenders))
    return fmt::format("All do equally well: {} ran, and waited {} on average.", jobs, wait);
  return fmt::format("{} does best{}: {} ran, and waited {} on average.", best.name, equals > 1 ? ", in a tie" : "",
                     jobs, wait);
}

TextTable overview_of(const Contenders& contenders) {
  TextTable table{{""}};
  for (const Contender& each : contenders) table.headings.push_back(each.name);
  const auto add = [&](std::string label, absl::FunctionRef<std::string(const Outcome&, const GroupSummary&)> figure) {
    auto& row = table.rows.emplace_back(1, std::move(label));
    for (const Contender& each : contenders) row.push_back(figure(each.outcome, each.summary.all));
  };
  add("Jobs finished", [](auto&, auto& all) { return io::with_commas(all.finished); });
  if (std::ranges::any_of(contenders, [](const Contender& each) { return each.summary.all.stopped > 0; }))
    add("Of those, stopped at their estimate", [](auto&, auto& all) { return io::with_commas(all.stopped); });
  add("Time to the last end",
      [](auto& outcome, auto&) { return describe_seconds(static_cast<double>(outcome.whole.seconds)); });
  add("Mean wait", [](auto&, auto& all) { return describe_seconds(all.wait.mean); });
  add("Median wait", [](auto&, auto& all) { return describe_seconds(all.wait.p50); });
  add("p90 wait", [](auto&, auto& all) { return describe_seconds(all.wait.p90); });
  add("p99 wait", [](auto&, auto& all) { return describe_seconds(all.wait.p99); });
  add("Longest wait", [](auto&, auto& all) { return describe_seconds(all.wait.most); });
  add("Mean bounded slowdown", [](auto&, auto& all) { return as_slowdown(all.slowdown.mean); });
  add("p99 bounded slowdown", [](auto&, auto& all) { return as_slowdown(all.slowdown.p99); });
  const std::vector<std::string>& resources = contenders.front().outcome.resources;
  for (const std::string& resource : resources) {
    add("Utilisation of " + resource, [&](const Outcome& outcome, auto&) {
      const std::size_t i = std::ranges::find(outcome.resources, resource) - outcome.resources.begin();
      return i < outcome.resources.size() ? as_share(outcome.whole.utilization[i]) : "-";
    });
  }
  add("Fragmentation of " + resources.front(),
      [](auto& outcome, auto&) { return as_share(outcome.whole.fragmentation); });
  if (std::ranges::all_of(contenders, [](const Contender& each) { return each.summary.all.evictions == 0; }))
    return table;
  add("Jobs preempted", [](auto& outcome, auto&) { return io::with_commas(outcome.preemptions); });
  add("Jobs on failed nodes", [](auto& outcome, auto&) { return io::with_commas(outcome.evictions_by_failures); });
  add(fmt::format("Lost work, in {} hours", resources.front()),
      [](auto&, auto& all) { return fmt::format("{:.1f}", all.lost_work / 3600); });
  return table;
}

std::vector<TextTable> breakdowns_of(const Contenders& contenders, std::size_t most_rows) {
  std::vector<TextTable> tables;
  const auto add = [&](std::string heading, Groups groups, std::size_t most) {
    if ((contenders.front().summary.*groups).size() > 1)
      tables.push_back(breakdown_of(contenders, std::move(heading), groups, most));
  };
  add("QUEUE", &Summary::by_queue, most_rows);
  add("USER", &Summary::by_user, most_rows);
  add(fmt::format("SIZE ({})", contenders.front().outcome.resources.front()), &Summary::by_size, SIZE_MAX);
  return tables;
}

TextTable reasons_of(const Contenders& contenders, std::size_t most_rows) {
  TextTable table{{"NEVER FINISHED", "SUCH AS", "WHY"}};
  for (const auto& [name, outcome, summary] : contenders) {
    std::map<std::uint32_t, std::pair<std::uint64_t, const JobOutcome*>> by_reason;
    for (const JobOutcome& job : outcome.jobs) {
      if (!job.has_finished()) ++by_reason.try_emplace(job.reason, 0, &job).first->second.first;
    }
    std::vector<std::pair<std::uint64_t, const JobOutcome*>> groups;
    for (const auto& [reason, group] : by_reason) groups.push_back(group);
    std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.first; });
    for (const auto& [jobs, first] : std::span(groups).first(std::min(groups.size(), most_rows))) {
      table.rows.push_back({io::counted(jobs, "job") + (contenders.size() > 1 ? " under " + name : ""), first->name,
                            outcome.reasons[first->reason]});
    }
    if (groups.size() > most_rows)
      table.rows.push_back({fmt::format("({} more reasons)", io::with_commas(groups.size() - most_rows))});
  }
  return table;
}

void write_table(const Contenders& contenders, bool lists_all, io::Output& out) {
  const std::size_t most_rows = lists_all ? SIZE_MAX : 5;
  out.print("{}\n\n", headline_of(contenders));
  std::vector<TextTable> tables = breakdowns_of(contenders, most_rows);
  tables.insert(tables.begin(), overview_of(contenders));
  tables.push_back(reasons_of(contenders, most_rows));
  for (const auto& [headings, rows] : tables) io::write_columns(headings, rows, out);
  std::uint64_t events = 0;
  double seconds = 0;
  for (const Contender& each : contenders) {
    events += each.outcome.events;
    seconds += each.outcome.seconds;
  }
  const std::uint64_t skipped = contenders.front().outcome.skipped_rows;
  out.print("Replayed {} on {} in {:.3f} s{}.\n", io::counted(events, "event"),
            io::counted(contenders.front().outcome.node_names.size(), "node"), seconds,
            skipped > 0 ? fmt::format(", and skipped {} of the trace", io::counted(skipped, "row")) : "");
}

void write_json(const Contenders& contenders, bool lists_jobs, const Warnings& warnings, io::Output& out) {
  io::JsonWriter json(out);
  json.begin_object();
  if (contenders.size() == 1) {
    write_members(contenders.front(), lists_jobs, json);
  } else {
    json.members({{"best", best_of(contenders).name}});
    json.key("runs").begin_list();
    for (const Contender& each : contenders) {
      json.break_line(1);
      json.begin_object();
      write_members(each, lists_jobs, json);
      json.end_object();
    }
    json.end_list();
  }
  json.members({{"passes", all_jobs_finish(contenders)}, {"warnings", io::json_of(warnings)}});
  json.end_object();
}

bool all_jobs_finish(const Contenders& contenders) {
  return std::ranges::all_of(contenders,
                             [](const Contender& each) { return each.summary.all.finished == each.summary.all.jobs; });
}

void write_csv(const Contenders& contenders, io::Output& out) {
  using io::csv_cell;
  const bool compares = contenders.size() > 1;
  out.print("{}job,user,queue,pods,size,arrival,start,end,wait,bounded_slowdown,evictions,lost_seconds,nodes,reason\n",
            compares ? "run," : "");
  for (const auto& [name, outcome, summary] : contenders) {
    const std::string run = compares ? csv_cell(name) + ',' : "";
    for (const JobOutcome& job : outcome.jobs) {
      out.print("{}{},{},{},{},{:.15g},{},", run, csv_cell(job.name), csv_cell(outcome.users[job.user]),
                csv_cell(outcome.queues[job.queue]), job.pods, job.size, job.arrival);
      if (job.has_finished()) {
        out.print("{},{},{},{:.4f},{},{},{},\n", job.start, job.end(), job.wait(), job.bounded_slowdown(),
                  job.evictions, job.lost, csv_cell(fmt::to_string(fmt::join(nodes_of(job, outcome), " "))));
      } else {
        out.print(",,,,{},{},,{}\n", job.evictions, job.lost, csv_cell(outcome.reasons[job.reason]));
      }
    }
  }
}

}  // namespace stowage::simulate
