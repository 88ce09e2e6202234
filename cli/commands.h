// The subcommands. Each takes its parsed options and returns the exit status, and knows nothing of flags.
#pragma once

#include <string>
#include <vector>

#include "bench/workloads.h"
#include "cli/supply.h"
#include "host/place.h"
#include "io/stream/input.h"
#include "io/write/report.h"
#include "whatif/drain.h"

namespace stowage::cli {

class Situation;

enum ExitStatus { kSuccess = 0, kSomePodsUnplaced = 1, kBadInput = 2, kFailure = 3 };

struct StrayInput {
  std::string flag;  ///< That it may have been meant for.
  std::string path;
};

/// What `place` and the questions have in common.
struct PlanningCommand {
  std::vector<std::string> inputs;
  std::vector<StrayInput> stray_inputs;
  std::string config;
  std::vector<std::string> scheduler_names;
  std::string format = "table";
  host::PlaceOptions options;
  GpuPolicy gpu_policy = GpuPolicy::kProfile;
  bool tolerates_extended_resources = false;
  bool reclaims = false;
  bool keeps_nominated_room = false;
  bool runs_cron_jobs = false;
  bool strict = false;
  bool expects_nodes = true;

  Input read(Warnings& warnings, io::ReadOptions reading = {}) const;
  void apply_flags_to(std::vector<Profile>& profiles) const;
};

/// A command whose answer a person reads.
struct QuestionCommand : PlanningCommand {
  io::ReportRequest report;
  std::uint32_t trials = 1;
  bool lists_all = false;

  /// Whether long tables are to be summed up by workload.
  bool sums_up() const;
};

/// One that can be asked of the cluster as a drain would leave it.
struct DrainingCommand : QuestionCommand {
  std::vector<std::string> drain;
  whatif::NodeFate drain_as = whatif::NodeFate::kRemoved;
};

struct PlaceCommand : DrainingCommand {
  bool verify = false;
  std::optional<Objective> objective;

  ExitStatus run() const;
};

struct ExplainCommand : DrainingCommand {
  std::string pod;
  std::string ns;

  ExitStatus run() const;
};

struct CapacityCommand : DrainingCommand {
  std::vector<std::string> workloads;

  ExitStatus run() const;
};

struct SizeCommand : DrainingCommand {
  static constexpr double kDefaultTimeLimit = 30;

  std::vector<std::string> templates;
  std::string minimize;
  SupplyFlags supply;
  double time_limit_seconds = kDefaultTimeLimit;

  ExitStatus run() const;
  ExitStatus find_mix(Situation& situation, Warnings& warnings) const;
};

struct CompareCommand : QuestionCommand {
  std::vector<std::string> configs;

  ExitStatus run() const;
};

/// What `survive` and `upgrade` have in common.
struct DisruptionCommand : QuestionCommand {
  bool settles = false;
  bool verify = false;
};

struct SurviveCommand : DisruptionCommand {
  std::string each;
  std::vector<std::string> templates;

  ExitStatus run() const;
};

struct UpgradeCommand : DisruptionCommand {
  std::string label;
  Portion surge{1};
  Portion unavailable{0};

  ExitStatus run() const;
};

struct ConvertCommand {
  std::vector<std::string> inputs;
  std::string config;
  bool runs_cron_jobs = false;
  bool strict = false;

  ExitStatus run() const;
};

struct ServeCommand {
  std::string listen = "127.0.0.1:7411";
  bool stdio = false;
  std::string metrics;
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_authority;
  bool insecure = false;
  std::string config;
  BackendKind backend = BackendKind::kAuto;
  int threads = 0;
  std::optional<std::uint64_t> seed;
  GpuPolicy gpu_policy = GpuPolicy::kProfile;

  ExitStatus run() const;
};

struct KubeCommand {
  std::string kubeconfig;
  std::string context;
  std::string config;
  std::string scheduler_name;
  std::string http;
  std::string lease;
  int lease_seconds = 15;
  bool no_leader_election = false;
  bool reclaims = false;
  bool dry_run = false;
  int qps = 0;
  int concurrency = 32;
  BackendKind backend = BackendKind::kAuto;
  int threads = 0;
  std::optional<std::uint64_t> seed;
  GpuPolicy gpu_policy = GpuPolicy::kProfile;

  ExitStatus run() const;
};

struct SnapshotCommand {
  std::string kubeconfig;
  std::string context;
  std::string path = "-";
  std::vector<std::string> kinds;
  bool runs_cron_jobs = false;

  ExitStatus run() const;
};

struct GenerateCommand {
  std::string workload;
  bench::WorkloadSize size;
  std::optional<std::uint32_t> jobs;
  std::optional<std::uint32_t> load_percent;
  std::optional<std::uint32_t> urgent_percent;

  ExitStatus run() const;
};

struct BenchCommand {
  std::vector<std::string> inputs;
  std::string config;
  std::string format = "table";
  std::string chart;
  bench::WorkloadSize size;  ///< Its nodes and pods come from the lists.
  std::vector<std::uint32_t> nodes;
  std::vector<std::uint32_t> pods;
  std::vector<std::uint32_t> threads;
  std::vector<BackendKind> backends;
  int repeats = 5;
  std::optional<Objective> objective;

  ExitStatus run() const;
};

}  // namespace stowage::cli
