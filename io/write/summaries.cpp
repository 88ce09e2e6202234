#include "io/write/summaries.h"

#include <algorithm>
#include <span>

#include "io/write/answers.h"
#include "io/write/policy_writers.h"
#include "whatif/workload_sums.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;

void write_workload(const WorkloadSum& sum, std::string_view outcome, io::Output& out) {
  out.print("  {}: {} of {} {}{}{}\n", sum.name, with_commas(sum.kept), counted(sum.pods, "replica"), outcome,
            sum.moved > 0 ? fmt::format(", {} moved", with_commas(sum.moved)) : "",
            sum.preempted > 0 ? fmt::format(", {} preempted", with_commas(sum.preempted)) : "");
}

/// The worst few, each below its reason. Returns those that lack no pod.
std::span<const WorkloadSum> write_lacking(std::span<const WorkloadSum> sums, std::string_view outcome,
                                           std::size_t most, io::Output& out) {
  const auto whole = std::ranges::find(sums, 0, &WorkloadSum::lacking);
  const std::span<const WorkloadSum> lacking(sums.begin(), whole);
  const std::span<const WorkloadSum> shown = lacking.first(std::min(lacking.size(), most));
  for (const WorkloadSum& first : shown) {
    if (&*std::ranges::find(shown, first.reason, &WorkloadSum::reason) != &first) continue;
    out.print("{}\n", first.reason);
    for (const WorkloadSum& each : shown) {
      if (each.reason == first.reason) write_workload(each, outcome, out);
    }
  }
  std::int64_t pods = 0;
  for (const WorkloadSum& each : lacking.subspan(shown.size())) pods += each.lacking();
  if (pods > 0)
    out.print("And {}, short of {}.\n", counted(lacking.size() - shown.size(), "more workload"), counted(pods, "pod"));
  if (!lacking.empty()) out.print("\n");
  return {whole, sums.end()};
}

void write_workloads(std::span<const WorkloadSum> sums, std::string_view outcome, io::Output& out) {
  constexpr std::size_t kMostLacking = 6;
  const std::span<const WorkloadSum> whole = write_lacking(sums, outcome, kMostLacking, out);
  if (whole.empty()) return;
  const std::size_t most = whole.size() == sums.size() ? 15 : 3;
  out.print("{} no pod:\n", counted(whole.size(), "workload") + (whole.size() == 1 ? " lacks" : " lack"));
  for (const WorkloadSum& each : whole.first(std::min(whole.size(), most))) write_workload(each, outcome, out);
  if (whole.size() > most) out.print("  and {} more\n", with_commas(whole.size() - most));
  out.print("\n");
}

}  // namespace

std::size_t lines_for_unplaced(const PlanResult& result) {
  std::size_t lines = 0;
  for (const PlanResult::UnplacedGroup& group : result.unplaced_groups()) lines += group.ranges.size() + 1;
  return lines;
}

bool is_long(const host::Placement& placement, const DrainAnswer* drain) {
  constexpr std::size_t kMostRows = 30;
  const Plan& plan = placement.plan;
  std::size_t rows = drain != nullptr ? drain->moves.size() + drain->budgets.size() : plan.placed_count();
  rows += plan.victim_count() + plan.all_prerequisites().size();
  return rows > kMostRows || rows + lines_for_unplaced(io::result_of(placement)) > kMostRows;
}

void write_summary(const host::Placement& placement, io::Output& out) {
  constexpr std::size_t kMostPreempted = 3;
  io::write_totals(placement, out);
  out.print("\n");
  write_workloads(sum_up_queue(*placement.backlog, placement.plan), "placed", out);
  write_lacking(sum_up_victims(*placement.backlog, placement.plan), "left", kMostPreempted, out);
  if (const auto report = io::result_of(placement).summary().policy_report) io::write_policy_tables(*report, out);
  out.print("--all lists every pod.\n");
}

void write_summary(const DrainAnswer& answer, const host::Placement& placement, io::Output& out) {
  constexpr std::size_t kMostBudgets = 3;
  out.print("{}\n\n", headline_of(answer));
  write_workloads(sum_up_drain(answer, *placement.backlog, placement.plan), "left", out);
  io::Report::Section budgets = budgets_in_the_way_of(answer);
  io::keep_first_rows(budgets.rows, kMostBudgets);
  io::write_columns(budgets, out);
  write_totals(answer, placement, out);
  out.print("--all lists every pod.\n");
}

void write_unplaced_workloads(const host::Placement& placement, io::Output& out) {
  constexpr std::size_t kMostLacking = 8;
  write_lacking(sum_up_queue(*placement.backlog, placement.plan), "placed", kMostLacking, out);
}

}  // namespace stowage::whatif
