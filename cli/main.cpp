#include <algorithm>
#include <charconv>
#include <new>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace stowage::cli {
namespace {

constexpr int kMostRepeats = 10000;

const std::vector<std::string> kBackends(kBackendNames.begin(), kBackendNames.end());

BackendKind backend_named(const std::string& name) {
  return static_cast<BackendKind>(std::ranges::find(kBackends, name) - kBackends.begin());
}

/// CLI11's own conversion would take -1 for a large number, and read 010 as 8.
template <class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, std::uint64_t least, std::uint64_t most,
                        const std::string& description) {
  const auto store = [=, &target](const std::string& text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < least || value > most) {
      throw CLI::ValidationError(flag, fmt::format("{} is not a whole number from {} to {}", text, least, most));
    }
    target = value;
  };
  return app.add_option_function<std::string>(flag, store, description)->type_name("N");
}

void add_threads(CLI::App& app, int& threads) {
  add_number(app, "--threads", threads, 1, host::kMostThreads,
             "CPU threads (default: as the work needs, up to one for each core)");
}

void add_size(CLI::App& app, bench::WorkloadSize& size) {
  add_number(app, "--nodes", size.nodes, 1, kMostNodes, "Nodes of a workload (default: 5000, or 450 for gridengine)");
  add_number(app, "--pods", size.pods, 1, kMostPendingPods, "Its pending pods (default: one or two for each node)");
  add_number(app, "--seed", size.seed, 0, UINT64_MAX, "Its random seed (default: 1)");
  app.add_flag("--explicit", size.explicit_pods, "ReplicaSets and Pods instead of Deployments and Jobs");
}

void add_format(CLI::App& app, std::string& format, const std::vector<std::string>& formats) {
  app.add_option("-o,--output", format, "Output format (default: table)")->check(CLI::IsMember(formats))->type_name("");
}

void add_config(CLI::App& app, std::string& config) {
  app.add_option("--config", config, "A KubeSchedulerConfiguration (default: kube-scheduler's own)")->type_name("FILE");
}

void add_inputs(CLI::App& app, std::vector<std::string>& inputs, const std::string& kinds_of_file) {
  app.add_option("input", inputs, kinds_of_file + " files (gzip too), folders, or - for standard input")
      ->required()
      ->type_name("FILE");
}

template <class Options>
void add_engine_options(CLI::App& app, Options& options) {
  app.add_option_function<std::string>(
         "--backend", [&](const std::string& name) { options.backend = backend_named(name); },
         "All give the same plan (default: auto)")
      ->check(CLI::IsMember(kBackends))
      ->type_name("");
  add_threads(app, options.threads);
  add_number(app, "--seed", options.seed, 0, UINT64_MAX,
             "Break ties in a repeatable random order instead of by node name");
}

CLI::App* add_place(CLI::App& root, PlaceCommand& command) {
  CLI::App& app = *root.add_subcommand("place", "Say where each pending pod goes, or why it fits nowhere");
  add_inputs(app, command.inputs, "YAML, JSON or stream");
  add_config(app, command.config);
  app.add_option("--scheduler-name", command.scheduler_name,
                 "Place the pods with this schedulerName (default: default-scheduler)")
      ->type_name("NAME");
  add_format(app, command.format, {"table", "json", "csv", "bindings", "proto"});
  add_engine_options(app, command.options);
  app.add_flag_callback(
      "--no-preemption", [&] { command.options.preemption = Preemption::kOff; }, "Never evict a pod to make room");
  app.add_flag("--verify", command.verify, "Check the plan against every hard rule, independently of the engine");
  app.footer(R"(Examples:
  stowage place nodes.yaml manifests/
  kubectl get nodes,pods,rs,sts,rc,svc,ns,pdb,pvc,pv,sc,csinodes -A -o json | stowage place - -o csv

Exit status: 0 if every pod is placed, 1 if some are not, 2 for bad input, 3 for any other failure.)");
  return &app;
}

CLI::App* add_convert(CLI::App& root, ConvertCommand& command) {
  CLI::App& app = *root.add_subcommand("convert", "Write Kubernetes files as a Protobuf stream file");
  add_inputs(app, command.inputs, "YAML or JSON");
  add_config(app, command.config);
  app.footer("Example:\n  stowage convert cluster.json > cluster.pb");
  return &app;
}

CLI::App* add_serve(CLI::App& root, ServeCommand& command) {
  CLI::App& app = *root.add_subcommand("serve", "Keep a cluster in memory, and place pods for another scheduler");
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
  add_engine_options(app, command);
  app.footer(R"(Examples:
  stowage serve --listen unix:/run/stowage.sock --metrics 127.0.0.1:9411
  stowage convert cluster.json | stowage serve --stdio > replies.pb)");
  return &app;
}

template <class Command>
void add_cluster_options(CLI::App& app, Command& command) {
  app.add_option("--kubeconfig", command.kubeconfig,
                 "Default: KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  app.add_option("--context", command.context, "Default: the kubeconfig's current one")->type_name("NAME");
}

CLI::App* add_kube(CLI::App& root, KubeCommand& command) {
  CLI::App& app = *root.add_subcommand("kube", "Run as a scheduler on a cluster, and bind its pods");
  add_cluster_options(app, command);
  app.add_option("--scheduler-name", command.scheduler_name, "The schedulerName of its pods (default: stowage)")
      ->type_name("NAME");
  add_config(app, command.config);
  app.add_flag("--dry-run", command.dry_run, "Log the decisions, and write nothing");
  add_number(app, "--qps", command.qps, 1, 1'000'000, "Writes a second (default: as many as the server takes)");
  add_number(app, "--concurrency", command.concurrency, 1, 512, "Writes at once (default: 32)");
  app.add_option("--http", command.http, "Serve /healthz, /readyz and /metrics")->type_name("HOST:PORT");
  app.add_option("--lease", command.lease, "For leader election (default: the scheduler's name, in its own namespace)")
      ->type_name("[NAMESPACE/]NAME");
  add_number(app, "--lease-seconds", command.lease_seconds, 2, 3600, "How long a silent leader keeps it (default: 15)");
  app.add_flag("--no-leader-election", command.no_leader_election, "Only if no second copy can run");
  add_engine_options(app, command);
  app.footer(R"(Examples:
  stowage kube --dry-run
  stowage kube --context staging --http 127.0.0.1:9412)");
  return &app;
}

CLI::App* add_snapshot(CLI::App& root, SnapshotCommand& command) {
  CLI::App& app = *root.add_subcommand("snapshot", "Write a cluster's scheduling state, and no secrets, to one file");
  app.add_option("file", command.path, "Default: standard output")->type_name("FILE");
  add_cluster_options(app, command);
  app.footer(R"(Examples:
  stowage snapshot cluster.json && stowage place cluster.json
  stowage snapshot | stowage place - --scheduler-name stowage)");
  return &app;
}

std::string workload_list() { return fmt::format("Workloads:\n  {}", fmt::join(bench::workload_names(), " ")); }

CLI::App* add_generate(CLI::App& root, GenerateCommand& command) {
  CLI::App& app = *root.add_subcommand("generate", "Write a benchmark workload as Kubernetes objects");
  app.add_option("workload", command.workload, "One of those below")
      ->required()
      ->check(CLI::IsMember(bench::workload_names()).description(""))
      ->type_name("NAME");
  add_size(app, command.size);
  app.footer(workload_list() + "\n\nExample:\n  stowage generate fleet --nodes 1000 --pods 5000 > fleet.json");
  return &app;
}

CLI::App* add_bench(CLI::App& root, BenchCommand& command) {
  CLI::App& app = *root.add_subcommand("bench", "Measure placement throughput");
  app.add_option("input", command.inputs, "Workloads, or files or folders that each hold a cluster (default: a suite)")
      ->type_name("NAME|FILE");
  add_size(app, command.size);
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
  add_number(app, "--repeat", command.repeats, 1, kMostRepeats,
             "Runs of each, of which the median counts (default: 5)");
  app.footer(workload_list() + R"(

Examples:
  stowage bench
  stowage bench fleet one-class --nodes 1000000 --pods 1000000 --repeat 3
  stowage bench my-cluster.json --backend cpu,reference -o json)");
  return &app;
}

int run(int argc, char** argv) {
  CLI::App app("stowage makes kube-scheduler's placement decisions, in bulk.", "stowage");
  app.set_version_flag("--version", "stowage " STOWAGE_VERSION);
  app.require_subcommand(0, 1);
  PlaceCommand place;
  const CLI::App* place_app = add_place(app, place);
  ServeCommand serve;
  const CLI::App* serve_app = add_serve(app, serve);
  KubeCommand kube;
  const CLI::App* kube_app = add_kube(app, kube);
  SnapshotCommand snapshot;
  const CLI::App* snapshot_app = add_snapshot(app, snapshot);
  ConvertCommand convert;
  const CLI::App* convert_app = add_convert(app, convert);
  GenerateCommand generate;
  const CLI::App* generate_app = add_generate(app, generate);
  BenchCommand bench;
  const CLI::App* bench_app = add_bench(app, bench);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (place_app->parsed()) return place.run();
  if (serve_app->parsed()) return serve.run();
  if (kube_app->parsed()) return kube.run();
  if (snapshot_app->parsed()) return snapshot.run();
  if (convert_app->parsed()) return convert.run();
  if (generate_app->parsed()) return generate.run();
  if (bench_app->parsed()) return bench.run();
  std::fputs(app.help().c_str(), stderr);
  return kBadInput;
}

}  // namespace
}  // namespace stowage::cli

int main(int argc, char** argv) {
  using namespace stowage::cli;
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
