// The benchmark workloads: that they are placed exactly, and in bulk. Work is counted here, never timed.
#include <numeric>

#include <gtest/gtest.h>

#include "bench/workloads.h"
#include "controlplane/queue.h"
#include "host/run/engine.h"
#include "kernels/cpu/cpu_backend.h"
#include "model/tie_break.h"
#include "tests/support/dice.h"
#include "tests/support/placing.h"

namespace stowage::test {
namespace {

#ifdef STOWAGE_SANITIZED
constexpr std::uint32_t kShrinkage = 3;  // That build is not optimised.
#else
constexpr std::uint32_t kShrinkage = 1;
#endif

class Workloads : public testing::TestWithParam<std::string> {
 protected:
  static Scenario generate(std::uint32_t nodes, bool explicit_pods = false) {
    nodes /= kShrinkage;
    const auto pods = GetParam() == "gridengine" ? std::optional(11 * nodes) : std::nullopt;
    if (GetParam() == bench::kBusy) nodes /= 4;  // It has thirty objects for each.
    return {bench::generate_cluster(GetParam(), {.nodes = nodes, .pods = pods, .explicit_pods = explicit_pods})};
  }
};

TEST_P(Workloads, MatchTheReferenceInBothForms) {
  const std::uint32_t nodes = GetParam() == "devices" ? 42 : 200;  // The reference searches each node for each pod.
  const Decisions expected = place(generate(nodes), {.backend = BackendKind::kReference}).decisions;
  ASSERT_GE(expected.size(), (GetParam() == bench::kBusy ? 50 : 200) / kShrinkage);
  for (const bool explicit_pods : {false, true}) {
    const Scenario scenario = generate(nodes, explicit_pods);
    EXPECT_EQ(place(scenario, {.backend = BackendKind::kCpu}).decisions, expected);
  }
}

TEST_P(Workloads, GiveOnePlanWhateverTheThreadsAndWindows) {
  const Scenario scenario = generate(2000);
  const Outcome usual = place(scenario, {.backend = BackendKind::kCpu, .threads = 1});
  EXPECT_EQ(usual.violations, std::vector<std::string>{});
  EXPECT_EQ(place(scenario, {.backend = BackendKind::kCpu, .threads = 3, .tuning = {.window_area = 300}}).decisions,
            usual.decisions);
  const auto nodes = static_cast<double>(scenario.cluster.nodes.size());
  const double scans = GetParam() == "interleaved"  // Its neighbours are never alike.
                           ? static_cast<double>(usual.decisions.size())
                           : 2.5 * static_cast<double>(usual.classes) + 10;
  EXPECT_LE(usual.pairs_scanned, nodes * scans);
}

INSTANTIATE_TEST_SUITE_P(, Workloads, testing::ValuesIn(bench::workload_names()), [](const auto& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Bulk, PackingOnSeveralThreadsChangesNothing) {
  const Scenario scenario{bench::generate_cluster("racks", {.nodes = 40000, .pods = 300})};
  EXPECT_EQ(place(scenario, {.backend = BackendKind::kCpu, .threads = 4}).decisions,
            place(scenario, {.backend = BackendKind::kCpu, .threads = 1}).decisions);
}

TEST(Bulk, GroupingLikeNodesSparesMostOfThem) {
  Scenario scenario{bench::generate_cluster("fleet", {.nodes = 30000, .pods = 1000})};
  for (const FitStrategy strategy : {FitStrategy::kLeastAllocated, FitStrategy::kMostAllocated}) {
    scenario.profiles.front().fit_strategy = strategy;
    const Outcome grouped = place(scenario, {.backend = BackendKind::kCpu, .tuning = {.grouping_cost = 0}});
    const Outcome in_order = place(scenario, {.backend = BackendKind::kCpu, .tuning = {.grouping_cost = 1e18}});
    EXPECT_EQ(grouped.decisions, in_order.decisions);
    EXPECT_LT(grouped.pairs_opened, 0.5 * grouped.pairs_scanned);
    EXPECT_LT(grouped.pairs_opened, 0.7 * in_order.pairs_opened);
  }
}

TEST(Bulk, ASecondThreadScansTheNextWindow) {
  const Scenario scenario{bench::generate_cluster("fleet", {.nodes = 2000})};
  const Outcome alone = place(scenario, {.backend = BackendKind::kCpu, .threads = 1});
  const Outcome helped = place(scenario, {.backend = BackendKind::kCpu, .threads = 2});
  EXPECT_EQ(helped.decisions, alone.decisions);
  EXPECT_EQ(alone.windows_ahead, 0);
  EXPECT_GT(helped.windows_ahead, helped.windows / 2);
}

TEST(Bulk, TheEstimateOfPairsIsNearWhatIsScanned) {
  for (const std::string workload : {"fleet", "singletons", "interleaved", "one-class"}) {
    Scenario scenario{bench::generate_cluster(workload, {.nodes = 1000, .pods = 2000})};
    const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
    kernels::PhaseClock clock;
    double estimate = 0;
    const auto on_cpu = [&](const kernels::Columns& columns) { return kernels::make_cpu_backend(columns, 1, clock); };
    const auto note = [&](double pairs) { return estimate = pairs, false; };
    host::ListedPods bound_pods(backlog);
    const host::ScanWork work =
        host::Engine(backlog.nodes(), bound_pods, {.make_backend = on_cpu, .outgrows_backend = note}, clock)
            .run({backlog, bound_pods})
            .work;
    EXPECT_NEAR(estimate / work.pairs_scanned, 1, 0.25) << workload;
  }
}

TEST(Bulk, NodesAreSortedByNameOnSeveralThreads) {
  Dice dice(1);
  std::vector<Node> nodes(20000);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].name =
        dice.pick<std::string>({"ip-10-", "ip-10-0-0-0-0-0-0-", "ip-172-"}) + std::to_string(i * 7919 % 20011);
  }
  nodes.back().name = "ip-1";
  std::vector<NodeIndex> expected(nodes.size());
  std::iota(expected.begin(), expected.end(), NodeIndex{0});
  std::ranges::sort(expected, {}, [&](NodeIndex node) -> const std::string& { return nodes[node].name; });
  kernels::with_threads(3, [&] { EXPECT_EQ(tie_break_order(nodes, std::nullopt, host::run_on_team), expected); });
}

TEST(Bulk, TwoLargeCoupledWorkloadsInTurnShareTheirScans) {
  const auto spec = [](const std::string& other) {
    return "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 9, "
           "podAffinityTerm: "
           "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " +
           other + "}}}}]}}";
  };
  Scenario scenario = parse(pod("a", spec("b"), "labels: {app: a}") + pod("b", spec("a"), "labels: {app: b}"));
  scenario.cluster.nodes = bench::generate_cluster("basic", {.nodes = 1000}).nodes;
  for (std::size_t i = 2; i < 4000; ++i) {
    scenario.cluster.pods.push_back(scenario.cluster.pods[i % 2]);
    scenario.cluster.pods.back().position = i;
  }
  EXPECT_LT(place(scenario, {.backend = BackendKind::kCpu}).pairs_scanned, 1000 * 4000 / 50);
}

TEST(Bulk, PodsThatAreHeldToOneNodeNeedNoScan) {
  const Outcome outcome = place_checked(node("a") + node("b") + workload("DaemonSet", "d", "") +
                                        pod("p", "nodeSelector: {kubernetes.io/hostname: b}"));
  EXPECT_EQ(outcome.decisions, (Decisions{"default/d-a a", "default/d-b b", "default/p b"}));
  EXPECT_EQ(outcome.pairs_scanned, 0);
}

TEST(FaultyBackend, CannotCauseAnInfeasibleBind) {
  Scenario scenario = parse(node("a") + pod("p", "", "", "cpu: 5"));
  const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  kernels::PhaseClock clock;
  kernels::Columns corrupt;
  const auto with_more_room = [&](const kernels::Columns& columns) {
    corrupt = columns;
    std::ranges::fill(corrupt.resources.free, 9000);
    return kernels::make_cpu_backend(corrupt, 1, clock);
  };
  host::ListedPods bound_pods(backlog);
  host::Engine engine(backlog.nodes(), bound_pods, {.make_backend = with_more_room}, clock);
  EXPECT_THROW(engine.run({backlog, bound_pods}), DeviceError);
}

}  // namespace
}  // namespace stowage::test
