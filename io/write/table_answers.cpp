#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "io/write/answers.h"
#include "io/write/plan_report.h"
#include "io/write/plan_writers.h"
#include "io/write/summaries.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;
using Section = io::Report::Section;

std::string headline_of(const PodAnswer& answer) {
  std::string subject = answer.pod;
  if (!answer.runs_on.empty()) subject += fmt::format(" runs on {}. If it were pending now, it", answer.runs_on);
  if (!answer.drained_from.empty()) subject += fmt::format(", which is on the drained node {},", answer.drained_from);
  if (answer.node.empty()) return fmt::format("{} would not be placed: {}", subject, answer.reason);
  std::string start = fmt::format("{} would go to {}", subject, answer.node);
  if (!answer.gpus.empty()) start += fmt::format(" (GPU {})", fmt::join(answer.gpus, ", "));
  if (!answer.victims.empty()) return fmt::format("{}, after evicting {}.", start, fmt::join(answer.victims, ", "));
  if (answer.feasible.empty()) return start + '.';
  if (answer.feasible.size() == 1) return start + ", the only node that takes it.";
  if (answer.feasible.front().node != answer.node)
    return start + ", by a nomination, a round-robin queue or a booking, and not by score.";
  const auto ties = std::ranges::count(answer.feasible, answer.feasible.front().total, &PodAnswer::Scored::total);
  return fmt::format("{}, the best of {} that take it{}.", start, counted(answer.feasible.size(), "node"),
                     ties > 1 ? fmt::format(", after a tie among {}", with_commas(ties)) : "");
}

Section scores_of(const PodAnswer& answer, std::size_t most) {
  Section section{"The best nodes", {"SCORE", "WEIGHT"}};
  if (answer.feasible.empty()) return section;
  io::Rows& rows = section.rows;
  for (const auto& [plugin, weight] : answer.weights) rows.push_back({plugin, std::to_string(weight)});
  rows.push_back({"Total", ""});
  for (const PodAnswer::Scored& each : answer.feasible) {
    if (section.headings.size() - 2 >= most && each.node != answer.node) continue;
    section.headings.push_back(each.node);
    for (std::size_t i = 0; i < each.scores.size(); ++i) rows[i].push_back(std::to_string(each.scores[i]));
    rows.back().push_back(std::to_string(each.total));
  }
  if (answer.node.empty())
    section.notes = {
        fmt::format("{} would take it, but for the reason above.", counted(answer.feasible.size(), "node"))};
  return section;
}

Section nearest_misses_of(const PodAnswer& answer, std::size_t most) {
  Section section{"Nodes that refuse it", {"NEAREST MISSES", "WHY NOT"}};
  for (const PodAnswer::Refused& node : std::span(answer.refused).first(std::min(most, answer.refused.size()))) {
    for (const Finding& finding : node.findings)
      section.rows.push_back({&finding == node.findings.data() ? node.node : "", finding.detail});
  }
  return section;
}

Section refusing_rules_of(const PodAnswer& answer) {
  std::map<std::string, std::size_t> nodes_by_rule;
  for (const PodAnswer::Refused& node : answer.refused) {
    std::set<Objection> seen;
    for (const Finding& finding : node.findings) {
      if (seen.insert(finding.objection).second) ++nodes_by_rule[describe(finding.objection)];
    }
  }
  Section section{"Rules", {"NODES", "EVERY RULE THAT REFUSES THEM"}};
  for (const auto& [rule, nodes] : nodes_by_rule) section.rows.push_back({with_commas(nodes), rule});
  return section;
}

std::string headline_of(const CapacityAnswer& answer) {
  const std::string count =
      answer.members.size() == 1
          ? fmt::format("{} of {}", counted(answer.pods(), "more pod"), answer.members.front().name)
          : fmt::format("{} more {} of the mix, or {}", with_commas(answer.copies),
                        answer.copies == 1 ? "copy" : "copies", counted(answer.pods(), "pod"));
  return fmt::format("There is room for {}{}.{}", answer.is_at_limit ? "at least " : "", count,
                     answer.runs_out.empty() ? "" : fmt::format(" What runs out first: {}.", answer.runs_out));
}

Section members_in(const CapacityAnswer& answer) {
  Section section{"What fits", {"WORKLOAD", "PODS IN A COPY", "COPIES", "PODS THAT FIT"}};
  for (const CapacityAnswer::Member& each : answer.members) {
    section.rows.push_back(
        {each.name, with_commas(each.pods_in_a_copy), with_commas(answer.copies), with_commas(each.pods)});
  }
  section.notes = {
      (answer.first_to_fail.empty() ? "" : fmt::format("The next pod of {}: ", answer.first_to_fail)) +
      (answer.is_at_limit ? "The search stops at " + counted(kMostCopiedPods, "pod") + '.' : answer.reason)};
  return section;
}

Section budgets_of(const DrainAnswer& answer) {
  Section section{"Disruption budgets", {"BUDGET", "ALLOWS", "EVICTIONS", "STRANDED", "EFFECT"}};
  for (const DrainAnswer::Budget& each : answer.budgets) {
    section.rows.push_back({each.name, with_commas(each.allowed), with_commas(each.evictions),
                            with_commas(each.stranded),
                            !each.obstacle.empty()            ? "blocks: " + each.obstacle
                            : each.disruptions > each.allowed ? "slows it"
                                                              : "none"});
  }
  return section;
}

/// The reason that strands most comes first.
Section stranded_by_reason(const DrainAnswer& answer) {
  std::map<std::string_view, std::vector<std::string_view>> by_reason;
  for (const DrainAnswer::Move& move : answer.moves) {
    if (move.to.empty()) by_reason[move.reason].push_back(move.pod);
  }
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> groups(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& each) { return each.second.size(); });
  Section section{"Pods that the drain strands", {"STRANDED", "SUCH AS", "REASON"}};
  for (const auto& [reason, pods] : groups)
    section.rows.push_back({with_commas(pods.size()), std::string(pods.front()), std::string(reason)});
  return section;
}

std::string headline_of(const SizeAnswer& answer) {
  const Plan& plan = answer.placement.plan;
  const std::size_t left = plan.size() - plan.placed_count();
  const std::string outcome =
      left == 0 ? fmt::format("every pending pod fits ({})", with_commas(plan.size()))
                : fmt::format("{} of {} fit, and no number would help the other {}", with_commas(plan.placed_count()),
                              counted(plan.size(), "pending pod"), with_commas(left));
  if (answer.nodes == 0) return fmt::format("Add no nodes: {}.", outcome);
  return fmt::format("Add {} like {}{}. Then {}.", counted(answer.nodes, "node"), fmt::join(answer.shapes, ", "),
                     answer.shapes.size() > 1 ? ", in turn" : "", outcome);
}

Section shapes_of(const SizeAnswer& answer) {
  Section section{"Nodes to add", {"TEMPLATE", "NODES"}};
  if (answer.nodes == 0 || answer.shapes.size() == 1) return section;
  for (std::size_t shape = 0; shape < answer.shapes.size(); ++shape)
    section.rows.push_back({answer.shapes[shape], with_commas(answer.copies_of(shape))});
  section.notes = {"--minimize nodes or --minimize cost finds a better mix, if there is one."};
  return section;
}

Section runs_of(const SizeAnswer& answer) {
  const bool leaves_some = answer.placement.plan.placed_count() < answer.placement.plan.size();
  Section section{"Runs of the scheduler", {"RUN WITH NODES ADDED", "PLACED", "NOT PLACED"}};
  for (const auto& [nodes, placed] : answer.placed_by_run) {
    if (nodes == 0 || nodes == answer.nodes - 1 || nodes == answer.nodes ||
        (leaves_some && nodes == answer.placed_by_run.rbegin()->first))
      section.rows.push_back(
          {with_commas(nodes), with_commas(placed), with_commas(answer.pods_by_run.at(nodes) - placed)});
  }
  return section;
}

std::string headline_of(const std::vector<Contestant>& contestants) {
  const std::vector<std::string> winners = winners_among(contestants);
  const Contestant& best = *std::ranges::find(contestants, winners.front(), &Contestant::name);
  const bool all_place_alike =
      std::ranges::count(contestants, best.placed, &Contestant::placed) == std::ssize(contestants);
  const std::string verdict = winners.size() == contestants.size()
                                  ? "They do equally well"
                                  : fmt::format("Best is {}, with the {}", fmt::join(winners, " and "),
                                                all_place_alike ? "fewest nodes" : "most pods");
  return fmt::format("{}: {} placed on {}.", verdict, counted(best.placed, "pod"), counted(best.nodes_in_use, "node"));
}

Section side_by_side(const std::vector<Contestant>& contestants) {
  std::vector<std::string> headings = {""};
  io::Rows rows;
  const auto add = [&](const std::string& label, std::string cell) {
    auto row = std::ranges::find_if(rows, [&](const auto& each) { return each.front() == label; });
    if (row == rows.end()) row = rows.insert(row, {label});
    row->resize(headings.size(), "-");
    row->back() = std::move(cell);
  };
  for (const Contestant& each : contestants) {
    headings.push_back(each.name);
    add("Pods placed", fmt::format("{} of {}", with_commas(each.placed), with_commas(each.pods)));
    add("Pods evicted", with_commas(each.evicted));
    add("Nodes in use", fmt::format("{} of {}", with_commas(each.nodes_in_use), with_commas(each.nodes)));
    for (const Usage::Total& total : each.resources) {
      add(total.resource + " allocated", fmt::format("{} ({} on nodes in use)", percent(total.held, total.allocatable),
                                                     percent(total.held_in_use, total.allocatable_in_use)));
      if (total.resource == kPods) continue;
      add(total.resource + " stranded", fmt::format("{} ({})", describe_amount(total.resource, total.stranded, 1),
                                                    percent(total.stranded, total.allocatable)));
    }
  }
  return {"Side by side", std::move(headings), std::move(rows)};
}

}  // namespace

std::string percent(double part, double whole) { return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "-"; }

void write_table(const PodAnswer& answer, bool lists_all, io::Output& out) {
  constexpr std::size_t kBestNodes = 4;
  constexpr std::size_t kNearestMisses = 10;
  out.print("{}\n\n", headline_of(answer));
  const Section scores = scores_of(answer, kBestNodes);
  for (const std::string& note : scores.notes) out.print("{}\n\n", note);
  io::write_columns(scores, out);
  const bool is_short = lists_all || answer.refused.size() <= 2 * kNearestMisses;
  io::write_columns(nearest_misses_of(answer, is_short ? SIZE_MAX : kNearestMisses), out);
  if (is_short) return;
  io::write_columns(refusing_rules_of(answer), out);
  out.print("--all lists the other {}.\n", counted(answer.refused.size() - kNearestMisses, "refused node"));
}

io::Report report_of(const PodAnswer& answer) {
  constexpr std::size_t kBestNodes = 6;
  return {.verdict = io::Report::verdict_of(answer.has_a_node()),
          .answer = headline_of(answer),
          .cards = {{with_commas(answer.feasible.size()), "nodes take it"},
                    {with_commas(answer.refused.size()), "refuse it"}},
          .sections = {scores_of(answer, kBestNodes), refusing_rules_of(answer), nearest_misses_of(answer, SIZE_MAX)}};
}

void write_table(const CapacityAnswer& answer, io::Output& out) {
  const Section members = members_in(answer);
  out.print("{}\n{}\n\n", headline_of(answer), members.notes.front());
  write_side_effects(answer.drain, out);
  io::write_columns(members, out);
  io::Rows rows;
  for (const Usage::Total& after : answer.after) {
    const auto before = std::ranges::find(answer.before, after.resource, &Usage::Total::resource);
    rows.push_back({after.resource, describe_amount(after.resource, after.allocatable, 1),
                    percent(before != answer.before.end() ? before->held : 0, after.allocatable),
                    percent(after.held, after.allocatable)});
  }
  io::write_columns({"RESOURCE", "ALLOCATABLE", "ALLOCATED NOW", "WHEN FULL"}, rows, out);
}

io::Report report_of(const CapacityAnswer& answer) {
  io::Report report{
      .verdict = io::Report::verdict_of(answer.pods() > 0),
      .answer = headline_of(answer),
      .cards = {{with_commas(answer.pods()), "more pods fit"}, {with_commas(answer.copies), "whole copies"}},
      .sections = {members_in(answer)}};
  add_side_effects(answer.drain, report);
  return report;
}

std::string headline_of(const DrainAnswer& answer) {
  constexpr std::array kVerbs = {"Draining", "Cordoning and draining", "Losing contact with"};  // By `NodeFate`.
  const std::size_t blocking = answer.blocking_budgets();
  return fmt::format(
      "{} {} moves {}: {} placed again, {} stranded.{}{}", kVerbs.at(static_cast<std::size_t>(answer.fate)),
      answer.nodes.size() == 1 ? answer.nodes.front() : counted(answer.nodes.size(), "node"),
      counted(answer.moves.size(), "pod"), with_commas(answer.moves.size() - answer.stranded()),
      with_commas(answer.stranded()),
      answer.victims > 0 ? fmt::format(" {} would be evicted to make room.", counted(answer.victims, "other pod")) : "",
      blocking > 0 ? fmt::format(" {} would block it.", counted(blocking, "disruption budget")) : "");
}

void write_table(const DrainAnswer& answer, const host::Placement& placement, io::Output& out) {
  out.print("{}\n\n", headline_of(answer));
  io::write_columns(budgets_of(answer), out);
  io::Rows rows;
  for (const DrainAnswer::Move& move : answer.moves) {
    if (move.to.empty()) rows.push_back({move.pod, move.from, move.reason});
  }
  io::write_columns({"STRANDED", "FROM", "REASON"}, std::exchange(rows, {}), out);
  for (const DrainAnswer::Move& move : answer.moves) {
    if (!move.to.empty()) rows.push_back({move.pod, move.from, move.to});
  }
  io::write_columns({"POD", "FROM", "TO"}, rows, out);
  const PlanResult result = io::result_of(placement);
  const Result::Summary& summary = result.summary();
  io::write_prerequisites(result, out);
  if (summary.unplaced() > answer.stranded()) io::write_unplaced(result, "Not placed", out);
  write_totals(answer, placement, out);
}

void write_totals(const DrainAnswer& answer, const host::Placement& placement, io::Output& out) {
  const Result::Summary summary = io::result_of(placement).summary();
  if (!answer.gone_with_nodes.empty())
    out.print("DaemonSet and mirror pods that go with their nodes: {}.\n", with_commas(answer.gone_with_nodes.size()));
  if (summary.pods > answer.moves.size())
    out.print("With those that were pending anyway, {} of {} {} placed.\n", with_commas(summary.placed),
              counted(summary.pods, "pod"), summary.pods == 1 ? "is" : "are");
  if (summary.optimization) out.print("{}\n", io::describe(*summary.optimization));
}

io::Report::Section budgets_in_the_way_of(const DrainAnswer& answer) {
  Section section = budgets_of(answer);
  io::Rows all = std::exchange(section.rows, {});
  for (const bool blocks : {true, false}) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const DrainAnswer::Budget& each = answer.budgets[i];
      if (each.obstacle.empty() ? !blocks && each.disruptions > each.allowed : blocks)
        section.rows.push_back(std::move(all[i]));
    }
  }
  return section;
}

void write_side_effects(const std::optional<DrainAnswer>& drain, io::Output& out) {
  constexpr std::size_t kMostReasons = 3;
  if (!drain) return;
  out.print("{}\n\n", headline_of(*drain));
  Section stranded = stranded_by_reason(*drain);
  io::keep_first_rows(stranded.rows, kMostReasons);
  io::write_columns(stranded, out);
}

void add_side_effects(const std::optional<DrainAnswer>& drain, io::Report& report) {
  if (!drain) return;
  report.answer += ' ' + headline_of(*drain);
  report.sections.push_back(stranded_by_reason(*drain));
  report.sections.push_back(budgets_in_the_way_of(*drain));
}

void write_table(const SizeAnswer& answer, bool sums_up, io::Output& out) {
  constexpr std::size_t kMostLines = 20;
  out.print("{}\n\n", headline_of(answer));
  write_side_effects(answer.drain, out);
  const Section shapes = shapes_of(answer);
  io::write_columns(shapes, out);
  for (const std::string& note : shapes.notes) out.print("{}\n\n", note);
  io::write_columns(runs_of(answer), out);
  const PlanResult result = io::result_of(answer.placement);
  if (!sums_up || lines_for_unplaced(result) <= kMostLines) return io::write_unplaced(result, "Beyond help", out);
  out.print("Beyond help:\n\n");
  write_unplaced_workloads(answer.placement, out);
  out.print("--all lists every pod.\n");
}

io::Report report_of(const SizeAnswer& answer) {
  const Plan& plan = answer.placement.plan;
  io::Report report{
      .verdict = io::Report::verdict_of(answer.helps_all()),
      .answer = headline_of(answer),
      .cards = {{with_commas(answer.nodes), "nodes to add"},
                {with_commas(answer.placed_by_run.at(0)), "pending pods fit without them"},
                {with_commas(plan.placed_count()), "fit with them"},
                {with_commas(plan.size() - plan.placed_count()), "beyond help"}},
      .sections = {shapes_of(answer), runs_of(answer), unplaced_pods_of(answer.placement, "Beyond help")}};
  add_side_effects(answer.drain, report);
  return report;
}

void write_table(const std::vector<Contestant>& contestants, io::Output& out) {
  out.print("{}\n\n", headline_of(contestants));
  io::write_columns(side_by_side(contestants), out);
}

io::Report report_of(const std::vector<Contestant>& contestants) {
  return {.answer = headline_of(contestants), .sections = {side_by_side(contestants)}};
}

}  // namespace stowage::whatif
