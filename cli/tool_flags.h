// The flags and examples of the commands that serve, save, convert, generate or measure.
#pragma once

#include "bench/gpu_trace.h"
#include "cli/flags.h"

namespace stowage::cli {

inline constexpr int kMostRepeats = 10000;

inline void describe(CLI::App& app, ConvertCommand& command) {
  add_inputs(app, command.inputs, "YAML or JSON");
  add_config(app, command.config);
  add_run_cronjobs(app, command.runs_cron_jobs);
  add_strict(app, command.strict);
  app.footer("Example:\n  stowage convert cluster.json > cluster.pb");
}

inline void describe(CLI::App& app, ServeCommand& command) {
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

inline void describe(CLI::App& app, KubeCommand& command) {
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

inline void describe(CLI::App& app, SnapshotCommand& command) {
  app.add_option("file", command.path, "Default: standard output")->type_name("FILE");
  add_cluster_options(app, command);
  add_repeatable(app, "--kinds", command.kinds, "FILE", "WorkloadKinds, whose objects are listed too");
  add_run_cronjobs(app, command.runs_cron_jobs);
  app.footer(R"(Examples:
  stowage snapshot cluster.json && stowage place cluster.json
  stowage snapshot | stowage place - --scheduler-name stowage)");
}

inline std::string workload_list() { return fmt::format("Workloads:\n  {}", fmt::join(bench::workload_names(), " ")); }

inline void describe(CLI::App& app, GenerateCommand& command) {
  std::vector<std::string> names = bench::workload_names();
  names.insert(names.end(), {std::string(bench::kGpuNodes), std::string(bench::kGpuJobs)});
  app.add_option("workload", command.workload, "One of those below")
      ->required()
      ->check(CLI::IsMember(names).description(""))
      ->type_name(fmt::format("WORKLOAD|{}|{}", bench::kGpuNodes, bench::kGpuJobs));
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

inline void describe(CLI::App& app, BenchCommand& command) {
  app.add_option("input", command.inputs, "Workloads, or files or folders that each hold a cluster (default: a suite)")
      ->type_name("WORKLOAD|FILE");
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

}  // namespace stowage::cli
