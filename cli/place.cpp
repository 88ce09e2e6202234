#include <chrono>

#include "cli/commands.h"
#include "cli/report.h"
#include "cli/situation.h"
#include "cli/terminal.h"
#include "cli/verification.h"
#include "io/stream/replies.h"
#include "io/write/answers.h"
#include "io/write/luck.h"
#include "io/write/plan_report.h"
#include "io/write/plan_writers.h"
#include "io/write/summaries.h"
#include "optimize/optimize.h"
#include "whatif/other_fates.h"

namespace stowage::cli {
namespace {

struct PlaceOutcome {
  bool is_clean() const {
    return placement.plan.placed_count() == placement.plan.size() && (!drained || drained->is_harmless());
  }

  host::Placement placement;
  std::optional<whatif::DrainAnswer> drained;
};

PlaceOutcome place_with_progress(const Situation& situation, const PlaceCommand& command, host::PlaceOptions options,
                                 Warnings& warnings) {
  options.improve = optimize::toward(command.objective);
  ProgressBar bar;
  options.report_progress = [&](std::uint32_t tried, std::uint32_t total) { bar.update(tried, total); };
  PlaceOutcome outcome{host::place(situation.input().cluster, situation.input().profiles, options, warnings)};
  if (situation.drain() != nullptr) outcome.drained = situation.drain()->answer(outcome.placement);
  return outcome;
}

whatif::Standing standing_of(const PlaceOutcome& outcome) {
  const Plan& plan = outcome.placement.plan;
  const std::int64_t unplaced = plan.size() - plan.placed_count();
  const auto stranded = static_cast<std::int64_t>(outcome.drained ? outcome.drained->stranded() : 0);
  std::string text = fmt::format("{} not placed", io::with_commas(unplaced));
  if (outcome.drained) text = fmt::format("{} stranded, {}", io::with_commas(stranded), text);
  if (plan.victim_count() > 0) text += fmt::format(", {} preempted", io::with_commas(plan.victim_count()));
  return {outcome.is_clean(), std::move(text), {stranded, unplaced, static_cast<std::int64_t>(plan.victim_count())}};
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
  Verification verification;
  verification.check(placement);
  return verification.report();
}

void warn_of_budgets(const whatif::DrainAnswer& drained, Warnings& warnings) {
  for (const whatif::DrainAnswer::Budget& budget : drained.budgets) {
    if (!budget.obstacle.empty()) warnings.inform("these disruption budgets would block the drain", budget.name);
  }
}

io::Report report_on(const PlaceOutcome& outcome, const Situation& situation) {
  const auto& [placement, drained] = outcome;
  io::Report report = drained ? whatif::report_of(*drained, placement) : whatif::report_of(placement);
  report.states = {situation.before(), situation.state("After", Usage(*placement.backlog, placement.plan).held)};
  return report;
}

void write_for_people(const PlaceCommand& command, const io::PlanReport& plan,
                      const std::optional<whatif::DrainAnswer>& drained, io::Output& out) {
  if (command.sums_up() && whatif::is_long(plan.placement, drained ? &*drained : nullptr))
    return drained ? whatif::write_summary(*drained, plan.placement, out) : whatif::write_summary(plan.placement, out);
  return drained ? whatif::write_table(*drained, plan.placement, out) : io::write_table(plan, out);
}

void write_plan(const PlaceCommand& command, io::PlanReport plan, const PlaceOutcome& outcome,
                const whatif::Luck& luck) {
  const std::optional<whatif::DrainAnswer>& drained = outcome.drained;
  const bool has_trials = luck.trials.size() > 1;
  plan.further_members.emplace_back("passes", outcome.is_clean());
  if (drained) plan.further_members.emplace_back("drain", io::Json::object(whatif::members_of(*drained)));
  if (has_trials) plan.further_members.emplace_back("trials", whatif::json_of(luck));
  if (has_trials && command.format != "table" && command.format != "json") print_message("trials", describe(luck));
  io::write_file("-", [&](io::Output& out) {
    if (command.format == "json") return io::write_json(plan, out);
    if (command.format == "columns") return io::write_json_columns(plan, out);
    if (command.format == "csv") return io::write_csv(plan, out);
    if (command.format == "bindings") return io::write_bindings(plan, out);
    if (command.format == "proto") return io::write_replies(plan, out);
    write_for_people(command, plan, drained, out);
    whatif::write_table(luck, out);
  });
}

}  // namespace

ExitStatus PlaceCommand::run() const {
  if (format == "proto") require_binary_output();
  const auto start = std::chrono::steady_clock::now();
  Warnings warnings;
  Input input = read(warnings);
  const std::chrono::duration<double> read_time = std::chrono::steady_clock::now() - start;

  std::optional<whatif::OtherFates> other_fates;
  if (!drain.empty() && drain_as == whatif::NodeFate::kRemoved)
    other_fates.emplace(input.cluster, input.profiles, drain, objective ? std::nullopt : std::optional(options));
  const Situation situation(std::move(input), *this, warnings);
  const auto ask = [&](const host::PlaceOptions& seeded, Warnings& own) {
    return place_with_progress(situation, *this, seeded, own);
  };
  const auto worst = whatif::ask_for_the_worst(trials, options, warnings, ask, standing_of);
  const auto& [placement, drained] = worst.answer;
  if (other_fates) other_fates->warn_if_worse_than(*drained, warnings);
  if (drained) warn_of_templates(*drained, warnings);
  if (drained && format != "table") warn_of_budgets(*drained, warnings);
  if (format == "bindings") warn_of_what_cannot_be_bound(placement, warnings);
  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);
  if (placement.plan.optimization && format != "table" && format != "json" && format != "columns")
    print_message("optimised", io::describe(*placement.plan.optimization));
  if (verify && !passes_verification(placement)) return kFailure;

  if (write_report(report, warnings, [&] { return with_luck(report_on(worst.answer, situation), worst.luck); }))
    write_plan(*this, {placement, warnings, read_time.count()}, worst.answer, worst.luck);
  return worst.answer.is_clean() ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
