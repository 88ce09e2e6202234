// Each question's answer, confirmed by the reference scheduler on a cluster that the test builds for itself.
#include <gmock/gmock.h>

#include "bench/workloads.h"
#include "io/write/answers.h"
#include "reference/scheduler.h"
#include "tests/support/dice.h"
#include "tests/support/policy_objects.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

template <class Check>
void for_each_seed(int seeds, Check check) {
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, seeds) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    check(7'000'000 + seed, dice);
  }
}

Scenario small_scenario(std::uint64_t seed, Dice& dice) {
  return random_scenario(seed,
                         {.nodes = 2 + dice.below(10), .workloads = 1 + dice.below(8), .has_policy = seed % 4 == 0});
}

host::Placement by_reference(const Scenario& scenario, Preemption preemption = Preemption::kOn) {
  Warnings warnings;
  return host::place(scenario.cluster, scenario.profiles,
                     {.backend = BackendKind::kReference, .preemption = preemption}, warnings);
}

Input input_of(const Scenario& scenario) { return {scenario.cluster, scenario.profiles}; }

std::string random_rule(const std::string& app, Dice& dice) {
  return dice.pick<std::string>(
      {"", "", "", "nodeSelector: {zone: z1}",
       "affinity: {podAntiAffinity: " + required_term("kubernetes.io/hostname", app) + '}',
       "affinity: {podAffinity: " + required_term("zone", "b") + '}',
       "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, labelSelector: {matchLabels: {app: " + app +
           "}}}]"});
}

std::string random_nodes(Dice& dice) {
  std::string objects;
  for (int i = 1 + dice.below(4); i > 0; --i)
    objects += node(fmt::format("n{}", i), fmt::format("zone: z{}", dice.below(2)),
                    fmt::format("cpu: {}", 2 + dice.below(12)));
  return objects;
}

TEST(Explain, AgreesWithTheReferenceOnEveryNode) {
  int compared = 0;
  for_each_seed(150, [&](std::uint64_t seed, Dice& dice) {
    Scenario scenario = small_scenario(seed, dice);
    const host::Placement expected = by_reference(scenario);
    if (expected.plan.size() == 0) return;
    const auto pod = static_cast<PodIndex>(dice.below(expected.plan.size()));
    const std::string name = expected.backlog->qualified_name(pod);
    const whatif::PodAnswer answer = whatif::explain(input_of(scenario), name, {}, scenario.warnings);
    if (!answer.runs_on.empty()) return;  // It is to replace a namesake.
    ++compared;
    const QueueEntry& entry = expected.backlog->entry_of(pod);
    if (expected.plan.is_placed(pod)) {
      EXPECT_EQ(answer.node, scenario.cluster.nodes[expected.plan.node(pod)].name);
      ASSERT_EQ(std::ranges::count(answer.feasible, answer.node, &whatif::PodAnswer::Scored::node), 1);
      const bool goes_by_score = !entry.is_nominated && !expected.plan.policy_outcome &&
                                 expected.plan.steps().size() == expected.plan.placed_count();
      EXPECT_TRUE(!goes_by_score || answer.feasible.front().node == answer.node);
      return;
    }
    const Explanation& reason = expected.plan.reasons()[expected.plan.reason_id(pod)];
    EXPECT_EQ(answer.reason, reason.text);
    if (reason.kind != Explanation::Kind::kNoFeasibleNode || entry.profile->first_broken(Stage::kFilter)) return;
    EXPECT_EQ(answer.refused.size(), scenario.cluster.nodes.size());
    for (const auto& [objection, nodes] : reason.nodes_by_objection) {
      const auto has_it = [&, wanted = objection](const whatif::PodAnswer::Refused& node) {
        return std::ranges::count(node.findings, wanted, &whatif::Finding::objection) > 0;
      };
      if (objection.refusal != Refusal::kNotNamed) {
        EXPECT_GE(std::ranges::count_if(answer.refused, has_it), nodes) << describe(objection);
      }
    }
  });
  EXPECT_GT(compared, seeds_for(BackendKind::kCpu, 150) / 2);
}

TEST(Explain, GivesEveryRuleWithItsFiguresAndTheNearestMissFirst) {
  const std::string port = "initContainers: [{restartPolicy: Always, ports: [{hostPort: 80}]}]";
  Scenario scenario = parse(node("far", "disk: hdd", "cpu: 2", "taints: [{key: k, value: v, effect: NoSchedule}]") +
                            node("near", "disk: ssd") + pod("old", "nodeName: near, " + port, "", "cpu: 2500m") +
                            pod("p", "nodeSelector: {disk: ssd}, " + port, "", "cpu: 4"));
  std::vector<std::string> lines;
  for (const auto& [node, findings] : whatif::explain(input_of(scenario), "p", {}, scenario.warnings).refused) {
    for (const whatif::Finding& each : findings) lines.push_back(node + ' ' + each.detail);
  }
  EXPECT_THAT(lines, ElementsAre("near port 80/TCP is held by default/old", "near needs 4 cpu, 1.5 free of 4",
                                 "far does not tolerate k=v:NoSchedule", "far needs disk=ssd (has hdd)",
                                 "far needs 4 cpu, 2 free of 2"));
}

TEST(Capacity, SoManyCopiesFitAndOneMoreDoesNot) {
  for_each_seed(120, [](std::uint64_t, Dice& dice) {
    const std::string cluster = random_nodes(dice) + array("own", dice.below(3), "");
    std::vector<std::function<std::string(std::int64_t)>> members;
    for (const std::string app : {"a", "b"}) {
      if (app == "a" && dice.chance(0.5)) continue;
      members.emplace_back(
          [app, count = 1 + dice.below(2), rule = random_rule(app, dice), cpu = 1 + dice.below(3)](std::int64_t copy) {
            return array(fmt::format("{}{}", app, copy), count, "labels: {app: " + app + '}', rule,
                         fmt::format("cpu: {}", cpu));
          });
    }
    const auto copies = [&](std::int64_t count) {
      std::string objects;
      for (std::int64_t copy = 0; copy < count; ++copy) {
        for (const auto& member : members) objects += member(copy);
      }
      return objects;
    };
    const auto unplaced_with = [&](std::int64_t count) {
      const Scenario scenario = parse(cluster + copies(count));
      const Plan plan = by_reference(scenario).plan;
      return plan.size() - plan.placed_count();
    };
    Warnings warnings;
    const std::int64_t answer =
        whatif::find_capacity(input_of(parse(cluster)), parse(copies(1)).cluster, {}, warnings).copies;
    EXPECT_EQ(unplaced_with(answer), 0);
    EXPECT_GT(unplaced_with(answer + 1), 0);
  });
}

TEST(Capacity, EachCopyOfAGangIsAGangOfItsOwn) {
  Warnings warnings;
  const whatif::CapacityAnswer answer =
      whatif::find_capacity(input_of(parse(nodes(1, "cpu: 7", "rack: a") + nodes(1, "cpu: 5", "rack: b", 1))),
                            parse(pod_group("g", 3, "rack") + array("j", 3, in_group("g"))).cluster, {}, warnings);
  EXPECT_EQ(std::pair(answer.copies, answer.runs_out), std::pair(std::int64_t{3}, std::string("cpu")));
}

TEST(Size, TheAnswerWorksAndOneFewerDoesNot) {
  for_each_seed(100, [](std::uint64_t, Dice& dice) {
    std::string cluster = random_nodes(dice) + pod("huge", "", "", "cpu: 99");
    for (const std::string app : {"b", "a"})
      cluster += array(app, 1 + dice.below(15), "labels: {app: " + app + '}', random_rule(app, dice),
                       fmt::format("cpu: {}", 1 + dice.below(3)));
    const auto placed_with = [&](std::int64_t added) {
      std::string grown = cluster;
      for (std::int64_t i = 0; i < added; ++i)
        grown += node(fmt::format("{}{:03}", i % 2 == 0 ? "x" : "y", i), fmt::format("zone: z{}", i % 2), "cpu: 5");
      const Scenario scenario = parse(grown);
      return by_reference(scenario).plan.placed_count();
    };
    Warnings warnings;
    whatif::GrowingCluster growing(input_of(parse(cluster)),
                                   parse(node("x", "zone: z0", "cpu: 5") + node("y", "zone: z1", "cpu: 5")).cluster,
                                   warnings);
    const whatif::SizeAnswer answer = whatif::find_size(growing, {}, warnings);
    EXPECT_EQ(placed_with(answer.nodes), answer.placement.plan.placed_count());
    EXPECT_EQ(placed_with(answer.nodes), placed_with(64));
    EXPECT_TRUE(answer.nodes == 0 || placed_with(answer.nodes - 1) < placed_with(answer.nodes));
  });
}

TEST(Size, NeedsFewRunsWhenLaterNodesTakeMorePods) {
  Warnings warnings;
  whatif::GrowingCluster growing(input_of(parse(array("big", 700, "", "", "cpu: 4") + array("small", 2000, ""))),
                                 parse(node("x", "", "cpu: 4")).cluster, warnings);
  const whatif::SizeAnswer answer = whatif::find_size(growing, {}, warnings);
  EXPECT_EQ(answer.nodes, 1200);
  EXPECT_LE(answer.placed_by_run.size(), 14);
}

TEST(Size, CountsTheDaemonSetsOfNewNodes) {
  Warnings warnings;
  whatif::GrowingCluster growing(input_of(parse(array("j", 12, "") + workload("DaemonSet", "agent", ""))),
                                 parse(node("x")).cluster, warnings);
  EXPECT_EQ(whatif::find_size(growing, {}, warnings).nodes, 4);
}

TEST(Size, WarnsOfDaemonSetsThatDoNotFitAndSaysWhatTheTemplateLacks) {
  Warnings warnings;
  whatif::GrowingCluster growing(input_of(parse(array("j", 1, "") + workload("DaemonSet", "agent", ""))),
                                 parse(node("x", "", "cpu: 50m")).cluster, warnings);
  EXPECT_THAT(warnings.list().at(0).subjects,
              ElementsAre(HasSubstr("default/agent on x (0/1 nodes are available: 1 Insufficient cpu")));
  EXPECT_THAT(whatif::find_size(growing, {}, warnings).placement.plan.reason(PodIndex{0}),
              HasSubstr("1 Insufficient cpu"));
}

TEST(Size, GoesOnPastDaemonSetsThatDoNotFit) {
  Warnings warnings;
  const std::string daemons = workload("DaemonSet", "a", "") + workload("DaemonSet", "b", "");
  whatif::GrowingCluster growing(input_of(parse(array("j", 100, "", "", "cpu: 40m") + daemons)),
                                 parse(node("x", "", "cpu: 50m")).cluster, warnings);
  const whatif::SizeAnswer answer = whatif::find_size(growing, {}, warnings);
  EXPECT_EQ(answer.nodes, 100);
  EXPECT_EQ(answer.placement.plan.placed_count(), 100);
  EXPECT_EQ(answer.placement.plan.size(), 300);
  EXPECT_EQ(answer.pods_by_run.at(0), 100);
}

TEST(Size, LeavesRoomForADaemonSetThatFitsOnlyBesideOtherPods) {
  Warnings warnings;
  const std::string near_db =
      "priorityClassName: system-node-critical, affinity: {podAffinity: "
      "{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]}}";
  const std::string objects = node("n", "zone: a", "cpu: 200m") + pod("db", "nodeName: n", "labels: {app: db}") +
                              workload("DaemonSet", "agent", "", near_db) + array("j", 12, "");
  whatif::GrowingCluster growing(input_of(parse(objects)), parse(node("x", "zone: a")).cluster, warnings);
  const whatif::SizeAnswer answer = whatif::find_size(growing, {}, warnings);
  EXPECT_EQ(answer.nodes, 4);
  EXPECT_EQ(answer.placement.plan.placed_count(), 17);
  EXPECT_EQ(answer.placement.plan.size(), 17);
}

TEST(Size, WarnsOfARuntimeClassThatOnlyNewNodesNeed) {
  Warnings warnings;
  const whatif::GrowingCluster growing(input_of(parse(workload("DaemonSet", "agent", "", "runtimeClassName: kata"))),
                                       parse(node("x")).cluster, warnings);
  EXPECT_THAT(warnings.list().at(0).subjects, ElementsAre(HasSubstr("default/agent")));
}

TEST(Size, GoesOnWhileAShareGrows) {
  Warnings warnings;
  whatif::GrowingCluster growing(input_of(parse(node("n") + queue("q", "share: 0.1") + array("j", 3, in_queue("q")))),
                                 parse(node("x")).cluster, warnings);
  EXPECT_EQ(whatif::find_size(growing, {}, warnings).nodes, 7);
}

TEST(Drain, PlacesAsTheReferenceDoesWithoutTheNodes) {
  int compared = 0;
  for_each_seed(100, [&](std::uint64_t seed, Dice& dice) {
    Scenario drained = small_scenario(seed, dice);
    const std::string gone = drained.cluster.nodes[dice.below(drained.cluster.nodes.size())].name;
    for (Pod& pod : drained.cluster.pods) {
      if (pod.node_name == gone && !belongs_to_its_node(pod)) pod.owner = {};  // So that it returns as it was.
    }
    Scenario expected = drained;
    const auto has_ephemeral_claim = [](const Pod& pod) {
      return pod.volumes &&
             std::ranges::count(pod.volumes->claims, ClaimUse::Source::kEphemeral, &ClaimUse::source) > 0;
    };
    if (std::ranges::any_of(drained.cluster.pods, has_ephemeral_claim)) return;
    std::erase_if(expected.cluster.nodes, [&](const Node& node) { return node.name == gone; });
    std::erase_if(expected.cluster.pods, [&](const Pod& pod) {
      return pod.node_name == gone && (pod.finished || pod.terminating || belongs_to_its_node(pod));
    });
    for (Pod& pod : expected.cluster.pods) {
      if (pod.node_name == gone)
        std::tie(pod.node_name, pod.nominated_node, pod.created, pod.started) =
            std::tuple("", "", std::nullopt, kNotStarted);
    }
    const Decisions decisions =
        place(expected, {.backend = BackendKind::kReference, .preemption = Preemption::kOff}).decisions;
    const whatif::Drain drain(drained.cluster, {gone}, drained.warnings);
    for (const auto& move :
         drain
             .answer(host::place(drained.cluster, drained.profiles, {.preemption = Preemption::kOff}, drained.warnings))
             .moves) {
      if (move.reason.starts_with("No profile")) continue;
      ++compared;
      EXPECT_THAT(
          decisions,
          testing::Contains(testing::StartsWith(move.pod + (move.to.empty() ? ": " + move.reason : ' ' + move.to))));
    }
  });
  if (compared == 0 && seeds_for(BackendKind::kCpu, 100) < 100)
    GTEST_SKIP() << "STOWAGE_SEED_FACTOR leaves too few seeds for a drain to move a pod";
  EXPECT_GT(compared, 0);
}

// Hundreds of classes with a few demands preempt here, so they share their trials of nodes.
TEST(Drain, OfAZoneOfARunningClusterEvictsAsTheReferenceDoes) {
  Scenario scenario{bench::generate_cluster("busy", {.nodes = 30})};
  const whatif::Drain drain(scenario.cluster, {std::string(kZoneLabel) + "=a"}, scenario.warnings);
  const Decisions decisions = place(scenario, {}).decisions;
  EXPECT_THAT(decisions, testing::Contains(HasSubstr(" -team-")).Times(testing::Gt(20)));
  EXPECT_EQ(decisions, place(scenario, {.backend = BackendKind::kReference}).decisions);
}

TEST(Drain, NamesTheBudgetsThatWouldBlockIt) {
  const auto budget = [](const std::string& app, const std::string& spec, const std::string& status = "") {
    return fmt::format(
        "--- {{kind: PodDisruptionBudget, metadata: {{name: {0}}}, spec: {{selector: {{matchLabels: {{app: {0}}}}}, "
        "{1}}}, {2}}}\n",
        app, spec, status);
  };
  std::string objects = node("a", "zone: x", "cpu: 99") + node("b") +
                        pod("agent", "nodeName: a", owned_by("DaemonSet", "agent")) + budget("big", "minAvailable: 1") +
                        budget("free", "minAvailable: 1", "status: {disruptionsAllowed: 0, expectedPods: 0}") +
                        budget("spent", "minAvailable: 0", "status: {disruptionsAllowed: 0}");
  for (const std::string app : {"big", "free", "spent"}) {
    for (const char* number : {"0", "1"})
      objects += pod(app + number, "nodeName: a", "labels: {app: " + app + '}', app == "big" ? "cpu: 9" : "cpu: 1");
  }
  for (const char* query : {"a", "zone=x", "zone in (w, x),!other", "zone"}) {
    Scenario scenario = parse(objects);
    const whatif::Drain drain(scenario.cluster, {query}, scenario.warnings);
    const whatif::DrainAnswer answer = drain.answer(by_reference(scenario));
    EXPECT_THAT(answer.gone_with_nodes, ElementsAre("default/agent"));
    EXPECT_THAT(answer.budgets, ElementsAre(FieldsAre("default/big", 1, 2, 2, HasSubstr("stranded"), 2),
                                            FieldsAre("default/free", 1, 2, 0, "", 2),
                                            FieldsAre("default/spent", 0, 2, 0, HasSubstr("no disruption"), 2)));
  }
}

TEST(Compare, CountsWhatTheReferenceLeavesOnTheNodes) {
  for_each_seed(60, [](std::uint64_t, Dice& dice) {
    std::string objects = random_nodes(dice);
    const int cpu = 1 + dice.below(4);
    Scenario scenario = parse(objects + array("a", 1 + dice.below(9), "labels: {app: a}", random_rule("a", dice),
                                              fmt::format("cpu: {}", cpu)));
    scenario.profiles.front().fit_strategy = dice.pick({FitStrategy::kLeastAllocated, FitStrategy::kMostAllocated});
    const Plan plan = by_reference(scenario).plan;
    std::map<NodeIndex, std::int64_t> used;
    for (const Plan::Step& step : plan.steps()) used[step.node] += 1000 * cpu;
    const std::size_t nodes_in_use = used.size();
    std::int64_t stranded = 0;
    for (NodeIndex node{}; node < scenario.cluster.nodes.size(); ++node) {
      if (const std::int64_t free = scenario.cluster.nodes[node].allocatable.cpu - used[node]; free < 1000 * cpu)
        stranded += free;
    }
    const whatif::Contestant found =
        whatif::summarise("", host::place(scenario.cluster, scenario.profiles, {}, scenario.warnings));
    EXPECT_EQ(std::tuple(found.placed, found.nodes_in_use, found.resources[0].held, found.resources[0].stranded),
              std::tuple(plan.placed_count(), nodes_in_use, 1000.0 * cpu * plan.placed_count(),
                         static_cast<double>(stranded)));
  });
}

}  // namespace
}  // namespace stowage::test
