#include <csignal>
#include <memory>
#include <new>
#include <string_view>

#include <absl/strings/str_replace.h>

#include "bench/gpu_trace.h"
#include "cli/check.h"
#include "cli/consolidate.h"
#include "cli/flags.h"
#include "cli/self_description.h"
#include "cli/simulate.h"
#include "cli/terminal.h"
#include "simulate/simulate.h"

namespace stowage::cli {
namespace {

constexpr int kMostRepeats = 10000;

void describe(CLI::App& app, PlaceCommand& command) {
  add_planning_options(app, command, {"table", "json", "columns", "csv", "bindings", "proto"});
  add_config(app, command.config);
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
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

void describe(CLI::App& app, ExplainCommand& command) {
  app.add_option("--pod", command.pod, "A pending or running pod, or a workload")
      ->required()
      ->type_name("NAMESPACE/NAME");
  app.add_flag("--all", command.lists_all, "List every node that refuses it, not just the nearest misses");
  add_planning_options(app, command);
  add_config(app, command.config);
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
  add_drain(app, command);
  add_trials(app, command.trials);
  add_report(app, command.report);
  app.footer(R"(Example:
  stowage explain cluster.json --pod shop/frontend-2

Exit status: 0 if the pod has or gets a node, 1 if not, 2 for bad input, 3 for any other failure.)");
}

void describe(CLI::App& app, CapacityCommand& command) {
  add_repeatable(app, "--workload", command.workloads, "FILE", "Pods or workloads, which together are one copy")
      ->required();
  add_planning_options(app, command);
  add_config(app, command.config);
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
  add_drain(app, command);
  add_trials(app, command.trials);
  add_report(app, command.report, {"--workload"});
  app.footer(R"(Example:
  stowage capacity cluster.json --workload web.yaml --workload db.yaml

Exit status: 0 if any more pods fit, 1 if none does, 2 for bad input, 3 for any other failure.)");
}

void describe(CLI::App& app, SizeCommand& command) {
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

void describe(CLI::App& app, CheckCommand& command) {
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
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
  add_report(app, command.report, {"--apply"});
  app.footer(R"(Examples:
  helm template shop charts/shop | stowage check cluster.json --apply - -n shop
  stowage check cluster.json --apply manifests/ --hpa max --trials 20 -o junit > check.xml

Exit status: 0 if the release passes, 1 if it fails, 2 for bad input, 3 for any other failure.)");
}

void describe(CLI::App& app, CompareCommand& command) {
  add_repeatable(app, "--config", command.configs, "FILE|default",
                 "A KubeSchedulerConfiguration. A single one is compared with the default")
      ->required();
  add_planning_options(app, command);
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
  add_trials(app, command.trials);
  add_report(app, command.report);
  app.footer(R"(Example:
  stowage compare cluster.json --config default --config bin-packing.yaml

Exit status: 0 whichever is best, 2 for bad input, 3 for any other failure.)");
}

void describe(CLI::App& app, SurviveCommand& command) {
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

void describe(CLI::App& app, UpgradeCommand& command) {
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

void describe(CLI::App& app, ConsolidateCommand& command) {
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

void describe(CLI::App& app, SimulateCommand& command) {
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
  add_no_preemption(app, command.options);
  add_reclaim(app, command.reclaims);
  app.add_flag("--all", command.lists_all, "List every queue and user, not just those with the most jobs");
  app.add_flag("--no-jobs", command.omits_jobs, "Leave the list of jobs out of the JSON");
  app.add_option("--report", command.report, "Also write one HTML page with the curves")->type_name("FILE");
  app.footer(R"(Examples:
  stowage simulate --trace KTH-SP2.swf.gz --queueing fcfs,easy,conservative
  stowage simulate nodes.json --trace jobs.csv --config default --config bin-packing.yaml --report replay.html

Exit status: 0 if every job finishes, 1 if some never do, 2 for bad input, 3 for any other failure.)");
}

void describe(CLI::App& app, ConvertCommand& command) {
  add_inputs(app, command.inputs, "YAML or JSON");
  add_config(app, command.config);
  add_run_cronjobs(app, command.runs_cron_jobs);
  add_strict(app, command.strict);
  app.footer("Example:\n  stowage convert cluster.json > cluster.pb");
}

void describe(CLI::App& app, ServeCommand& command) {
  const auto add_file = [&](const std::string& flag, std::string& path, const std::string& description) {
    return app.add_option(flag, path, description)->type_name("FILE");
  };
  CLI::Option* listen = app.add_option("--listen", command.listen, "For gRPC (default: " + command.listen + ")")
                            ->type_name("unix:PATH|HOST:PORT");
  CLI::Option* stdio =
      app.add_flag("--stdio", command.stdio, "Length-delimited messages on standard input and output instead");
  CLI::Option* certificate =
      add_file("--tls-cert", command.tls_certificate, "The server's certificate, for mutual TLS");
  CLI::Option* key = add_file("--tls-key", command.tls_key, "Its private key");
  CLI::Option* authority =
      add_file("--tls-client-ca", command.tls_client_authority, "The authority that signs clients' certificates");
  certificate->needs(key, authority);
  key->needs(certificate);
  authority->needs(certificate);
  stdio->excludes(listen, certificate);
  app.add_flag("--insecure", command.insecure, "Allow addresses beyond loopback without TLS");
  app.add_option("--metrics", command.metrics, "Serve Prometheus metrics at /metrics")->type_name("HOST:PORT");
  add_config(app, command.config);
  add_gpu_policy(app, command.gpu_policy);
  add_engine_options(app, command);
  app.footer(R"(Examples:
  stowage serve --listen unix:/run/stowage.sock --metrics 127.0.0.1:9411
  stowage convert cluster.json | stowage serve --stdio > replies.pb)");
}

void describe(CLI::App& app, KubeCommand& command) {
  add_cluster_options(app, command);
  app.add_option("--scheduler-name", command.scheduler_name, "The schedulerName of its pods (default: stowage)")
      ->type_name("NAME");
  add_config(app, command.config);
  app.add_flag("--dry-run", command.dry_run, "Log the decisions, and write nothing");
  add_number(app, "--qps", command.qps, 1, 1'000'000, "Writes a second (default: as many as the server takes)");
  add_number(app, "--concurrency", command.concurrency, 1, 512, "Writes at once (default: 32)");
  app.add_option("--http", command.http, "Serve /healthz, /readyz and /metrics")->type_name("HOST:PORT");
  app.add_option("--lease", command.lease, "For leader election (default: the scheduler's name, in every namespace)")
      ->type_name("[NAMESPACE/]NAME");
  add_number(app, "--lease-seconds", command.lease_seconds, 2, 3600, "How long a silent leader keeps it (default: 15)");
  app.add_flag("--no-leader-election", command.no_leader_election, "Only if no second copy can run");
  add_reclaim(app, command.reclaims);
  add_gpu_policy(app, command.gpu_policy);
  add_engine_options(app, command);
  app.footer(R"(Examples:
  stowage kube --dry-run
  stowage kube --context staging --http 127.0.0.1:9412)");
}

void describe(CLI::App& app, SnapshotCommand& command) {
  app.add_option("file", command.path, "Default: standard output")->type_name("FILE");
  add_cluster_options(app, command);
  add_repeatable(app, "--kinds", command.kinds, "FILE", "WorkloadKinds, whose objects are listed too");
  add_run_cronjobs(app, command.runs_cron_jobs);
  app.footer(R"(Examples:
  stowage snapshot cluster.json && stowage place cluster.json
  stowage snapshot | stowage place - --scheduler-name stowage)");
}

std::string workload_list() { return fmt::format("Workloads:\n  {}", fmt::join(bench::workload_names(), " ")); }

void describe(CLI::App& app, GenerateCommand& command) {
  std::vector<std::string> names = bench::workload_names();
  names.insert(names.end(), {std::string(bench::kGpuNodes), std::string(bench::kGpuJobs)});
  app.add_option("workload", command.workload, "One of those below")
      ->required()
      ->check(CLI::IsMember(names).description(""))
      ->type_name("NAME");
  add_size(app, command.size.nodes, command.size.pods, command.size);
  app.add_flag("--half", command.size.is_half, "For busy: nodes of twice the size, and no pending pods");
  add_number(app, "--jobs", command.jobs, 1, kMostPendingPods, "Of gpu-jobs (default: 100 a node, up to a million)");
  add_number(app, "--load", command.load_percent, 1, 1000,
             "The percentage of the GPUs that they ask for (default: 90)");
  add_number(app, "--urgent", command.urgent_percent, 0, 100, "The percentage of them that may preempt (default: 0)");
  app.footer(workload_list() + R"(

For `stowage simulate`, gpu-nodes is a cluster and gpu-jobs is a trace for it.

Examples:
  stowage generate fleet --nodes 1000 --pods 5000 > fleet.json
  stowage generate gpu-jobs --nodes 100 --load 95 > jobs.csv)");
}

void describe(CLI::App& app, BenchCommand& command) {
  app.add_option("input", command.inputs, "Workloads, or files or folders that each hold a cluster (default: a suite)")
      ->type_name("NAME|FILE");
  add_size(app, command.nodes, command.pods, command.size);
  add_config(app, command.config);
  add_format(app, command.format, {"table", "json"});
  app.add_option_function<std::vector<std::string>>(
         "--backend",
         [&](const auto& names) { std::ranges::transform(names, std::back_inserter(command.backends), backend_named); },
         "One or several, with commas (default: cpu, and cuda if there is a GPU)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(kBackends))
      ->type_name("");
  add_threads(app, command.threads);
  add_objective(app, command.objective);
  add_number(app, "--repeat", command.repeats, 1, kMostRepeats,
             "Runs of each, of which the median counts (default: 5)");
  app.add_option("--chart", command.chart, "Draw the times over a list of --nodes, --pods or --threads, as SVG")
      ->type_name("FILE");
  app.footer(workload_list() + R"(

Examples:
  stowage bench
  stowage bench fleet one-class --nodes 1000000 --pods 1000000 --repeat 3
  stowage bench fleet racks --nodes 1000,10000,100000 --chart sizes.svg
  stowage bench fleet --nodes 100000 --threads 1,2,4,8 --chart threads.svg
  stowage bench full --nodes 10000 --optimize pods --repeat 1
  stowage bench my-cluster.json --backend cpu,reference -o json)");
}

/// The commands under one heading of the help.
struct Task {
  CLI::App& root;
  ExitStatus& status;
  std::string heading;

  template <class Command>
  void add(const std::string& name, const std::string& description) const {
    const auto command = std::make_shared<Command>();
    CLI::App& app = *root.add_subcommand(name, description)->group(heading);
    describe(app, *command);
    app.final_callback([command, &result = status] { result = command->run(); });
  }
};

void add_commands(CLI::App& app, ExitStatus& status) {
  const Task placing{app, status, "Place pods"};
  placing.add<SnapshotCommand>("snapshot", "Write a cluster's scheduling state, and no secrets, to one file");
  placing.add<PlaceCommand>("place", "Say where each pending pod goes, or why it fits nowhere");
  placing.add<ExplainCommand>("explain", "Say why a pod is pending, or why it goes to its node");

  const Task changing{app, status, "Before you change a cluster"};
  changing.add<CheckCommand>("check", "Say whether a release would roll out, and what room it needs");
  changing.add<SurviveCommand>("survive", "Say whether the pods survive the loss of each zone, pool or node");
  changing.add<UpgradeCommand>("upgrade", "Say whether every node can be replaced, pool by pool");

  const Task planning{app, status, "Plan capacity and cost"};
  planning.add<CapacityCommand>("capacity", "Count how many more copies of a workload fit");
  planning.add<SizeCommand>("size", "Count the nodes to add so that every pod fits, or find their cheapest mix");
  planning.add<ConsolidateCommand>("consolidate", "Say which nodes can go or be replaced, and what that saves");

  const Task studying{app, status, "Study scheduling policies"};
  studying.add<CompareCommand>("compare", "Compare scheduler configurations on one cluster");
  studying.add<SimulateCommand>("simulate", "Replay jobs over time, and say who waits and how full the cluster runs");
  studying.add<GenerateCommand>("generate", "Make up a cluster, or a trace of jobs");
  studying.add<BenchCommand>("bench", "Measure placement throughput");

  const Task scheduling{app, status, "Run as a scheduler"};
  scheduling.add<KubeCommand>("kube", "Schedule a live cluster, and bind its pods");
  scheduling.add<ServeCommand>("serve", "Keep a cluster in memory, and place pods for another scheduler");
  scheduling.add<ConvertCommand>("convert", "Write Kubernetes files as a Protobuf stream file");
}

/// CLI11 puts a colon between a value's type and its choices, even if the type has no name.
struct FormatterOfBareChoices : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return absl::StrReplaceAll(Formatter::make_option_opts(option), {{" :{", " {"}});
  }
};

int run(int argc, char** argv) {
  CLI::App app("", "stowage");
  app.formatter(std::make_shared<FormatterOfBareChoices>());
  app.set_version_flag("--version", "stowage " STOWAGE_VERSION "\nbackends: " STOWAGE_BACKENDS);
  app.require_subcommand(0, 1);
  ExitStatus status = kSuccess;
  add_commands(app, status);
  add_self_description(app, STOWAGE_VERSION);
  try {
    if (argc > 1 && std::string_view(argv[1]) == "help") {
      app.parse(fmt::format("{} --help", argc > 2 ? argv[2] : ""));
    } else {
      app.parse(argc, argv);
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

}  // namespace
}  // namespace stowage::cli

int main(int argc, char** argv) {
  using namespace stowage::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and is reported.
  try {
    return run(argc, argv);
  } catch (const stowage::InputError& error) {
    print_message("error", error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    print_message("error", "out of memory");
  } catch (const std::exception& error) {
    print_message("error", error.what());
  }
  return kFailure;
}
