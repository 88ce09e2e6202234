// The sorts of flag that several subcommands have.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <functional>
#include <map>

#include <CLI/CLI.hpp>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/report.h"
#include "optimize/optimize.h"
#include "whatif/seeds.h"

namespace stowage::cli {

inline const std::vector<std::string> kBackends(kBackendNames.begin(), kBackendNames.end());

inline BackendKind backend_named(const std::string& name) {
  return static_cast<BackendKind>(std::ranges::find(kBackends, name) - kBackends.begin());
}

/// CLI11's own conversion would take -1 for a large number, and read 010 as 8.
inline std::uint64_t whole_number(const std::string& flag, const std::string& text, std::uint64_t least,
                                  std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < least || value > most) {
    throw CLI::ValidationError(flag, fmt::format("{} is not a whole number from {} to {}",
                                                 text.empty() ? "an empty value" : text, least, most));
  }
  return value;
}

template <class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, std::uint64_t least, std::uint64_t most,
                        const std::string& description) {
  const auto store = [=, &target](const std::string& text) { target = whole_number(flag, text, least, most); };
  return app.add_option_function<std::string>(flag, store, description)->type_name("N");
}

/// One number, or several with commas.
inline CLI::Option* add_number(CLI::App& app, const std::string& flag, std::vector<std::uint32_t>& list,
                               std::uint64_t least, std::uint64_t most, const std::string& description) {
  const auto store = [=, &list](const std::string& text) {
    const std::vector<std::string> items = absl::StrSplit(text, ',');
    for (const std::string& item : items) list.push_back(whole_number(flag, item, least, most));
  };
  return app.add_option_function<std::string>(flag, store, description)->type_name("N,...");
}

inline CLI::Option* one_of(const std::vector<std::string>& choices, CLI::Option* option) {
  return option->check(CLI::IsMember(choices))->type_name("");
}

/// One value each time that the flag is given.
inline CLI::Option* add_repeatable(CLI::App& app, const std::string& flag, std::vector<std::string>& values,
                                   const std::string& type, const std::string& description) {
  return app.add_option(flag, values, description)->allow_extra_args(false)->type_name(type);
}

/// The inputs that look like further values of a repeatable flag, as a shell leaves them after `--apply dir/*.yaml`.
/// They follow its value directly, while the cluster is given before the flag, or last and from another folder.
inline std::vector<StrayInput> find_stray_inputs(const CLI::App& app) {
  const auto folder_of = [](const std::string& path) { return std::filesystem::path(path).parent_path(); };
  const std::vector<std::string>& inputs = app.get_option("input")->results();
  std::vector<StrayInput> strays;
  std::map<const CLI::Option*, std::size_t> seen;
  const CLI::Option* flag = nullptr;
  bool follows_input = false;
  for (const CLI::Option* option : app.parse_order()) {
    const std::size_t position = seen[option]++;
    if (option->nonpositional()) {
      flag = option->get_type_name().starts_with("FILE") && option->get_items_expected_max() > 1 ? option : nullptr;
      follows_input = seen.contains(app.get_option("input"));
    } else if (flag != nullptr) {
      const std::filesystem::path folder = folder_of(inputs[position]);
      if (follows_input || (folder == folder_of(flag->results()[seen[flag] - 1]) && folder != folder_of(inputs.back())))
        strays.push_back({flag->get_name(), inputs[position]});
    }
  }
  return strays;
}

template <class Threads>
void add_threads(CLI::App& app, Threads& threads) {
  add_number(app, "--threads", threads, 1, host::kMostThreads,
             "CPU threads (default: as the work needs, up to one for each core)");
}

template <class Nodes, class Pods>
void add_size(CLI::App& app, Nodes& nodes, Pods& pods, bench::WorkloadSize& size) {
  add_number(app, "--nodes", nodes, 1, kMostNodes, "Nodes of a workload (default: 5000, or 450 for gridengine)");
  add_number(app, "--pods", pods, 1, kMostPendingPods,
             "Its pending pods, except for busy (default: one or two a node)");
  add_number(app, "--seed", size.seed, 0, UINT64_MAX, "Its random seed (default: 1)");
  app.add_flag("--explicit", size.explicit_pods, "ReplicaSets and Pods instead of Deployments and Jobs");
}

inline void add_format(CLI::App& app, std::string& format, const std::vector<std::string>& formats) {
  one_of(formats, app.add_option("-o,--output", format, "Output format (default: table)"));
}

inline void add_config(CLI::App& app, std::string& config) {
  app.add_option("--config", config, "A KubeSchedulerConfiguration (default: kube-scheduler's own)")->type_name("FILE");
}

inline void add_inputs(CLI::App& app, std::vector<std::string>& inputs, const std::string& kinds_of_file) {
  app.add_option("input", inputs, kinds_of_file + " files (gzip too), folders, or - for standard input")
      ->required()
      ->type_name("FILE");
}

inline void add_run_cronjobs(CLI::App& app, bool& runs_cron_jobs) {
  app.add_flag("--run-cronjobs", runs_cron_jobs, "Add the pods of one run of each CronJob");
}

inline void add_strict(CLI::App& app, bool& strict) {
  app.add_flag("--strict", strict, "Give no answer, and exit with 2, if a warning is about something not modelled");
}

template <class Options>
void add_engine_options(CLI::App& app, Options& options) {
  one_of(kBackends, app.add_option_function<std::string>(
                        "--backend", [&](const std::string& name) { options.backend = backend_named(name); },
                        "All give the same plan (default: auto)"));
  add_threads(app, options.threads);
  add_number(app, "--seed", options.seed, 0, UINT64_MAX,
             "Break ties in a repeatable random order instead of by node name");
}

inline void add_gpu_policy(CLI::App& app, GpuPolicy& policy) {
  const std::vector<std::string> names(kGpuPolicyNames.begin(), kGpuPolicyNames.end());
  const auto set_policy = [names, &policy](const std::string& name) {
    policy = static_cast<GpuPolicy>(std::ranges::find(names, name) - names.begin());
  };
  one_of(names, app.add_option_function<std::string>(
                    "--gpu-policy", set_policy,
                    "What picks nodes and GPUs (default: the profile's scores, then the fullest GPU with room)"));
}

inline void add_planning_options(CLI::App& app, PlanningCommand& command,
                                 const std::vector<std::string>& formats = {"table", "json"}) {
  add_inputs(app, command.inputs, "YAML, JSON or stream");
  add_repeatable(app, "--scheduler-name", command.scheduler_names, "NAME",
                 "Place the pods with this schedulerName (default: default-scheduler)")
      ->delimiter(',');
  app.add_flag("--extended-resource-toleration", command.tolerates_extended_resources,
               "New pods tolerate the taints named after their extended resources, as on GKE and AKS");
  app.add_flag("--keep-nominated-room", command.keeps_nominated_room,
               "Keep room for other schedulers' nominated pods, as `stowage kube` does");
  add_gpu_policy(app, command.gpu_policy);
  add_run_cronjobs(app, command.runs_cron_jobs);
  add_format(app, command.format, formats);
  add_strict(app, command.strict);
  add_engine_options(app, command.options);
}

inline void add_reclaim(CLI::App& app, bool& reclaims) {
  app.add_flag("--reclaim", reclaims,
               "Let each queue below its entitlement evict the pods of those that have borrowed");
}

inline void add_eviction_options(CLI::App& app, PlanningCommand& command) {
  app.add_flag_callback(
      "--no-preemption", [&] { command.options.preemption = Preemption::kOff; }, "Never evict a pod to make room");
  add_reclaim(app, command.reclaims);
}

inline void add_trials(CLI::App& app, std::uint32_t& trials) {
  add_number(app, "--trials", trials, 1, whatif::kMostTrials,
             "Repeat it with ties broken in N ways, and say if the answer depends on luck (default: 1)");
}

/// As the user might have typed it, but for the flags of the report itself.
inline std::string command_line_of(const CLI::App& app) {
  std::string line = "stowage " + app.get_name();
  for (const bool is_positional : {true, false}) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_positional() != is_positional || option->check_lname("report")) continue;
      for (const std::string& value : option->results()) {
        const bool needs_quotes = value.find_first_of(" ()!*") != std::string::npos;
        if (!is_positional) line += ' ' + option->get_name();
        if (option->get_items_expected_max() > 0) line += needs_quotes ? " '" + value + "'" : ' ' + value;
      }
    }
  }
  return line;
}

/// `file_flags` are those that name files to read, beyond the input and `--config`.
inline void add_report(CLI::App& app, io::ReportRequest& request, std::vector<std::string> file_flags = {}) {
  file_flags.insert(file_flags.begin(), {"input", "--config"});
  const auto store = [&app, &request, file_flags](const std::string& path) {
    request.path = path;
    request.command_line = command_line_of(app);
    std::vector<std::string> files;
    for (const std::string& flag : file_flags) {
      for (const std::string& file : app.get_option(flag)->results()) {
        if (flag != "--config" || file != "default") files.push_back(file);
      }
    }
    name_sources(files, request);
  };
  CLI::Option* report =
      app.add_option_function<std::string>("--report", store, "Also write the answer as one HTML page")
          ->type_name("FILE");
  add_repeatable(app, "--group-by", request.group_by, "LABEL",
                 "For the report's nodes (default: pool, instance type and zone)")
      ->needs(report);
}

/// A number of nodes, or a percentage.
inline void add_portion(CLI::App& app, const std::string& flag, Portion& portion, const std::string& description) {
  const auto store = [flag, &portion](std::string text) {
    portion.is_percentage = text.ends_with('%');
    if (portion.is_percentage) text.pop_back();
    portion.number = static_cast<std::int64_t>(whole_number(flag, text, 0, portion.is_percentage ? 100 : kMostNodes));
  };
  app.add_option_function<std::string>(flag, store, description)->type_name("N|N%");
}

inline void add_disruption_options(CLI::App& app, DisruptionCommand& command) {
  app.add_flag("--settle", command.settles, "Place the pending pods first, and count those that fit as running");
  add_trials(app, command.trials);
  app.add_flag("--verify", command.verify, "Check every run against every hard rule, independently of the engine");
  app.add_flag("--all", command.lists_all, "List every row and pod, not just the worst");
  add_planning_options(app, command);
  add_config(app, command.config);
  add_eviction_options(app, command);
}

inline void add_drain(CLI::App& app, DrainingCommand& command) {
  CLI::Option* drain = add_repeatable(app, "--drain", command.drain, "NODE|SELECTOR",
                                      "Take these nodes away, and place their pods again");
  const std::vector<std::string> fates(whatif::kNodeFateNames.begin(), whatif::kNodeFateNames.end());
  const auto set_fate = [fates, &command](const std::string& name) {
    command.drain_as = static_cast<whatif::NodeFate>(std::ranges::find(fates, name) - fates.begin());
  };
  one_of(fates,
         app.add_option_function<std::string>("--as", set_fate, "What becomes of the drained nodes (default: removed)"))
      ->needs(drain);
}

inline CLI::Option* add_time_limit(CLI::App& app, const std::string& purpose,
                                   const std::function<void(double)>& store) {
  const auto parse = [store](const std::string& text) {
    double seconds = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
    const bool is_number = error == std::errc() && (*end == '\0' || end == std::string_view("s"));
    if (!is_number || !(seconds >= optimize::kLeastTimeLimit && seconds <= optimize::kMostTimeLimit))
      throw CLI::ValidationError("--time-limit", fmt::format("{} is not from {} to {} seconds", text,
                                                             optimize::kLeastTimeLimit, optimize::kMostTimeLimit));
    store(seconds);
  };
  return app.add_option_function<std::string>("--time-limit", parse, "For " + purpose + " (default: 30)")
      ->type_name("SECONDS");
}

inline void add_objective(CLI::App& app, std::optional<Objective>& objective) {
  const auto given = [&objective]() -> Objective& { return objective ? *objective : objective.emplace(); };
  const auto set_kind = [=](const std::string& name) {
    given().kind = name == "pods" ? Objective::Kind::kPods : Objective::Kind::kNodes;
  };
  CLI::Option* optimize =
      one_of({"pods", "nodes"},
             app.add_option_function<std::string>("--optimize", set_kind,
                                                  "Trade preferences for more pods placed, or for fewer nodes in use"));
  add_time_limit(app, "--optimize", [=](double seconds) { given().time_limit_seconds = seconds; })->needs(optimize);
}

/// Returns `--catalog` and `--prices`.
inline std::array<CLI::Option*, 2> add_supply_options(CLI::App& app, SupplyFlags& flags) {
  CLI::Option* catalog =
      app.add_option("--catalog", flags.catalog, "Instance types and their prices, as CSV")->type_name("FILE");
  CLI::Option* prices =
      app.add_option("--prices", flags.prices, "Prices by instance type, as CSV (default: a node costs its cpu)")
          ->type_name("FILE");
  app.add_option("--region", flags.region, "Of the catalog or the prices (default: that of the cluster's nodes)")
      ->type_name("NAME");
  app.add_option("--reserved", flags.reserved, "What an instance type keeps for the system, such as cpu=100m,memory=8%")
      ->type_name("AMOUNTS")
      ->needs(catalog);
  app.add_option("--default-capacity", flags.default_capacity,
                 "For what the catalog does not give, such as ephemeral-storage=80Gi,pods=58")
      ->type_name("AMOUNTS")
      ->needs(catalog);
  app.add_flag("--spot", flags.allows_spot, "Use the catalog's spot prices too")->needs(catalog);
  return {catalog, prices};
}

template <class Command>
void add_cluster_options(CLI::App& app, Command& command) {
  app.add_option("--kubeconfig", command.kubeconfig,
                 "Default: KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  app.add_option("--context", command.context, "Default: the kubeconfig's current one")->type_name("NAME");
}

}  // namespace stowage::cli
