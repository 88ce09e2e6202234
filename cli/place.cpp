#include <chrono>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "host/verify/verify.h"
#include "io/config_reader.h"
#include "io/input.h"
#include "io/plan_writers.h"
#include "io/stream/stream_file.h"
#include "whatif/answers.h"
#include "whatif/html_report.h"

namespace stowage::cli {
namespace {

host::Placement place_with_progress(const Cluster& cluster, const std::vector<Profile>& profiles,
                                    host::PlaceOptions options, Warnings& warnings) {
  ProgressBar bar;
  options.report_progress = [&](PodIndex tried, PodIndex total) { bar.update(tried, total); };
  return host::place(cluster, profiles, options, warnings);
}

/// Bindings have no room for any of these.
void warn_of_what_cannot_be_bound(const host::Placement& placement, Warnings& warnings) {
  const Backlog& backlog = *placement.backlog;
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.workload == nullptr) continue;
    warnings.add("these pods stand for workloads' missing replicas, so a cluster has nothing to bind under their names",
                 entry.describe(backlog.nodes()));
  }
  for (PodIndex pod = 0; pod < placement.plan.size(); ++pod) {
    if (!placement.plan.is_placed(pod))
      warnings.add("these pods were not placed; -o table says why", backlog.qualified_name(pod));
  }
  for (const auto& [pod, errands] : placement.plan.all_errands()) {
    for (const std::string& victim : errands->victims) {
      warnings.add("these pods must be deleted before the bindings are created; --no-preemption evicts none", victim);
    }
    for (const ClaimBinding& each : errands->claims) {
      warnings.add("these claims must get their volume or selected node before the bindings are created", each.claim);
    }
  }
}

bool passes_verification(const host::Placement& placement) {
  const std::vector<std::string> violations = host::verify(*placement.backlog, placement.plan);
  for (const std::string& violation : violations) print_message("error", "the plan breaks a rule: " + violation);
  if (violations.empty()) {
    print_message("verified",
                  io::counted(placement.plan.placed_count(), "placement") + " checked against every hard rule");
  }
  return violations.empty();
}

}  // namespace

io::Input PlanningCommand::read(Warnings& warnings) const {
  io::Input input = io::read_input(inputs, io::read_profiles(config, warnings), warnings);
  io::rename_only_profile(input.profiles, scheduler_name);
  if (input.cluster.nodes.empty())
    warnings.add("the input has no nodes; `kubectl get nodes -o yaml` writes a cluster's");
  return input;
}

ExitStatus PlaceCommand::run() const {
  if (format == "proto") require_binary_output();
  const auto start = std::chrono::steady_clock::now();
  Warnings warnings;
  auto [cluster, profiles] = read(warnings);
  const std::chrono::duration<double> read_time = std::chrono::steady_clock::now() - start;

  std::optional<whatif::Drain> draining;
  if (!drain.empty()) draining.emplace(cluster, drain, warnings);
  const host::Placement placement = place_with_progress(cluster, profiles, options, warnings);
  const whatif::DrainAnswer drained = draining ? draining->answer(placement) : whatif::DrainAnswer();
  for (const whatif::DrainAnswer::Budget& budget : drained.budgets) {
    if (!budget.obstacle.empty() && format != "table")
      warnings.add("these disruption budgets would block the drain", budget.name);
  }
  if (format == "bindings") warn_of_what_cannot_be_bound(placement, warnings);
  print_warnings(warnings);
  if (placement.plan.optimization && format != "table" && format != "json")
    print_message("optimised", io::describe(*placement.plan.optimization));
  if (verify && !passes_verification(placement)) return kFailure;

  io::PlanReport plan{placement, warnings, read_time.count()};
  if (draining) plan.further_members.emplace_back("drain", io::Json::object(whatif::members_of(drained)));
  if (!report.empty()) {
    io::write_file(
        report, [&](io::Output& out) { whatif::write_html_report(plan, draining ? headline_of(drained) : "", out); });
  }
  const auto write = format == "json"       ? io::write_json
                     : format == "csv"      ? io::write_csv
                     : format == "bindings" ? io::write_bindings
                     : format == "proto"    ? io::write_replies
                                            : io::write_table;
  if (report != "-") {
    io::write_file("-", [&](io::Output& out) {
      draining&& format == "table" ? whatif::write_table(drained, placement, out) : write(plan, out);
    });
  }
  const bool is_clean =
      placement.plan.placed_count() == placement.plan.size() && drained.stranded() + drained.blocking_budgets() == 0;
  return is_clean ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
