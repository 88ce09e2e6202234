#include <gmock/gmock.h>

#include "tests/support/random_additions.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::string members(int count, const std::string& metadata = in_group("g"), const std::string& spec = "") {
  std::string pods;
  for (int i = 0; i < count; ++i) pods += pod("m" + std::to_string(i), spec, metadata, "cpu: 2");
  return pods;
}

std::string racked(const std::string& name, const std::string& rack, int cpu) {
  return node(name, "rack: " + rack, "memory: 8Gi, cpu: " + std::to_string(cpu));
}

TEST(Gangs, ATrialThatAnEvictionMakesDueLeavesTheWindowAheadAlone) {
  std::string objects = node("n0", "pool: a", "cpu: 8, memory: 32Gi") + node("n1", "", "cpu: 8, memory: 32Gi") +
                        node("n2", "", "cpu: 8, memory: 32Gi") + pod_group("g", 2);
  for (const std::string name : {"running-0", "running-1"})
    objects += pod(name, "nodeName: n0", in_group("g"), "cpu: 4");
  objects += pod("evictor", "priority: 100, nodeSelector: {pool: a}", "", "cpu: 8") +
             pod("filler", "priority: 50", "", "cpu: 1m") + pod("member-0", "", in_group("g"), "cpu: 1") +
             pod("other", "", "", "cpu: 2") + pod("member-1", "", in_group("g"), "cpu: 1");
  const Scenario scenario = parse(objects);
  const Decisions expected = place(scenario, {.backend = BackendKind::kReference}).decisions;
  for (const std::size_t area : {1, 4, 6, 9}) {
    EXPECT_EQ(place(scenario, {.backend = BackendKind::kCpu, .threads = 2, .tuning = {.window_area = area}}).decisions,
              expected)
        << area;
  }
}

TEST(Gangs, AreReadInEachProjectsForm) {
  const std::vector<std::array<std::string, 3>> forms = {
      {"apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, spec: {minMember: 3}", in_group("g"), ""},
      {"apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {minMember: 3, queue: default}",
       "annotations: {scheduling.k8s.io/group-name: g}", ""},
      {"apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, spec: {podGroups: [{name: w, policy: {gang: {minCount: "
       "3}}}]}",
       "", "workloadRef: {name: g, podGroup: w}"},
      {"apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {minMember: 3}",
       "annotations: {scheduling.volcano.sh/group-name: g}", ""},
      {"apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, spec: {schedulingPolicy: {gang: {minCount: 3}}}", "",
       "schedulingGroup: {podGroupName: g}"},
  };
  for (const auto& [group, metadata, spec] : forms) {
    const Outcome outcome =
        place_checked(node("a") + "--- {metadata: {name: g}, " + group + "}\n" + members(3, metadata, spec));
    EXPECT_THAT(outcome.decisions,
                Each(EndsWith(
                    "needs 3 members: 2 fitted, and default/m2 did not: 0/1 nodes are available: 1 Insufficient cpu.")))
        << group;
    EXPECT_THAT(outcome.warnings.list(), testing::IsEmpty()) << group;
  }
}

TEST(Gangs, EachReplicaOfAWorkloadsGroupIsOne) {
  const auto member = [](const std::string& name, const std::string& replica) {
    return pod(name, "workloadRef: {name: g, podGroup: w, podGroupReplicaKey: " + replica + '}');
  };
  EXPECT_THAT(
      place_checked(
          node("a") +
          "--- {kind: Workload, metadata: {name: g}, spec: {podGroups: [{name: w, policy: {gang: {minCount: 2}}}]}}\n" +
          member("x", "one") + member("y", "two") + member("z", "one"))
          .decisions,
      ElementsAre("default/x a", "default/y: gang default/g/w/two needs 2 members, and has only 1 running or queued.",
                  "default/z a"));
}

TEST(Gangs, WarnOfFieldsThatAreNotHonoured) {
  EXPECT_THAT(place_checked("{kind: PodGroup, metadata: {name: g}, spec: {minMember: 2, priorityClassName: fast, "
                            "minResources: {cpu: 1}}}")
                  .subjects_of("not honoured"),
              ElementsAre("PodGroup g spec.priorityClassName", "PodGroup g spec.minResources"));
}

TEST(Gangs, WaitForTheirDefinition) {
  EXPECT_THAT(place_checked(node("a") + members(1)).decisions,
              ElementsAre("default/m0: PodGroup default/g is not in the input."));
}

TEST(Gangs, AreTriedAtTheirFirstMemberAndOnlyUpToTheirMinimum) {
  EXPECT_THAT(place_checked(node("a", "", "cpu: 6, memory: 1Gi") + pod_group("g", 2) + members(1) +
                            pod("x", "", "", "cpu: 2") + pod("y", "", "", "cpu: 2") +
                            pod("m1", "", in_group("g"), "cpu: 2") + pod("m2", "", in_group("g"), "cpu: 2"))
                  .decisions,
              ElementsAre("default/m0 a", "default/x a", HasSubstr("y: 0/1"), "default/m1 a", HasSubstr("m2: 0/1")));
}

TEST(Gangs, CountRunningMembersAndJoinTheirDomain) {
  const std::string cluster =
      racked("a", "r1", 2) + racked("b", "r2", 8) + pod("old", "nodeName: b", in_group("g")) + members(1);
  EXPECT_THAT(place_checked(cluster + pod_group("g", 2, "rack")).decisions, ElementsAre("default/m0 b"));
}

TEST(Gangs, TakeTheTightestDomainAndThenTheLowestName) {
  const std::string cluster = racked("a", "large", 10) + racked("b", "small", 2) + racked("c", "snug-2", 4) +
                              racked("d", "snug-1", 2) + racked("e", "snug-1", 2);
  EXPECT_THAT(place_checked(cluster + pod_group("g", 2, "rack") + members(3)).decisions,
              ElementsAre("default/m0 d", "default/m1 e",
                          EndsWith("2 Insufficient cpu, 3 node(s) were outside the gang's topology domain.")));
  EXPECT_THAT(place_checked(cluster + pod_group("g", 6, "rack") + members(6)).decisions,
              Each(HasSubstr("5 fitted in rack=large")));
}

TEST(Gangs, PreferADomainThatNeedsNoVictims) {
  EXPECT_THAT(
      place_checked(racked("a", "r1", 4) + racked("b", "r2", 40) +
                    pod("low", "nodeName: a, priority: -1", "", "cpu: 4") + pod_group("g", 2, "rack") + members(2))
          .decisions,
      ElementsAre("default/m0 b", "default/m1 b"));
}

TEST(Gangs, PreemptWhereTheVictimsMatterLeast) {
  EXPECT_THAT(place_checked(
                  racked("a", "r1", 4) + racked("b", "r2", 4) + pod("dear", "nodeName: a, priority: -1", "", "cpu: 4") +
                  pod("cheap", "nodeName: b, priority: -9", "", "cpu: 4") + pod_group("g", 2, "rack") + members(2))
                  .decisions,
              ElementsAre("default/m0 b -default/cheap", "default/m1 b"));
}

TEST(Gangs, TryTheDomainOfANominatedNodeFirstAndWaitForItsVictims) {
  const std::string gang = pod_group("g", 2, "rack") + members(1) +
                           with_status(pod("m1", "", in_group("g"), "cpu: 2"), "nominatedNodeName: b");
  EXPECT_THAT(place_checked(racked("a", "r1", 4) + racked("b", "r2", 40) + gang).decisions, Each(EndsWith(" b")));
  const std::string going =
      with_status(pod("going", "nodeName: b, priority: -1", "deletionTimestamp: 2025-01-01T00:00:00Z", "cpu: 2"),
                  "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]");
  EXPECT_THAT(place_checked(racked("a", "r1", 4) + racked("b", "r2", 4) +
                            pod("low", "nodeName: a, priority: -1", "", "cpu: 4") + going + gang)
                  .decisions,
              Each(HasSubstr("1 fitted in rack=r2")));
}

TEST(Gangs, WhatWouldBeLostIsNamed) {
  const Outcome outcome =
      place_checked(node("a") + pod_group("g", 2, "rak") + pod("m0", "", in_group("g")) +
                    pod("m1", "", in_group("g") + ", annotations: {stowage.io/gang-topology: rack}") +
                    workload("Job", "j", "parallelism: 0", "", in_group("g")) +
                    pod("low", "nodeName: a, priority: -1", in_group("unknown"), "cpu: 4") + pod("p"));
  EXPECT_THAT(outcome.decisions.front(), EndsWith("the label rak, which no node has."));
  EXPECT_THAT(outcome.subjects_of("names another"), ElementsAre("default/m1"));
  EXPECT_THAT(outcome.subjects_of("have no effect"), ElementsAre("Job j"));
  EXPECT_THAT(outcome.subjects_of("below their minimum"), ElementsAre("default/unknown"));
}

Scenario scenario_with_gangs(std::uint64_t seed) {
  Scenario scenario = random_scenario(seed, {.nodes = 10, .workloads = 7});
  Dice dice(seed);
  add_gangs(scenario.cluster, dice);
  if (seed % 3 == 0) add_topology(scenario.cluster, dice);
  return scenario;
}

TEST(GangProperties, NoneIsLeftInPart) {
  int changed = 0;
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 300); ++seed) {
    Scenario scenario = scenario_with_gangs(seed);
    const host::Placement placement =
        host::place(scenario.cluster, scenario.profiles, {.backend = BackendKind::kCpu}, scenario.warnings);
    const Backlog& backlog = *placement.backlog;
    std::map<const Gang*, std::uint32_t> alive;
    for (const PodIndex pod : placement.plan.bind_order()) ++alive[backlog.entry_of(pod).gang];
    for (const BoundPod& victim : placement.plan.evicted()) --alive[backlog.gang_of(*victim.pod)];
    for (const BoundPod& bound_pod : backlog.bound_pods()) {
      if (const auto touched = alive.find(backlog.gang_of(*bound_pod.pod)); touched != alive.end()) ++touched->second;
    }
    alive.erase(nullptr);
    for (const auto& [gang, count] : alive) ASSERT_TRUE(count == 0 || count >= gang->minimum) << "seed " << seed;
    changed += static_cast<int>(alive.size());
  }
  EXPECT_GT(changed, 0);
}

TEST(GangProperties, OneThatIsNeverPlacedMovesNoOtherPod) {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 300); ++seed) {
    Scenario scenario = scenario_with_gangs(seed);
    const auto run = [&] {
      return host::place(scenario.cluster, scenario.profiles, {.backend = BackendKind::kCpu}, scenario.warnings);
    };
    const auto placements_in = [](const host::Placement& placement) {
      Decisions decisions = as_text(*placement.backlog, placement.plan);
      std::erase_if(decisions, [](const std::string& each) { return each.find(": ") != std::string::npos; });
      return decisions;
    };
    const host::Placement with = run();
    std::set<std::string> unplaced;
    for (const QueueEntry& entry : with.backlog->queue()) {
      if (entry.gang != nullptr) unplaced.insert(entry.gang->name);
    }
    for (const Plan::Step& step : with.plan.steps()) {
      if (const Gang* gang = with.backlog->entry_of(step.pod).gang) unplaced.erase(gang->name);
    }
    const Decisions expected = placements_in(with);
    compared += static_cast<int>(unplaced.size());

    // Gates take the members out of the queue, and leave the claims that other pods may share.
    const auto gate = [&](Pod& pod) {
      if (!pod.group || !pod.node_name.empty() || !unplaced.contains(pod.ns + '/' + pod.group->name)) return;
      auto spec = std::make_shared<PodSpec>(*pod.spec);
      spec->gated = true;
      pod.spec = spec;
    };
    std::ranges::for_each(scenario.cluster.pods, gate);
    for (Workload& workload : scenario.cluster.workloads) gate(workload.pod);
    ASSERT_EQ(placements_in(run()), expected) << "seed " << seed;
  }
  EXPECT_GT(compared, 0);
}

}  // namespace
}  // namespace stowage::test
