#include "io/write/consolidation_writers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "io/write/mix_writers.h"

namespace stowage::whatif {
namespace consolidation {
namespace {

using Answer = ConsolidationAnswer;
using io::Json;
using io::with_commas;
using Section = io::Report::Section;

/// By `Stay::Kind`.
constexpr std::array<std::string_view, Stay::kKindNames.size()> kKindWords = {
    "--keep",     "control plane", "annotation",      "bare pod",     "local storage", "system pod",
    "budget",     "free",          "no room",         "one per node", "not replaced",  "comes back",
    "close call", "--headroom",    "--max-evictions", "--survive",    "unconfirmed"};

std::string figure(double cost, const Answer& answer) { return price_text(cost, answer.is_priced_by_cpu); }
std::string with_unit(double cost, const Answer& answer) {
  return figure(cost, answer) + (answer.is_priced_by_cpu ? " cpu" : "");
}
std::string bound_with_unit(const Answer& answer) {
  return with_unit(std::floor(answer.bound * 1e4 + 1e-3) / 1e4, answer);
}
std::string cost_heading(const Answer& answer) { return answer.is_priced_by_cpu ? "CPU" : "COST"; }

std::string share_saved(const Answer& answer) {
  return fmt::format("{:.1f}%", answer.cost_before > 0 ? 100 * (1 - answer.cost_after / answer.cost_before) : 0);
}

/// What the nodes cost once each drained node has gone.
std::vector<double> costs_after_drains(const Answer& answer) {
  std::vector<double> costs(answer.removals.size());
  double cost = answer.cost_after;
  for (std::size_t i = costs.size(); i-- > 0; cost += answer.removals[i].cost) costs[i] = cost;
  return costs;
}

std::string describe_bound(const Answer& answer) {
  if (answer.bound == answer.cost_after) return "That is the lower bound, so no plan costs less.";
  const std::string bound = fmt::format("The lower bound is {}", bound_with_unit(answer));
  return bound + (answer.is_best ? ", but no cheaper set of nodes passes the trials." : ".");
}

std::string describe_trials(const Answer& answer) {
  return answer.seeds.size() == 1
             ? "Every pod is placed again in one exact run of the plan."
             : fmt::format(
                   "Every pod is placed again in {} exact runs, which differ in ties and in the order of evictions.",
                   answer.seeds.size());
}

std::string describe_pending(const PendingPods& pending) {
  if (pending.count == 0) return {};
  return fmt::format("Pods that were pending before: {}. Placed first, and counted as running: {}.",
                     with_commas(pending.count), with_commas(pending.placed));
}

std::vector<std::string> describe_taints(const Node& node) {
  std::vector<std::string> taints;
  for (const Taint& each : node.taints) taints.push_back(each.describe());
  return taints;
}

Section additions_of(const Answer& answer) {
  std::map<std::vector<std::string>, std::pair<std::uint64_t, double>> sorts;
  for (const Answer::Addition& each : answer.additions) {
    std::string marks = describe_as_selector(each.labels);
    for (const std::string& taint : describe_taints(each.node)) marks += " taint " + taint;
    auto& [nodes, cost] = sorts[{each.type, std::string(zone_of(each.node)), std::move(marks)}];
    ++nodes;
    cost += each.price;
  }
  Section section{"Add", {"ADD", "ZONE", "NODES", cost_heading(answer), "WITH"}};
  for (const auto& [sort, sum] : sorts)
    section.rows.push_back({sort[0], sort[1], with_commas(sum.first), figure(sum.second, answer), sort[2]});
  return section;
}

Section drains_of(const Answer& answer) {
  Section section{"Drain, in this order", {"DRAIN", "TYPE", "EVICTIONS", cost_heading(answer), "THAT LEAVES"}};
  const std::vector<double> costs = costs_after_drains(answer);
  for (const Answer::Removal& each : answer.removals) {
    section.rows.push_back({each.node, each.type == each.node ? "" : each.type, with_commas(each.evictions),
                            figure(each.cost, answer), figure(costs[section.rows.size()], answer)});
  }
  return section;
}

Section workloads_of(const Answer& answer) {
  Section section{"Evictions by workload", {"WORKLOAD", "EVICTIONS"}};
  for (const Answer::WorkloadEvictions& each : answer.workloads)
    section.rows.push_back({each.name, fmt::format("{} of {}", with_commas(each.evictions), with_commas(each.pods))});
  return section;
}

/// One row for each kind of reason, the dearest first.
Section stays_of(const Answer& answer) {
  struct Sum {
    const Answer::Staying* first = nullptr;
    std::size_t nodes = 0;
    double cost = 0;
  };
  std::vector<Sum> sums(kKindWords.size());
  for (const Answer::Staying& each : answer.stays) {
    Sum& sum = sums[static_cast<std::size_t>(each.why.kind)];
    sum = {sum.first != nullptr ? sum.first : &each, sum.nodes + 1, sum.cost + each.cost};
  }
  std::ranges::stable_sort(sums, std::greater(), &Sum::cost);
  Section section{"Why the other nodes stay", {"STAYS FOR", "NODES", cost_heading(answer), "SUCH AS", "WHY"}};
  for (const Sum& sum : sums) {
    if (sum.first == nullptr) continue;
    section.rows.push_back({std::string(kKindWords.at(static_cast<std::size_t>(sum.first->why.kind))),
                            with_commas(sum.nodes), figure(sum.cost, answer), sum.first->node, sum.first->why.reason});
  }
  return section;
}

void write_every_node_and_pod(const Answer& answer, io::Output& out) {
  io::Rows rows;
  for (const Answer::Staying& each : answer.stays)
    rows.push_back({each.node, figure(each.cost, answer), each.why.reason});
  io::write_columns({"STAYS", cost_heading(answer), "WHY"}, std::exchange(rows, {}), out);
  for (const Answer::Removal& removal : answer.removals) {
    for (const PodMove& move : removal.moves)
      rows.push_back({move.pod, move.from, move.to.empty() ? "(gone)" : move.to});
  }
  io::write_columns({"POD", "FROM", "TO, IN THE FIRST RUN"}, rows, out);
}

Json json_of_addition(const Answer::Addition& each) {
  Json::Members labels;
  for (const auto& [key, value] : each.labels) labels.emplace_back(key, value);
  return Json::object({{"name", each.node.name},
                       {"type", each.type},
                       {"zone", Json::null_if_empty(std::string(zone_of(each.node)))},
                       {"price", each.price},
                       {"labels", Json::object(labels)},
                       {"taints", describe_taints(each.node)}});
}

Json json_of_steps(const Answer& answer, const std::vector<std::string>& removed) {
  std::vector<Json> steps;
  const auto add = [&](const char* action, Json nodes, std::size_t evictions, double cost, Json moves) {
    steps.push_back(Json::object({{"action", action},
                                  {"nodes", std::move(nodes)},
                                  {"evictions", evictions},
                                  {"cost", cost},
                                  {"moves", std::move(moves)}}));
  };
  const Json omitted = Json::only_if(false, {});
  const double peak = answer.cost_before + answer.cost_of_additions();
  if (!answer.additions.empty())
    add("add", Json::list(answer.additions, [](const auto& each) { return each.node.name; }), 0, peak, omitted);
  if (!removed.empty()) add("cordon", removed, 0, peak, omitted);
  const auto move = [](const PodMove& each) {
    return Json::object({{"pod", each.pod}, {"to", Json::null_if_empty(each.to)}});
  };
  const std::vector<double> costs = costs_after_drains(answer);
  for (std::size_t i = 0; i < costs.size(); ++i) {
    const Answer::Removal& each = answer.removals[i];
    add("drain", std::vector{each.node}, each.evictions, costs[i], Json::list(each.moves, move));
  }
  return Json::list(std::move(steps));
}

io::LineChart chart_of(const Answer& answer) {
  constexpr std::size_t kMostPoints = 400;
  io::Curve curve{{0, answer.cost_before}};
  if (!answer.additions.empty()) curve.emplace_back(0, answer.cost_before + answer.cost_of_additions());
  const std::vector<double> costs = costs_after_drains(answer);
  double evictions = 0;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    evictions += static_cast<double>(answer.removals[i].evictions);
    if ((costs.size() - 1 - i) % (costs.size() / kMostPoints + 1) == 0) curve.emplace_back(evictions, costs[i]);
  }
  return {fmt::format("{} against evictions", answer.is_priced_by_cpu ? "Allocatable cpu" : "Cost"),
          "What is left after each drain, against the evictions so far. The level line is the lower bound.",
          {std::move(curve), {{0, answer.bound}, {std::max(1.0, evictions), answer.bound}}},
          io::Axis::of_counts,
          io::Axis::of_amounts};
}

}  // namespace
}  // namespace consolidation

std::string headline_of(const ConsolidationAnswer& answer) {
  using consolidation::with_unit;
  if (!answer.passes()) {
    return fmt::format("No node can go, and the cost stays at {}. {}", with_unit(answer.cost_before, answer),
                       consolidation::describe_bound(answer));
  }
  return fmt::format("Remove {} of {}{}, with {}. The cost falls by {}, from {} to {}. {}",
                     io::with_commas(answer.removals.size()), io::counted(answer.before.size(), "node"),
                     answer.additions.empty() ? "" : " and add " + io::with_commas(answer.additions.size()),
                     io::counted(answer.evictions(), "eviction"), consolidation::share_saved(answer),
                     consolidation::figure(answer.cost_before, answer), with_unit(answer.cost_after, answer),
                     consolidation::describe_bound(answer));
}

void write_table(const ConsolidationAnswer& answer, bool lists_all, io::Output& out) {
  using namespace consolidation;
  out.print("{}\n", headline_of(answer));
  if (answer.evictions() > 0) out.print("{}\n", describe_trials(answer));
  out.print("\n");
  bool has_left_out = answer.evictions() > 0 || !answer.stays.empty();
  for (auto [section, most] : {std::pair(additions_of(answer), 5), {drains_of(answer), 5}, {workloads_of(answer), 3}}) {
    if (!lists_all) has_left_out |= io::keep_first_rows(section.rows, most);
    io::write_columns(section.headings, section.rows, out);
  }
  const Section stays = stays_of(answer);
  io::write_columns(stays.headings, stays.rows, out);
  if (lists_all) write_every_node_and_pod(answer, out);
  if (answer.pending.count > 0) out.print("{}\n", describe_pending(answer.pending));
  if (!lists_all && has_left_out) out.print("--all lists every node and pod.\n");
  if (answer.passes()) out.print("Nothing has been changed. -o script writes the commands.\n");
}

io::Json::Members members_of(const ConsolidationAnswer& answer) {
  using namespace consolidation;
  std::vector<std::string> removed;
  for (const Answer::Removal& each : answer.removals) removed.push_back(each.node);
  const auto stay = [](const Answer::Staying& each) {
    return Json::object({{"node", each.node},
                         {"cost", each.cost},
                         {"kind", Stay::kKindNames.at(static_cast<std::size_t>(each.why.kind))},
                         {"reason", each.why.reason}});
  };
  const auto workload = [](const Answer::WorkloadEvictions& each) {
    return Json::object({{"name", each.name}, {"evictions", each.evictions}, {"pods", each.pods}});
  };
  const auto seed = [](std::optional<std::uint64_t> each) { return each ? Json(*each) : Json(); };
  return {{"passes", answer.passes()},
          {"cost", Json::object({{"before", answer.cost_before},
                                 {"after", answer.cost_after},
                                 {"bound", answer.bound},
                                 {"unit", answer.is_priced_by_cpu ? "cpu" : "price"}})},
          {"isBest", answer.is_best},
          {"evictions", answer.evictions()},
          {"remove", removed},
          {"add", Json::list(answer.additions, json_of_addition)},
          {"steps", json_of_steps(answer, removed)},
          {"stay", Json::list(answer.stays, stay)},
          {"workloads", Json::list(answer.workloads, workload)},
          {"pending", Json::object({{"pods", answer.pending.count}, {"placedFirst", answer.pending.placed}})},
          {"trials", Json::object({{"count", answer.seeds.size()}, {"seeds", Json::list(answer.seeds, seed)}})}};
}

io::Report report_of(const ConsolidationAnswer& answer) {
  using namespace consolidation;
  io::Report report{.verdict = io::Report::verdict_of(answer.passes()), .answer = headline_of(answer)};
  if (answer.evictions() > 0) report.answer += ' ' + describe_trials(answer);
  report.cards = {{with_unit(answer.cost_before, answer), "before"},
                  {with_unit(answer.cost_after, answer), "after"},
                  {bound_with_unit(answer), "lower bound"},
                  {share_saved(answer), "saved"},
                  {with_commas(answer.evictions()), "evictions"}};
  if (answer.passes()) report.charts = {chart_of(answer)};
  report.sections = {additions_of(answer), drains_of(answer), stays_of(answer), workloads_of(answer)};
  if (answer.pending.count > 0)
    report.sections.push_back({.title = "Pending pods", .notes = {describe_pending(answer.pending)}});
  report.states = {{"Before", answer.before}, {"After", answer.after}};
  return report;
}

}  // namespace stowage::whatif
