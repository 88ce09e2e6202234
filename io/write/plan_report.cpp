#include "io/write/plan_report.h"

#include <algorithm>
#include <span>

#include "io/write/answers.h"
#include "io/write/plan_writers.h"
#include "whatif/workload_sums.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;

io::Report::Section section_of(const std::vector<WorkloadSum>& sums, std::string title, std::string heading) {
  const bool has_moves = std::ranges::any_of(sums, [](const WorkloadSum& each) { return each.moved > 0; });
  io::Report::Section section{std::move(title), {"WORKLOAD", std::move(heading)}};
  if (has_moves) section.headings.emplace_back("MOVED");
  const bool has_victims = std::ranges::any_of(sums, [](const WorkloadSum& each) { return each.preempted > 0; });
  if (has_victims) section.headings.emplace_back("PREEMPTED");
  const bool has_reasons = !sums.empty() && sums.front().lacking() > 0;
  if (has_reasons) section.headings.emplace_back("WHY NOT ALL");
  for (const WorkloadSum& each : sums) {
    auto& row = section.rows.emplace_back(
        std::vector{each.name, fmt::format("{} of {}", with_commas(each.kept), with_commas(each.pods))});
    if (has_moves) row.push_back(with_commas(each.moved));
    if (has_victims) row.push_back(with_commas(each.preempted));
    if (has_reasons) row.push_back(each.reason);
  }
  return section;
}

void add_what_plans_share(const host::Placement& placement, io::Report& report) {
  const Usage usage(*placement.backlog, placement.plan);
  report.cards.push_back({with_commas(placement.plan.victim_count()), "preempted"});
  report.cards.push_back(
      {with_commas(usage.nodes_in_use()), fmt::format("of {} in use", counted(usage.held.size(), "node"))});
  if (placement.plan.optimization) report.answer += ' ' + io::describe(*placement.plan.optimization);
}

}  // namespace

io::Report::Section unplaced_pods_of(const host::Placement& placement, std::string title) {
  constexpr std::size_t kMostNames = 8;
  const PlanResult result = io::result_of(placement);
  io::Report::Section section{std::move(title), {"PODS", "REASON"}};
  for (const PlanResult::UnplacedGroup& group : result.unplaced_groups()) {
    std::vector<std::string> names;
    for (const auto range : std::span(group.ranges).first(std::min(group.ranges.size(), kMostNames)))
      names.push_back(result.describe(range));
    section.rows.push_back({with_commas(group.pods), std::string(group.reason)});
    section.small_print.push_back(
        fmt::format("{}{}", fmt::join(names, ", "), group.ranges.size() > kMostNames ? " and more" : ""));
  }
  return section;
}

io::Report report_of(const host::Placement& placement) {
  const Plan& plan = placement.plan;
  io::Report report{
      .verdict = io::Report::verdict_of(plan.placed_count() == plan.size()),
      .answer = fmt::format("{} of {} placed.", with_commas(plan.placed_count()), counted(plan.size(), "pending pod")),
      .cards = {{with_commas(plan.placed_count()), "placed"},
                {with_commas(plan.size() - plan.placed_count()), "not placed"}},
      .sections = {unplaced_pods_of(placement, "Pods that are not placed"),
                   section_of(sum_up_queue(*placement.backlog, plan), "Pending pods by workload", "PLACED"),
                   section_of(sum_up_victims(*placement.backlog, plan), "Preempted workloads", "REPLICAS LEFT")}};
  add_what_plans_share(placement, report);
  return report;
}

io::Report report_of(const DrainAnswer& answer, const host::Placement& placement) {
  const Plan& plan = placement.plan;
  io::Report report{
      .verdict = io::Report::verdict_of(answer.is_harmless()),
      .answer = headline_of(answer),
      .cards = {{with_commas(answer.moves.size() - answer.stranded()), "placed again"},
                {with_commas(answer.stranded()), "stranded"},
                {with_commas(answer.blocking_budgets()), "blocking budgets"}},
      .sections = {section_of(sum_up_drain(answer, *placement.backlog, plan), "Workloads", "REPLICAS LEFT"),
                   budgets_in_the_way_of(answer)}};
  if (plan.placed_count() < plan.size())
    report.sections.push_back(unplaced_pods_of(placement, "Pods that are not placed, with those that were pending"));
  add_what_plans_share(placement, report);
  return report;
}

}  // namespace stowage::whatif
