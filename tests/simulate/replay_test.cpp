// With the reference backend, a replay asks the reference scheduler about every waiting job after each event.
#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "simulate/simulate.h"
#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

using simulate::NodeEvent;
using simulate::Queueing;

simulate::Timing random_timing(Dice& dice) {
  const Time duration = 10 * dice.between(0, 6);
  return {10 * dice.between(0, 8), duration, duration * dice.between(1, 3)};
}

/// Most of the cluster's pending pods and workloads become jobs, beside some rows of a table.
simulate::Trace random_trace(const Cluster& cluster, Dice& dice) {
  simulate::Trace trace{.users = {"u", "v", "w"}, .queues = {""}};
  for (const Pod& pod : cluster.pods) {
    if (pod.node_name.empty() && dice.chance(0.9)) trace.objects[{"Pod", pod.ns, pod.name}] = random_timing(dice);
  }
  for (const Workload& each : cluster.workloads) {
    if (each.kind != Workload::Kind::kDaemonSet && dice.chance(0.9))
      trace.objects[{std::string(name_of(each.kind)), each.pod.ns, each.pod.name}] = random_timing(dice);
  }
  const std::int64_t millicores = std::max<std::int64_t>(cluster.nodes.front().allocatable.cpu, 1000);
  for (std::uint32_t shape = 0; shape < 5; ++shape) {
    trace.shapes.push_back(
        {{{"cpu", millicores / dice.between(1, 4)}}, dice.pick({1U, 1U, 2U, 4U}), dice.pick({0, 0, 0, 100, 10'000})});
    for (std::uint32_t i = 0; i < 6; ++i)
      trace.rows.push_back({fmt::format("row-{}-{}", shape, i), random_timing(dice), shape, i % 3});
  }
  for (const Node& node : cluster.nodes) {
    const auto add = [&](Time time, NodeEvent::Kind kind) { trace.node_events.push_back({time, kind, node.name}); };
    const auto is_on_it = [&](const Pod& pod) { return pod.node_name == node.name; };
    if (dice.chance(0.2) && std::ranges::none_of(cluster.pods, is_on_it) &&
        std::ranges::none_of(cluster.workloads, is_on_it, &Workload::pod)) {
      add(dice.between(0, 30), NodeEvent::Kind::kJoin);
    }
    if (!dice.chance(0.2)) continue;
    add(10 * dice.between(3, 5), NodeEvent::Kind::kFail);
    if (dice.chance(0.8)) add(10 * dice.between(5, 9), NodeEvent::Kind::kReturn);
  }
  return trace;
}

bool is_past_limit(const Node& node) {
  bool is_past = false;
  node.allocatable.for_each([&](std::string_view, std::int64_t amount) { is_past |= amount >= std::int64_t{1} << 52; });
  return is_past;
}

std::vector<std::string> rows_of(const simulate::Outcome& outcome) {
  std::vector<std::string> rows;
  for (const simulate::JobOutcome& job : outcome.jobs) {
    std::string& row =
        rows.emplace_back(fmt::format("{} at {}, {} lost in {}:", job.name, job.start, job.lost, job.evictions));
    for (std::uint32_t i = 0; i < job.node_count; ++i)
      row += ' ' + outcome.node_names[outcome.nodes_of_jobs[job.first_node + i]];
  }
  return rows;
}

TEST(Replay, MatchesTheReferenceAfterEachEvent) {
  std::uint64_t ordinary_runs = 0;
  std::uint64_t reference_runs = 0;
  std::uint64_t evictions = 0;
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 40); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Dice dice(seed);
    // With few workloads, most jobs are of sorts that the engine follows.
    Scenario scenario = random_scenario(seed, {.nodes = dice.pick({4, 8, 20}),
                                               .workloads = dice.pick({1, 2, 5}),
                                               .most_replicas = 5,
                                               .has_policy = dice.chance(0.2)});
    if (scenario.cluster.nodes.empty() || std::ranges::any_of(scenario.cluster.nodes, is_past_limit)) continue;
    scenario.cluster.reclaims = dice.chance(0.5);
    const simulate::Trace trace = random_trace(scenario.cluster, dice);
    simulate::Options options{
        .queueing = seed % 2 == 0 ? Queueing::kKubernetes : static_cast<Queueing>(1 + seed / 2 % 3),
        .fair_share = dice.chance(0.3) ? simulate::FairShare::kByUser : simulate::FairShare::kOff,
        .half_life = 25,
        .placing = {.backend = BackendKind::kCpu, .threads = 1, .tuning = random_tuning(seed)}};
    if (dice.chance(0.3)) options.placing.seed = seed;
    Warnings warnings;
    const simulate::Outcome quick = simulate::replay({scenario.cluster, scenario.profiles}, trace, options, warnings);
    options.placing.backend = BackendKind::kReference;
    const simulate::Outcome plain = simulate::replay({scenario.cluster, scenario.profiles}, trace, options, warnings);
    EXPECT_EQ(rows_of(quick), rows_of(plain));
    EXPECT_EQ(quick.reasons, plain.reasons);
    EXPECT_EQ(quick.whole.utilization, plain.whole.utilization);
    ordinary_runs += quick.ordinary_runs;
    reference_runs += plain.ordinary_runs;
    evictions += quick.preemptions + quick.evictions_by_failures;
  }
  EXPECT_LT(ordinary_runs, reference_runs);
  EXPECT_GT(evictions, 0);
}

}  // namespace
}  // namespace stowage::test
