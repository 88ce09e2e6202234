#include "cli/simulate.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <mutex>
#include <set>

#include <fmt/ranges.h>

#include "cli/terminal.h"
#include "io/read/config_reader.h"
#include "io/read/table_text.h"
#include "io/read/trace_reader.h"
#include "io/write/simulation_writers.h"

namespace stowage::cli {
namespace {

Input read_timed_objects(const SimulateCommand& command, simulate::Trace& trace, Warnings& warnings,
                         std::function<void(io::ClusterReader&)> read_trace) {
  std::mutex lock;
  const auto inspect = [&](const Change& change, io::Field object) {
    const std::lock_guard guard(lock);
    io::note_timed_object(change, object, trace);
  };
  std::vector<io::CustomObject> custom_objects;
  std::set<std::string> with_workloads;
  const auto inspect_implied = [&](const Change& change, io::Field object, const io::CustomObject& origin) {
    inspect(change, object);
    if (std::holds_alternative<Workload>(change)) with_workloads.insert(origin.subject);
  };
  Input input = command.read(
      warnings, {inspect, {.shared_objects = &custom_objects, .inspect = inspect_implied}, std::move(read_trace)});
  for (const io::CustomObject& each : custom_objects) {
    if (io::is_timed(each.root()) && !with_workloads.contains(each.subject))
      warnings.add("these objects of the trace are left out, since they create no pods", each.subject);
  }
  if (trace.objects.empty()) {
    throw InputError(command.trace +
                     ": no Pod or workload has the annotations stowage.io/arrival and stowage.io/duration");
  }
  io::require_one_clock(trace, command.trace);
  return input;
}

std::pair<Input, simulate::Trace> read_cluster_and_trace(const SimulateCommand& command, Warnings& warnings) {
  std::vector<std::string> paths = command.inputs;
  paths.insert(paths.end(), {command.trace, command.node_events});
  if (std::ranges::count(paths, "-") > 1) throw InputError("only one file can be standard input");
  refuse_to_overwrite_input("--report", command.report, paths, "");
  for (const std::string& config : command.configs) refuse_to_overwrite_input("--report", command.report, {}, config);

  std::error_code unreadable;  // Left for `load` to report.
  const bool is_folder = std::filesystem::is_directory(command.trace, unreadable);
  io::Source source = is_folder ? io::Source() : io::load(command.trace);
  simulate::Trace trace;
  Input input{.profiles = std::vector<Profile>(1)};
  if (is_folder || !io::is_table_of_jobs(source)) {
    input = read_timed_objects(command, trace, warnings, [&](io::ClusterReader& reader) {
      is_folder ? reader.read_path(command.trace) : reader.read(std::move(source));
    });
  } else {
    trace = io::read_table_of_jobs(source, !command.inputs.empty(), warnings);
    if (!command.inputs.empty()) input = command.read(warnings);
    input.cluster.gpu_policy = command.gpu_policy;
  }
  if (!command.node_events.empty()) trace.node_events = io::read_node_events(io::load(command.node_events), trace);
  return {std::move(input), std::move(trace)};
}

simulate::Options options_of(const SimulateCommand& command) {
  using enum simulate::FairShare;
  const std::optional<Time> half_life = io::parse_duration(command.half_life);
  if (half_life.value_or(0) == 0)
    throw InputError(fmt::format("--half-life: {} is not a duration of at least a second, such as 12h or 7d",
                                 in_quotes(command.half_life)));
  return {.fair_share = command.fair_share.empty()     ? kOff
                        : command.fair_share == "user" ? kByUser
                                                       : kByQueue,
          .half_life = *half_life,
          .placing = command.options};
}

/// Each configuration under each way of queueing. A name has what tells them apart.
simulate::Contenders replay_each(const SimulateCommand& command, Warnings& warnings) {
  simulate::Options options = options_of(command);
  const auto [input, trace] = read_cluster_and_trace(command, warnings);
  const std::vector<std::string> configs = command.configs.empty() ? std::vector<std::string>{""} : command.configs;
  const std::vector<std::string> queueings =
      command.queueings.empty() ? std::vector<std::string>{"kubernetes"} : command.queueings;
  std::vector<std::vector<Profile>> profiles;
  for (const std::string& config : configs) {
    profiles.push_back(config == "default" ? std::vector<Profile>(1)
                                           : io::read_profiles(config, warnings).value_or(input.profiles));
    command.apply_flags_to(profiles.back());
  }

  simulate::Contenders contenders;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    for (const std::string& queueing : queueings) {
      std::vector<std::string> names;
      if (configs.size() > 1) names.push_back(configs[i]);
      if (configs.size() == 1 || queueings.size() > 1) names.push_back(queueing);
      const auto& known = simulate::kQueueingNames;
      options.queueing = static_cast<simulate::Queueing>(std::ranges::find(known, queueing) - known.begin());
      ProgressBar bar("Replaying", "job");
      options.report_progress = [&](std::uint64_t ended, std::uint64_t total) { bar.update(ended, total); };
      Warnings own;
      contenders.push_back({fmt::to_string(fmt::join(names, " with ")),
                            simulate::replay({input.cluster, profiles[i]}, trace, options, own)});
      for (const Warning& warning : own.list()) {
        if (std::ranges::count(warnings.list(), warning.message, &Warning::message) == 0)
          warnings.add_from(own, warning);
      }
    }
  }
  return contenders;
}

}  // namespace

ExitStatus SimulateCommand::run() const {
  Warnings warnings;
  const simulate::Contenders contenders = [&] {
    try {
      return replay_each(*this, warnings);
    } catch (const InputError&) {
      print_warnings(warnings);  // One of them may say why the trace has no job.
      throw;
    }
  }();
  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);
  if (!report.empty())
    io::write_file(report, [&](io::Output& out) { simulate::write_html_report(contenders, warnings, out); });
  if (report != "-") {
    io::write_file("-", [&](io::Output& out) {
      if (format == "json") return simulate::write_json(contenders, !omits_jobs, warnings, out);
      return format == "csv" ? simulate::write_csv(contenders, out) : simulate::write_table(contenders, lists_all, out);
    });
  }
  return simulate::all_jobs_finish(contenders) ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
