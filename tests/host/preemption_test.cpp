// The rules of preemption that no recording pins.
#include <gmock/gmock.h>

#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::string running(const std::string& name, const std::string& on, int priority, int cpu,
                    const std::string& metadata = "") {
  return pod(name, "nodeName: " + on + ", priority: " + std::to_string(priority), metadata,
             "cpu: " + std::to_string(cpu));
}

std::string pending(const std::string& name, int priority, int cpu, const std::string& spec = "",
                    const std::string& metadata = "") {
  return pod(name, "priority: " + std::to_string(priority) + spec, metadata, "cpu: " + std::to_string(cpu));
}

const std::string kNeedsPartner =
    ", affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
    "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {role: partner}}}]}}";

TEST(Preemption, CanBeTurnedOff) {
  const Scenario scenario = parse(node("a") + running("low", "a", 0, 4) + pending("p", 5, 1));
  EXPECT_THAT(place(scenario, {}).decisions, ElementsAre("default/p a -default/low"));
  EXPECT_THAT(place(scenario, {.preemption = Preemption::kOff}).decisions,
              ElementsAre(EndsWith("1 Insufficient cpu.")));
}

TEST(Preemption, SparesMirrorPods) {
  const std::string cluster = node("a") +
                              running("mirror", "a", -9, 2, "annotations: {kubernetes.io/config.mirror: x}") +
                              running("low", "a", 0, 2);
  EXPECT_THAT(place_checked(cluster + pending("p", 5, 2)).decisions, ElementsAre("default/p a -default/low"));
  EXPECT_THAT(place_checked(cluster + pending("p", 5, 3)).decisions, ElementsAre(EndsWith("1 Insufficient cpu.")));
}

TEST(Preemption, KeepsTheOrderOfArrivalAmongEqualsAndReversesItWithoutStartTimes) {
  const std::string started = "startTime: 2025-01-01T00:00:00Z";
  EXPECT_THAT(place_checked(node("a") + with_status(running("y", "a", 0, 2), started) +
                            with_status(running("x", "a", 0, 2), started) + pending("p", 5, 2))
                  .decisions,
              ElementsAre("default/p a -default/y"));
  EXPECT_THAT(
      place_checked(node("a") + running("y", "a", 0, 2) + running("x", "a", 0, 2) + pending("p", 5, 2)).decisions,
      ElementsAre("default/p a -default/x"));
}

TEST(Preemption, APodThatABudgetCountsAsDisruptedIsNotGuarded) {
  const auto decisions_with = [](const std::string& status) {
    return place_checked(node("a") + node("b") + running("x", "a", 0, 4, "labels: {app: db}") +
                         running("y", "b", 1, 4) + pending("p", 5, 1) +
                         "--- {kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: {matchLabels: {app: "
                         "db}}}, status: {" +
                         status + "}}")
        .decisions;
  };
  EXPECT_THAT(decisions_with("disruptionsAllowed: 0"), ElementsAre("default/p b -default/y"));
  EXPECT_THAT(decisions_with("disruptedPods: {x: 2025-01-01T00:00:00Z}"), ElementsAre("default/p a -default/x"));
}

TEST(Preemption, ARetryWithdrawsAPlacementOfTheSameRun) {
  const Outcome outcome =
      place_checked(node("a") + node("b", "", "cpu: 2, memory: 1Gi") + pending("p", 9, 3, kNeedsPartner) +
                    pending("partner", 9, 1, ", nodeSelector: {kubernetes.io/hostname: a}", "labels: {role: partner}") +
                    pending("filler", 0, 2));
  EXPECT_THAT(outcome.decisions, ElementsAre("default/p a", "default/partner a", "default/filler b"));
  EXPECT_EQ(outcome.withdrawals, 1);
}

TEST(Preemption, APlacementThatHadVictimsIsEvictedInItsTurn) {
  EXPECT_THAT(place_checked(node("a") + running("low", "a", 0, 3) + pending("p", 9, 3, kNeedsPartner) +
                            pending("partner", 9, 1, "", "labels: {role: partner}") + pending("middle", 5, 3))
                  .decisions,
              ElementsAre("default/p a -default/middle", "default/partner a", "default/middle a -default/low"));
}

TEST(Nominations, AreTriedFirstWithoutScoring) {
  EXPECT_THAT(place_checked(node("a") + node("b") + running("x", "b", 0, 3) +
                            with_status(pending("p", 0, 1), "nominatedNodeName: b"))
                  .decisions,
              ElementsAre("default/p b"));
}

TEST(Nominations, KeepRoomFromPodsOfNoHigherPriority) {
  const std::string nominee = with_status(pending("nominee", 5, 3), "nominatedNodeName: a");
  EXPECT_THAT(place_checked(node("a") + pending("equal", 5, 2) + nominee).decisions,
              ElementsAre(EndsWith("1 Insufficient cpu."), "default/nominee a"));
  EXPECT_THAT(place_checked(node("a") + pending("higher", 6, 2) + nominee).decisions,
              ElementsAre("default/higher a", EndsWith("1 Insufficient cpu.")));
}

TEST(Nominations, WaitForVictimsThatAreStillTerminating) {
  const auto decisions_with = [](const std::string& reason) {
    return place_checked(node("a") + with_status(pending("p", 5, 3), "nominatedNodeName: a") +
                         with_status(running("going", "a", 0, 3, "deletionTimestamp: 2025-01-01T00:00:00Z"),
                                     "conditions: [{type: DisruptionTarget, status: 'True', reason: " + reason + "}]"))
        .decisions;
  };
  EXPECT_THAT(decisions_with("PreemptionByScheduler"), ElementsAre(HasSubstr("Insufficient cpu")));
  EXPECT_THAT(decisions_with("EvictionByEvictionAPI"), ElementsAre("default/p a -default/going"));
}

TEST(PreemptionOfGangs, TakesSpareMembersOrAllOrNone) {
  const auto decisions_with = [](int minimum, int priority_of_z) {
    return place_checked(node("a") + node("b") + pod_group("g", minimum) + running("x", "a", 0, 2, in_group("g")) +
                         running("y", "a", 1, 2, in_group("g")) + running("z", "b", priority_of_z, 4, in_group("g")) +
                         pending("p", 5, 2))
        .decisions;
  };
  EXPECT_THAT(decisions_with(2, 1), ElementsAre("default/p a -default/x"));
  EXPECT_THAT(decisions_with(3, 1), ElementsAre("default/p a -default/x -default/y -default/z"));
  EXPECT_THAT(decisions_with(3, 5), ElementsAre(EndsWith("2 Insufficient cpu.")));
}

TEST(PreemptionOfGangs, TheSpareMemberNeedNotBeTheLeastImportant) {
  EXPECT_THAT(place_checked(node("a") + node("b") + pod_group("g", 2) + running("small", "a", 0, 1, in_group("g")) +
                            running("big", "a", 1, 3, in_group("g")) + running("safe", "b", 9, 4, in_group("g")) +
                            pending("p", 5, 3))
                  .decisions,
              ElementsAre("default/p a -default/big"));
}

TEST(PreemptionOfGangs, AGangThatFailsEvictsNobody) {
  const std::string cluster =
      node("a") + running("low", "a", 0, 4) + pod_group("g", 2) + pending("m0", 5, 2, "", in_group("g"));
  EXPECT_THAT(place_checked(cluster + pending("m1", 5, 2, "", in_group("g"))).decisions,
              ElementsAre("default/m0 a -default/low", "default/m1 a"));
  EXPECT_THAT(place_checked(cluster + pending("m1", 5, 3, "", in_group("g"))).decisions,
              testing::Each(EndsWith("1 Insufficient cpu.")));
}

TEST(PreemptionOfGangs, AGangOfTheSameRunIsWithdrawnWholeAndItsVictimsGoWithThePreemptor) {
  EXPECT_THAT(
      place_checked(node("a") + running("low", "a", 0, 3) + pod_group("g", 2) + pending("p", 9, 2, kNeedsPartner) +
                    pending("partner", 9, 1, "", "labels: {role: partner}") + pending("m0", 5, 1, "", in_group("g")) +
                    pending("m1", 5, 1, "", in_group("g")))
          .decisions,
      ElementsAre("default/p a -default/low", "default/partner a", HasSubstr("1 fitted"), HasSubstr("1 fitted")));
}

}  // namespace
}  // namespace stowage::test
