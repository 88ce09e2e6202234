// The flags and examples of `place` and of each question.
#pragma once

#include <string_view>

#include "cli/check.h"
#include "cli/consolidate.h"
#include "cli/flags.h"
#include "cli/simulate.h"
#include "simulate/simulate.h"

namespace stowage::cli {

inline void describe(CLI::App& app, PlaceCommand& command) {
  add_planning_options(app, command, {"table", "json", "columns", "csv", "bindings", "proto"});
  add_config(app, command.config);
  add_eviction_options(app, command);
  add_objective(app, command.objective);
  app.add_flag("--verify", command.verify, "Check the plan against every hard rule, independently of the engine");
  add_drain(app, command);
  app.add_flag("--all", command.lists_all, "List every pod, even on a terminal");
  add_trials(app, command.trials);
  add_report(app, command.report);
  app.footer(R"(Examples:
  stowage place nodes.yaml manifests/
  stowage snapshot | stowage place - -o csv
  stowage place cluster.json --drain topology.kubernetes.io/zone=b --as unreachable
  stowage place cluster.json --report plan.html
  stowage place cluster.json --optimize pods --time-limit 10

Exit status: 0 if every pod is placed, 1 if some are not, 2 for bad input, 3 for any other failure.)");
}

/// For the questions that look at the plan of `place`, or go on from it.
inline void add_options_of_one_plan(CLI::App& app, DrainingCommand& command) {
  add_planning_options(app, command);
  add_config(app, command.config);
  add_eviction_options(app, command);
  add_drain(app, command);
  add_trials(app, command.trials);
}

inline void describe(CLI::App& app, ExplainCommand& command) {
  app.add_option("--pod", command.pod, "A pending or running pod, or a workload")
      ->required()
      ->type_name("NAMESPACE/NAME");
  app.add_option("-n,--namespace", command.ns, "For a --pod that names none (default: any)")->type_name("NAME");
  app.add_flag("--all", command.lists_all, "List every node that refuses it, not just the nearest misses");
  add_options_of_one_plan(app, command);
  add_report(app, command.report);
  app.footer(R"(Example:
  stowage explain cluster.json --pod shop/frontend-2

Exit status: 0 if the pod has or gets a node, 1 if not, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, CapacityCommand& command) {
  add_repeatable(app, "--workload", command.workloads, "FILE", "Pods or workloads, which together are one copy")
      ->required();
  add_options_of_one_plan(app, command);
  add_report(app, command.report, {"--workload"});
  app.footer(R"(Example:
  stowage capacity cluster.json --workload web.yaml --workload db.yaml

Exit status: 0 if any more pods fit, 1 if none does, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, SizeCommand& command) {
  add_repeatable(app, "--node-template", command.templates, "FILE", "A Node, or several to be added in turn");
  CLI::Option* minimize =
      one_of({"nodes", "cost"},
             app.add_option("--minimize", command.minimize, "Find the best mix of the templates or the catalog"));
  minimize->each([&command](const std::string&) { command.expects_nodes = false; });
  for (CLI::Option* each : add_supply_options(app, command.supply)) each->needs(minimize);
  add_time_limit(app, "--minimize", [&command](double seconds) {
    command.time_limit_seconds = seconds;
  })->needs(minimize);
  add_planning_options(app, command);
  add_config(app, command.config);
  add_drain(app, command);
  app.add_flag("--all", command.lists_all, "List every pod that is beyond help, even on a terminal");
  add_trials(app, command.trials);
  add_report(app, command.report, {"--node-template", "--catalog", "--prices"});
  app.footer(R"(Examples:
  kubectl get node worker-1 -o yaml > worker.yaml
  stowage size cluster.json new-manifests/ --node-template worker.yaml
  stowage size manifests/ --minimize cost --catalog types.csv --reserved cpu=100m,memory=8%

Exit status: 0 if every pod then fits, 1 if some are beyond help, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, CheckCommand& command) {
  add_repeatable(app, "--apply", command.manifests, "FILE|-", "The manifests of the release: a file or a folder")
      ->required();
  app.add_option("-n,--namespace", command.ns, "For manifests that name none (default: default)")->type_name("NAME");
  const auto set_count = [&command](const std::string& bound) {
    using enum rollout::AutoscaledCount;
    command.settings.autoscaled_count = bound == "min" ? kLeast : kMost;
  };
  one_of({"min", "max"}, app.add_option_function<std::string>(
                             "--hpa", set_count, "The replicas of autoscaled workloads (default: as they are now)"));
  app.add_flag("--allow-stranding", command.settings.allows_stranding,
               "Pass even if a preempted pod is left without a node");
  app.add_flag("--all", command.lists_all, "List every object and every new pod");
  add_trials(app, command.trials);
  app.add_flag("--verify", command.settings.verifies,
               "Check every step against every hard rule, independently of the engine");
  add_planning_options(app, command, {"table", "json", "markdown", "junit"});
  add_config(app, command.config);
  add_eviction_options(app, command);
  add_report(app, command.report, {"--apply"});
  app.footer(R"(Examples:
  helm template shop charts/shop | stowage check cluster.json --apply - -n shop
  stowage check cluster.json --apply manifests/ --hpa max --trials 20 -o junit > check.xml

Exit status: 0 if the release passes, 1 if it fails, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, CompareCommand& command) {
  add_repeatable(app, "--config", command.configs, "FILE|default",
                 "A KubeSchedulerConfiguration. A single one is compared with the default")
      ->required();
  add_planning_options(app, command);
  add_eviction_options(app, command);
  add_trials(app, command.trials);
  add_report(app, command.report);
  app.footer(R"(Example:
  stowage compare cluster.json --config default --config bin-packing.yaml

Exit status: 0 whichever is best, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, SurviveCommand& command) {
  app.add_option("--each", command.each, "Lose the nodes with each value of this label in turn, or each node")
      ->required()
      ->type_name("LABEL|node");
  add_repeatable(app, "--node-template", command.templates, "FILE",
                 "Also count the copies of this Node that would make every loss harmless");
  add_disruption_options(app, command);
  add_report(app, command.report, {"--node-template"});
  app.footer(R"(Examples:
  stowage survive cluster.json --each topology.kubernetes.io/zone
  stowage survive cluster.json --each node --node-template worker.yaml

Exit status: 0 if the cluster as it is survives every loss, 1 if not, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, UpgradeCommand& command) {
  app.add_option("--by", command.label, "The label whose values are the node pools")->required()->type_name("LABEL");
  add_portion(app, "--max-surge", command.surge, "New nodes that a pool may have beyond its size (default: 1)");
  add_portion(app, "--max-unavailable", command.unavailable, "Nodes that a pool may lack meanwhile (default: 0)");
  add_disruption_options(app, command);
  add_report(app, command.report);
  app.footer(R"(Examples:
  stowage upgrade cluster.json --by cloud.google.com/gke-nodepool
  stowage upgrade cluster.json --by eks.amazonaws.com/nodegroup --max-surge 0 --max-unavailable 25%

Exit status: 0 if nothing blocks the upgrade, 1 if something does, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, ConsolidateCommand& command) {
  whatif::ConsolidationSettings& settings = command.settings;
  add_supply_options(app, command.supply);
  add_number(app, "--max-evictions", settings.most_evictions, 0, UINT32_MAX, "Evict at most this many pods");
  const auto set_headroom = [&settings](std::string text) {
    if (text.ends_with('%')) text.pop_back();
    settings.headroom_percent = whole_number("--headroom", text, 0, 99);
  };
  app.add_option_function<std::string>("--headroom", set_headroom, "Leave this share of each resource unrequested")
      ->type_name("PERCENT");
  app.add_option("--survive", settings.survive, "The loss of any one value of this label may strand no more pods")
      ->type_name("LABEL|node");
  add_repeatable(app, "--keep", settings.keep, "NODE|SELECTOR", "Never remove these nodes");
  const auto lift = [&settings](const std::vector<std::string>& rules) {
    const auto has = [&](std::string_view rule) { return std::ranges::count(rules, rule) > 0; };
    settings.ignores_annotations = has("annotations");
    settings.ignores_bare_pods = has("bare-pods");
    settings.ignores_local_storage = has("local-storage");
    settings.ignores_system_pods = has("system-pods");
  };
  one_of({"annotations", "bare-pods", "local-storage", "system-pods"},
         app.add_option_function<std::vector<std::string>>("--ignore", lift, "Drain nodes in spite of these")
             ->delimiter(',')
             ->allow_extra_args(false));
  add_number(app, "--trials", settings.trials, 1, whatif::kMostTrials,
             "Exact runs that the plan must pass (default: 16, and down to 3 for a large cluster)");
  app.add_flag("--verify", command.verify,
               "Check the plan's runs against every hard rule, independently of the engine");
  app.add_flag("--all", command.lists_all, "List every node and pod");
  add_planning_options(app, command, {"table", "json", "script"});
  add_config(app, command.config);
  add_report(app, command.report, {"--prices", "--catalog"});
  app.footer(R"(Examples:
  stowage consolidate cluster.json --prices prices.csv --headroom 10
  stowage consolidate cluster.json --catalog catalog.csv --survive topology.kubernetes.io/zone --report cost.html
  stowage consolidate cluster.json --max-evictions 200 -o script > drain.sh

Exit status: 0 if some node can go, 1 if none can, 2 for bad input, 3 for any other failure.)");
}

inline void describe(CLI::App& app, SimulateCommand& command) {
  app.add_option("--trace", command.trace,
                 "The jobs: the Standard Workload Format, sacct -P, CSV or Kubernetes objects")
      ->required()
      ->type_name("FILE");
  one_of({simulate::kQueueingNames.begin(), simulate::kQueueingNames.end()},
         add_repeatable(app, "--queueing", command.queueings, "", "Several are compared (default: kubernetes)")
             ->delimiter(','));
  add_repeatable(app, "--config", command.configs, "FILE|default",
                 "A KubeSchedulerConfiguration. Several are compared");
  CLI::Option* fair_share = one_of({"user", "queue"}, app.add_option("--fair-share", command.fair_share,
                                                                     "Those who have used least of late go first"));
  app.add_option("--half-life", command.half_life, "Of the usage that --fair-share goes by (default: 7d)")
      ->type_name("DURATION")
      ->needs(fair_share);
  app.add_option("--node-events", command.node_events, "When nodes join, fail and return, as CSV")->type_name("FILE");
  add_planning_options(app, command, {"table", "json", "csv"});
  app.get_option("input")->required(false);
  app.remove_option(app.get_option("--keep-nominated-room"));
  add_eviction_options(app, command);
  app.add_flag("--all", command.lists_all, "List every queue and user, not just those with the most jobs");
  app.add_flag("--no-jobs", command.omits_jobs, "Leave the list of jobs out of the JSON");
  app.add_option("--report", command.report, "Also write one HTML page with the curves")->type_name("FILE");
  app.footer(R"(Examples:
  stowage simulate --trace KTH-SP2.swf.gz --queueing fcfs,easy,conservative
  stowage simulate nodes.json --trace jobs.csv --config default --config bin-packing.yaml --report replay.html

Exit status: 0 if every job finishes, 1 if some never do, 2 for bad input, 3 for any other failure.)");
}

}  // namespace stowage::cli
