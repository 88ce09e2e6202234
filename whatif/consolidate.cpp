#include "whatif/consolidate.h"

#include <algorithm>
#include <map>

#include "whatif/consolidation/blockers.h"
#include "whatif/consolidation/search.h"
#include "whatif/seeds.h"
#include "whatif/survive.h"

namespace stowage::whatif {
namespace consolidation {
namespace {

/// So that a cluster's trials take about the same time, whatever its size.
std::uint32_t default_trials(const Census& census) {
  constexpr std::size_t kFewest = 3;
  constexpr std::size_t kPodsInAllTrials = 32'000;
  return std::clamp<std::size_t>(kPodsInAllTrials / std::max<std::size_t>(1, census.movers()), kFewest,
                                 kThoroughTrials);
}

std::vector<ConsolidationAnswer::Staying> explain_stays(const Rehearsal& cluster, const Census& census,
                                                        const Limits& limits, const Confirmed& plan) {
  const auto why = [&](NodeIndex node) -> Stay {
    if (const std::optional<Stay>& blocker = census.machines[node].blocker) return *blocker;
    if (const auto limit = limits.objection_to({{node}}, {})) return limits.explain(*limit);
    if (const std::optional<Stay>& failure = plan.failures[node]) return *failure;
    if (const auto limit = limits.objection_to({{node}}, {.heeds_outages = true})) return limits.explain(*limit);
    return {Stay::Kind::kUnconfirmed, "No plan without it has passed the trials. Another run, after this plan, may."};
  };
  std::vector<ConsolidationAnswer::Staying> stays;
  for (NodeIndex node{}; node < census.machines.size(); ++node) {
    if (!plan.first_trial.after[node].is_lost)
      stays.push_back({cluster.nodes()[node].name, census.machines[node].cost, why(node)});
  }
  std::ranges::sort(stays, {}, &ConsolidationAnswer::Staying::node);
  return stays;
}

std::vector<ConsolidationAnswer::WorkloadEvictions> sum_up_evictions(const Rehearsal& cluster, const Census& census,
                                                                     const Moves& moves) {
  std::map<Availability::WorkloadId, std::int64_t> counts;
  for (const Move& move : moves) {
    for (const NodeIndex node : move.nodes) {
      for (const Census::Mover& mover : census.machines[node].movers) ++counts[cluster.lineage_of(mover.slot).workload];
    }
  }
  std::vector<ConsolidationAnswer::WorkloadEvictions> workloads;
  workloads.reserve(counts.size());
  for (const auto& [workload, evictions] : counts)
    workloads.push_back(
        {cluster.availability().name_of(workload), evictions, cluster.availability().running()[workload]});
  std::ranges::sort(workloads, {},
                    [](const auto& each) { return std::pair(-each.evictions, std::string_view(each.name)); });
  return workloads;
}

ConsolidationAnswer answer_for(Rehearsal& cluster, const AutoscalerMarks& marks, Supply supply,
                               const ConsolidationSettings& settings, const DisruptionOptions& options,
                               Warnings& warnings) {
  std::vector<NodeGroup> domains;
  if (!settings.survive.empty() && settings.survive != kEachNode)
    domains = group_nodes(cluster.nodes(), settings.survive, "--survive", warnings);
  ConsolidationAnswer answer{.is_priced_by_cpu = supply.prices.are_cpu()};
  answer.pending = PendingPods::place_first(cluster, true, warnings);
  answer.before = cluster.use();

  const Census census(cluster, supply.prices, find_blockers(cluster, marks, settings));
  std::optional<Market> market;
  if (!supply.catalog.empty()) market.emplace(cluster.input(), cluster.factory(), std::move(supply), warnings);
  const Substitutes substitutes =
      market ? Substitutes(cluster, census, *market, settings.survive, warnings) : Substitutes(census);
  Limits limits(cluster, census, substitutes, market ? &*market : nullptr, settings, domains);
  PlanRunner runner(cluster, census, substitutes, settings, options);
  const std::uint32_t trials = settings.trials.value_or(default_trials(census));
  Search search(census, substitutes, limits, runner, trials);
  Confirmed plan = search.run();

  cluster.set_check(options.rehearsal.check);
  for (std::uint32_t trial = 0; trial < trials; ++trial) {
    answer.seeds.push_back(seed_of_trial(options.rehearsal.place.seed, trial));
    if (options.rehearsal.check) assert_that(runner.run(plan.moves, trial, {}).passes(), "a trial is repeatable");
  }
  runner.rewind();
  answer.stays = explain_stays(cluster, census, limits, plan);
  answer.workloads = sum_up_evictions(cluster, census, plan.moves);
  answer.additions = std::move(plan.first_trial.additions);
  answer.removals = std::move(plan.first_trial.removals);
  answer.after = std::move(plan.first_trial.after);
  add_new_warnings(plan.first_trial.warnings, warnings);
  if (!answer.additions.empty() && answer.pending.placed < answer.pending.count) {
    warnings.add(
        "some pending pods fit nowhere today, and may take the room on the new nodes that the plan needs; add nodes "
        "for them first, as stowage size says");
  }

  answer.cost_before = census.cost();
  answer.cost_after = answer.cost_of_additions();
  for (const ConsolidationAnswer::Staying& each : answer.stays) answer.cost_after += each.cost;
  const double rounding = answer.cost_before * 1e-9;
  answer.bound = std::max(0.0, answer.cost_before - limits.most_saving());
  assert_that(answer.bound <= answer.cost_after + rounding, "no plan costs less than the bound");
  if (answer.bound >= answer.cost_after - rounding) answer.bound = answer.cost_after;
  // The enumeration adds at most one node for each evicted pod, but spare room may be cheapest on more.
  const bool may_buy_spare_room = market && (settings.headroom_percent > 0 || !settings.survive.empty());
  answer.is_best = (search.was_exhaustive() && !may_buy_spare_room) || answer.bound == answer.cost_after;
  return answer;
}

}  // namespace
}  // namespace consolidation

std::size_t ConsolidationAnswer::evictions() const {
  std::size_t sum = 0;
  for (const Removal& each : removals) sum += each.evictions;
  return sum;
}

double ConsolidationAnswer::cost_of_additions() const {
  double sum = 0;
  for (const Addition& each : additions) sum += each.price;
  return sum;
}

ConsolidationAnswer consolidate(Input input, const AutoscalerMarks& marks, Supply supply,
                                const ConsolidationSettings& settings, const DisruptionOptions& options,
                                Warnings& warnings) {
  if (input.cluster.nodes.empty()) throw InputError("the input has no nodes");
  // A plan that needs no preemption goes the same way with it.
  RehearsalOptions unchecked{options.rehearsal.place};
  unchecked.place.preemption = Preemption::kOff;
  Rehearsal cluster(std::move(input), std::move(unchecked), warnings);
  return consolidation::answer_for(cluster, marks, std::move(supply), settings, options, warnings);
}

}  // namespace stowage::whatif
