#include <algorithm>

#include "io/write/answers.h"
#include "io/write/plan_writers.h"

namespace stowage::whatif {
namespace {

using io::counted;
using io::with_commas;

std::string headline_of(const PodAnswer& answer) {
  const std::string subject =
      answer.runs_on.empty() ? answer.pod
                             : fmt::format("{} runs on {}. If it were pending now, it", answer.pod, answer.runs_on);
  if (answer.node.empty()) return fmt::format("{} would not be placed: {}", subject, answer.reason);
  std::string start = fmt::format("{} would go to {}", subject, answer.node);
  if (!answer.gpus.empty()) start += fmt::format(" (GPU {})", fmt::join(answer.gpus, ", "));
  if (!answer.victims.empty()) return fmt::format("{}, after evicting {}.", start, fmt::join(answer.victims, ", "));
  if (answer.feasible.size() == 1) return start + ", the only node that takes it.";
  if (answer.feasible.front().node != answer.node)
    return start + ", by a nomination, a round-robin queue or a booking, and not by score.";
  const auto ties = std::ranges::count(answer.feasible, answer.feasible.front().total, &PodAnswer::Scored::total);
  return fmt::format("{}, the best of {} that take it{}.", start, counted(answer.feasible.size(), "node"),
                     ties > 1 ? fmt::format(", after a tie among {}", with_commas(ties)) : "");
}

void write_scores(const PodAnswer& answer, std::size_t most, io::Output& out) {
  if (answer.feasible.empty()) return;
  std::vector<std::string> headings = {"SCORE", "WEIGHT"};
  io::Rows rows;
  for (const auto& [plugin, weight] : answer.weights) rows.push_back({plugin, std::to_string(weight)});
  rows.push_back({"Total", ""});
  for (const PodAnswer::Scored& each : answer.feasible) {
    if (headings.size() - 2 >= most && each.node != answer.node) continue;
    headings.push_back(each.node);
    for (std::size_t i = 0; i < each.scores.size(); ++i) rows[i].push_back(std::to_string(each.scores[i]));
    rows.back().push_back(std::to_string(each.total));
  }
  if (answer.node.empty())
    out.print("{} would take it, but for the reason above.\n\n", counted(answer.feasible.size(), "node"));
  io::write_columns(headings, rows, out);
}

void write_refusals(const PodAnswer& answer, std::size_t most, io::Output& out) {
  io::Rows rows;
  std::map<std::string, std::size_t> nodes_by_rule;
  for (const PodAnswer::Refused& node : answer.refused) {
    const bool is_listed = std::cmp_less(&node - answer.refused.data(), most);
    std::set<Objection> seen;
    for (const Finding& finding : node.findings) {
      if (is_listed) rows.push_back({seen.empty() ? node.node : "", finding.detail});
      if (seen.insert(finding.objection).second) ++nodes_by_rule[describe(finding.objection)];
    }
  }
  io::write_columns({"NEAREST MISSES", "WHY NOT"}, rows, out);
  if (answer.refused.size() <= most) return;
  rows.clear();
  for (const auto& [rule, nodes] : nodes_by_rule) rows.push_back({with_commas(nodes), rule});
  io::write_columns({"NODES", "EVERY RULE THAT REFUSES THEM"}, rows, out);
  out.print("--all lists the other {}.\n", counted(answer.refused.size() - most, "refused node"));
}

}  // namespace

std::string percent(double part, double whole) { return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "-"; }

void write_table(const PodAnswer& answer, bool lists_all, io::Output& out) {
  constexpr std::size_t kBestNodes = 4;
  constexpr std::size_t kNearestMisses = 10;
  out.print("{}\n\n", headline_of(answer));
  write_scores(answer, kBestNodes, out);
  write_refusals(answer, lists_all || answer.refused.size() <= 2 * kNearestMisses ? SIZE_MAX : kNearestMisses, out);
}

void write_table(const CapacityAnswer& answer, io::Output& out) {
  std::int64_t pods = 0;
  io::Rows members;
  for (const CapacityAnswer::Member& each : answer.members) {
    pods += each.pods;
    members.push_back(
        {each.name, with_commas(each.pods_in_a_copy), with_commas(answer.copies), with_commas(each.pods)});
  }
  const std::string count = answer.members.size() == 1
                                ? fmt::format("{} of {}", counted(pods, "more pod"), answer.members.front().name)
                                : fmt::format("{} more {} of the mix, or {}", with_commas(answer.copies),
                                              answer.copies == 1 ? "copy" : "copies", counted(pods, "pod"));
  out.print("There is room for {}{}.{}\n", answer.is_at_limit ? "at least " : "", count,
            answer.runs_out.empty() ? "" : fmt::format(" What runs out first: {}.", answer.runs_out));
  if (!answer.first_to_fail.empty()) out.print("The next pod of {}: ", answer.first_to_fail);
  out.print("{}\n\n",
            answer.is_at_limit ? "The search stops at " + counted(kMostCopiedPods, "pod") + '.' : answer.reason);
  io::write_columns({"WORKLOAD", "PODS IN A COPY", "COPIES", "PODS THAT FIT"}, members, out);
  io::Rows rows;
  for (const Usage::Total& after : answer.after) {
    const auto before = std::ranges::find(answer.before, after.resource, &Usage::Total::resource);
    rows.push_back({after.resource, describe_amount(after.resource, after.allocatable, 1),
                    percent(before != answer.before.end() ? before->held : 0, after.allocatable),
                    percent(after.held, after.allocatable)});
  }
  io::write_columns({"RESOURCE", "ALLOCATABLE", "ALLOCATED NOW", "WHEN FULL"}, rows, out);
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
  io::Rows rows;
  for (const DrainAnswer::Budget& each : answer.budgets) {
    rows.push_back({each.name, with_commas(each.allowed), with_commas(each.evictions), with_commas(each.stranded),
                    !each.obstacle.empty()            ? "blocks: " + each.obstacle
                    : each.disruptions > each.allowed ? "slows it"
                                                      : "none"});
  }
  io::write_columns({"BUDGET", "ALLOWS", "EVICTIONS", "STRANDED", "EFFECT"}, std::exchange(rows, {}), out);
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
  if (!answer.gone_with_nodes.empty())
    out.print("DaemonSet and mirror pods that go with their nodes: {}.\n", with_commas(answer.gone_with_nodes.size()));
  out.print("With those that were pending anyway, {} of {} {} placed.\n", with_commas(summary.placed),
            counted(summary.pods, "pod"), summary.pods == 1 ? "is" : "are");
  if (summary.optimization) out.print("{}\n", io::describe(*summary.optimization));
}

void write_table(const SizeAnswer& answer, io::Output& out) {
  const PlanResult result = io::result_of(answer.placement);
  const Result::Summary& summary = result.summary();
  const std::size_t left = summary.unplaced();
  const std::string outcome =
      left == 0 ? fmt::format("every pending pod fits ({})", with_commas(summary.pods))
                : fmt::format("{} of {} fit, and no number would help the other {}", with_commas(summary.placed),
                              counted(summary.pods, "pending pod"), with_commas(left));
  if (answer.nodes == 0) {
    out.print("Add no nodes: {}.\n\n", outcome);
  } else {
    out.print("Add {} like {}{}. Then {}.\n\n", counted(answer.nodes, "node"), fmt::join(answer.shapes, ", "),
              answer.shapes.size() > 1 ? ", in turn" : "", outcome);
  }
  io::Rows rows;
  if (answer.nodes > 0 && answer.shapes.size() > 1) {
    for (std::size_t shape = 0; shape < answer.shapes.size(); ++shape)
      rows.push_back({answer.shapes[shape], with_commas(answer.copies_of(shape))});
    io::write_columns({"TEMPLATE", "NODES"}, std::exchange(rows, {}), out);
    out.print("--minimize nodes or --minimize cost finds a better mix, if there is one.\n\n");
  }
  for (const auto& [nodes, placed] : answer.placed_by_run) {
    if (nodes == 0 || nodes == answer.nodes - 1 || nodes == answer.nodes ||
        (left > 0 && nodes == answer.placed_by_run.rbegin()->first))
      rows.push_back({with_commas(nodes), with_commas(placed), with_commas(answer.pods_by_run.at(nodes) - placed)});
  }
  io::write_columns({"RUN WITH NODES ADDED", "PLACED", "NOT PLACED"}, rows, out);
  io::write_unplaced(result, "Beyond help", out);
}

void write_table(const std::vector<Contestant>& contestants, io::Output& out) {
  const std::vector<std::string> winners = winners_among(contestants);
  const Contestant& best = *std::ranges::find(contestants, winners.front(), &Contestant::name);
  const bool all_place_alike =
      std::ranges::count(contestants, best.placed, &Contestant::placed) == std::ssize(contestants);
  const std::string verdict = winners.size() == contestants.size()
                                  ? "They do equally well"
                                  : fmt::format("Best is {}, with the {}", fmt::join(winners, " and "),
                                                all_place_alike ? "fewest nodes" : "most pods");
  out.print("{}: {} placed on {}.\n\n", verdict, counted(best.placed, "pod"), counted(best.nodes_in_use, "node"));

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
  io::write_columns(headings, rows, out);
}

}  // namespace stowage::whatif
