#include <chrono>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "controlplane/quota_ledger.h"
#include "io/read/config_reader.h"
#include "io/stream/input.h"
#include "io/stream/replies.h"
#include "io/write/answers.h"
#include "io/write/html_report.h"
#include "io/write/plan_writers.h"
#include "optimize/optimize.h"
#include "reference/verify/verify.h"
#include "whatif/other_fates.h"

namespace stowage::cli {
namespace {

host::Placement place_with_progress(const Cluster& cluster, const std::vector<Profile>& profiles,
                                    const PlaceCommand& command, Warnings& warnings) {
  host::PlaceOptions options = command.options;
  options.improve = optimize::toward(command.objective);
  ProgressBar bar;
  options.report_progress = [&](std::uint32_t tried, std::uint32_t total) { bar.update(tried, total); };
  return host::place(cluster, profiles, options, warnings);
}

/// Bindings have no room for any of these.
void warn_of_what_cannot_be_bound(const host::Placement& placement, Warnings& warnings) {
  const Backlog& backlog = *placement.backlog;
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.workload == nullptr) continue;
    warnings.inform(
        "these pods stand for workloads' missing replicas, so a cluster has nothing to bind under their names",
        entry.describe(backlog.nodes()));
  }
  for (PodIndex pod{}; pod < placement.plan.size(); ++pod) {
    if (!placement.plan.is_placed(pod))
      warnings.inform("these pods were not placed; -o table says why", backlog.qualified_name(pod));
  }
  for (const auto& [pod, prerequisites] : placement.plan.all_prerequisites()) {
    for (const std::string& victim : prerequisites->victims) {
      warnings.inform("these pods must be deleted before the bindings are created; --no-preemption evicts none",
                      victim);
    }
    for (const ClaimBinding& each : prerequisites->claims) {
      warnings.inform("these claims must get their volume or selected node before the bindings are created",
                      each.claim);
    }
    if (prerequisites->gpus && prerequisites->gpus->scheme != GpuScheme::kFgd) {
      warnings.inform("a binding cannot give these pods their shares of GPUs; only KAI, HAMi or Volcano can",
                      backlog.qualified_name(pod));
    }
    if (!prerequisites->devices.empty()) {
      warnings.inform("these pods' ResourceClaims must be allocated and reserved before the bindings are created",
                      backlog.qualified_name(pod));
    }
  }
}

bool passes_verification(const host::Placement& placement) {
  const std::vector<std::string> violations = reference::verify(*placement.backlog, placement.plan);
  for (const std::string& violation : violations) print_message("error", "the plan breaks a rule: " + violation);
  if (violations.empty()) {
    print_message("verified",
                  io::counted(placement.plan.placed_count(), "placement") + " checked against every hard rule");
  }
  return violations.empty();
}

void warn_of_budgets(const whatif::DrainAnswer& drained, Warnings& warnings) {
  for (const whatif::DrainAnswer::Budget& budget : drained.budgets) {
    if (!budget.obstacle.empty()) warnings.inform("these disruption budgets would block the drain", budget.name);
  }
}

void warn_of_templates(const whatif::DrainAnswer& drained, Warnings& warnings) {
  for (const std::string& pod : drained.unlike_their_templates) warnings.add(whatif::kOtherTemplateWarning, pod);
}

void require_sound_outputs(const PlaceCommand& command) {
  if (command.format == "proto") require_binary_output();
  refuse_to_overwrite_input("--report", command.report, command.inputs, command.config);
}

void write_outputs(const PlaceCommand& command, io::PlanReport plan,
                   const std::optional<whatif::DrainAnswer>& drained) {
  const std::string note = drained ? headline_of(*drained) : "";
  if (!command.report.empty())
    io::write_file(command.report, [&](io::Output& out) { whatif::write_html_report(plan, note, out); });
  if (command.report == "-") return;
  if (drained) plan.further_members.emplace_back("drain", io::Json::object(whatif::members_of(*drained)));
  io::write_file("-", [&](io::Output& out) {
    if (command.format == "json") return io::write_json(plan, out);
    if (command.format == "columns") return io::write_json_columns(plan, out);
    if (command.format == "csv") return io::write_csv(plan, out);
    if (command.format == "bindings") return io::write_bindings(plan, out);
    if (command.format == "proto") return io::write_replies(plan, out);
    return drained ? whatif::write_table(*drained, plan.placement, out) : io::write_table(plan, out);
  });
}

}  // namespace

void PlanningCommand::apply_flags_to(std::vector<Profile>& profiles) const {
  io::rename_only_profile(profiles, scheduler_name);
  for (Profile& profile : profiles) profile.keeps_foreign_nominations = keeps_nominated_room;
}

Input PlanningCommand::read(Warnings& warnings, io::ReadOptions reading) const {
  reading.operators.runs_cron_jobs = runs_cron_jobs;
  Input input = io::read_input(inputs, io::read_profiles(config, warnings), warnings, options.threads, reading);
  apply_flags_to(input.profiles);
  input.cluster.tolerates_extended_resources = tolerates_extended_resources;
  input.cluster.reclaims = reclaims;
  input.cluster.gpu_policy = gpu_policy;
  settle_quota_usage(input.cluster);
  if (input.cluster.nodes.empty())
    warnings.inform("the input has no nodes; `kubectl get nodes -o yaml` writes a cluster's");
  return input;
}

ExitStatus PlaceCommand::run() const {
  require_sound_outputs(*this);
  const auto start = std::chrono::steady_clock::now();
  Warnings warnings;
  auto [cluster, profiles] = read(warnings);
  const std::chrono::duration<double> read_time = std::chrono::steady_clock::now() - start;

  std::optional<whatif::Drain> draining;
  std::optional<whatif::OtherFates> other_fates;
  if (!drain.empty()) {
    if (drain_as == whatif::NodeFate::kRemoved)
      other_fates.emplace(cluster, profiles, drain, objective ? std::nullopt : std::optional(options));
    draining.emplace(cluster, drain, warnings, drain_as);
  }
  const host::Placement placement = place_with_progress(cluster, profiles, *this, warnings);
  const auto drained = draining ? std::optional(draining->answer(placement)) : std::nullopt;
  if (other_fates) other_fates->warn_if_worse_than(*drained, warnings);
  if (drained) warn_of_templates(*drained, warnings);
  if (drained && format != "table") warn_of_budgets(*drained, warnings);
  if (format == "bindings") warn_of_what_cannot_be_bound(placement, warnings);
  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);
  if (placement.plan.optimization && format != "table" && format != "json" && format != "columns")
    print_message("optimised", io::describe(*placement.plan.optimization));
  if (verify && !passes_verification(placement)) return kFailure;

  write_outputs(*this, {placement, warnings, read_time.count()}, drained);
  const bool is_clean = placement.plan.placed_count() == placement.plan.size() && (!drained || drained->is_harmless());
  return is_clean ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
