// Rules that the recordings do not pin down, each on a cluster small enough to work out by hand.
#include <gmock/gmock.h>

#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::string only_decision(const std::string& objects, const std::string& profile = "") {
  const Outcome outcome = place_checked(objects, profile.empty() ? "" : config(profile));
  EXPECT_EQ(outcome.decisions.size(), 1);
  return outcome.decisions.at(0);
}

std::string node_terms(const std::string& terms) {
  return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms +
         "]}}}";
}

std::string anti_affinity(const std::string& scope) {
  return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
         "kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}, " +
         scope + "}]}}";
}

const std::string kTwoNodes = node("a") + node("b");

TEST(NodeAffinity, ComparesIntegersOnly) {
  const std::string nodes = node("a", "cores: many") + node("b", "cores: '010'");
  EXPECT_EQ(
      only_decision(nodes + pod("p", node_terms("{matchExpressions: [{key: cores, operator: Gt, values: ['9']}]}"))),
      "default/p b");
  EXPECT_THAT(
      only_decision(nodes + pod("p", node_terms("{matchExpressions: [{key: cores, operator: Lt, values: [x]}]}, {}"))),
      EndsWith("2 node(s) didn't match Pod's node affinity/selector."));
}

TEST(NodeAffinity, NamesThatDisagreeConflictAndUnknownOnesDoNot) {
  const auto named = [](const std::string& name) {
    return "{key: metadata.name, operator: In, values: [" + name + "]}";
  };
  EXPECT_EQ(only_decision(kTwoNodes + pod("p", node_terms("{matchFields: [" + named("a") + ", " + named("b") + "]}"))),
            "default/p: 0/2 nodes are available: pod affinity terms conflict.");
  EXPECT_THAT(only_decision(kTwoNodes + pod("p", node_terms("{matchFields: [" + named("z") + "]}"))),
              EndsWith("2 node(s) didn't satisfy plugin(s) [NodeAffinity]."));
}

TEST(NodeAffinity, ABadPreferenceIsAnErrorOnlyWhileThereIsAChoice) {
  const std::string bad = pod("p", R"(affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
      {weight: 1, preference: {matchExpressions: [{key: k, operator: Gt, values: [x]}]}}]}})");
  EXPECT_THAT(only_decision(kTwoNodes + bad), HasSubstr("SchedulerError"));
  EXPECT_THAT(place_checked(kTwoNodes + bad + pod("filler", "", "", "cpu: 4")).decisions,
              ElementsAre("default/p b", "default/filler a"));
}

TEST(NodePorts, OnlyTheIpv4WildcardClashesWithOtherAddresses) {
  const auto listener = [](const std::string& name, const std::string& address) {
    return "--- {kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{ports: [{hostPort: 80, hostIP: '" +
           address + "'}]}]}}\n";
  };
  EXPECT_THAT(place_checked(node("a") + listener("p", "::") + listener("q", "10.0.0.1") + listener("r", "")).decisions,
              ElementsAre("default/p a", "default/q a", HasSubstr("didn't have free ports")));
}

TEST(TerminatingPods, RepelButAreNotSpreadFrom) {
  const std::string leaving =
      pod("old", "nodeName: a", "labels: {app: x}, deletionTimestamp: 2025-01-01T00:00:00Z", "cpu: 0, memory: 0");
  EXPECT_EQ(only_decision(kTwoNodes + leaving + pod("p", anti_affinity("namespaces: []"))), "default/p b");
  EXPECT_EQ(only_decision(kTwoNodes + leaving +
                          pod("p", R"(topologySpreadConstraints: [{maxSkew: 1, topologyKey:
      kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: x}}}])",
                              "labels: {app: x}")),
            "default/p a");
}

TEST(InterPodAffinity, ANegativeNamespaceSelectorIsWiderForThePendingPod) {
  const std::string cluster = node("a") + "--- {kind: Namespace, metadata: {name: red, labels: {team: red}}}\n";
  const std::string rule =
      anti_affinity("namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [red]}]}");
  const std::string in_red = "namespace: red, labels: {app: x}";
  EXPECT_THAT(only_decision(cluster + pod("x", "nodeName: a", in_red) + pod("p", rule)), HasSubstr("anti-affinity"));
  EXPECT_EQ(only_decision(cluster + pod("p", rule + ", nodeName: a") + pod("x", "", in_red)), "red/x a");
}

TEST(InterPodAffinity, AChainInReverseOrderTakesOnePassForEachLink) {
  std::string objects = node("a");
  for (int i = 0; i < 4; ++i) {
    const std::string rule =
        "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
        "kubernetes.io/hostname, labelSelector: {matchLabels: {n: '" +
        std::to_string(i + 1) + "'}}}]}}";
    objects += pod("p" + std::to_string(i), i < 3 ? rule : "", "labels: {n: '" + std::to_string(i) + "'}");
  }
  EXPECT_THAT(place_checked(objects).bind_order, ElementsAre(3, 2, 1, 0));
}

TEST(ImageLocality, TakesTheSizeFromTheNodeWithTheLowestName) {
  const auto holder = [](const std::string& name, const std::string& bytes) {
    return "--- {kind: Node, metadata: {name: " + name +
           "}, status: {capacity: {cpu: 4, memory: 8Gi, pods: 9}, "
           "images: [{names: ['app:latest'], sizeBytes: " +
           bytes + "}]}}\n";
  };
  EXPECT_EQ(only_decision(node("a") + holder("c", "1") + holder("b", "900000000") + pod("p")), "default/p b");
  EXPECT_EQ(only_decision(node("a") + holder("c", "900000000") + holder("b", "1") + pod("p")), "default/p a");
}

TEST(NodeResourcesFit, IsExactAtAnySize) {
  const std::string nodes = node("a", "", "memory: 9007199254740992") + node("b", "", "memory: 9007199254740993");
  EXPECT_EQ(only_decision(nodes + pod("p", "", "", "memory: 9007199254740993")), "default/p b");
  const Outcome outcome =
      place_checked(node("a", "", "memory: 2Ei") + node("b", "", "memory: 4Ei") + pod("p", "", "", "memory: 1Ei"));
  EXPECT_THAT(outcome.decisions, ElementsAre("default/p b"));
  EXPECT_THAT(outcome.subjects_of("overflow"), ElementsAre("a", "b"));
}

TEST(NodeResourcesFit, AnOverfullNodeStaysFullPastTheLargestSum) {
  std::string objects = node("a");
  for (const char* name : {"x", "y", "z"}) objects += pod(name, "nodeName: a", "", "memory: 7Ei");
  EXPECT_THAT(place_checked(objects + pod("p", "", "", "memory: 1") + pod("q")).decisions,
              ElementsAre(EndsWith("1 Insufficient memory."), "default/q a"));
}

TEST(NodeResourcesFit, IgnoresExtendedResourcesOnly) {
  EXPECT_THAT(only_decision(node("a") + pod("p", "", "", "cpu: 5, x.io/a: 1, y.io/b: 1, z.io/c: 1"),
                            "pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [cpu, x.io/a], "
                            "ignoredResourceGroups: [y.io]}}]"),
              EndsWith(": 1 Insufficient cpu, 1 Insufficient z.io/c."));
}

TEST(Profiles, AFilterWithoutItsPreFilterFailsTheAttemptsThatReachIt) {
  const std::string profile = "plugins: {preFilter: {disabled: [{name: PodTopologySpread}]}}";
  EXPECT_EQ(only_decision(kTwoNodes + pod("p"), profile),
            "default/p: SchedulerError: PodTopologySpread runs at filter but not at preFilter");
  EXPECT_THAT(only_decision(kTwoNodes + pod("p", "", "", "cpu: 5"), profile), EndsWith("2 Insufficient cpu."));
}

TEST(Profiles, AScoreWithoutItsPreScoreFailsOnlyWithAChoice) {
  const std::string profile = "plugins: {preScore: {disabled: [{name: TaintToleration}]}}";
  EXPECT_THAT(only_decision(kTwoNodes + pod("p"), profile), HasSubstr("SchedulerError"));
  EXPECT_EQ(only_decision(node("a") + pod("p"), profile), "default/p a");
}

TEST(ResourceClaims, AreNeverPlacedAsIfThePodHadNone) {
  EXPECT_THAT(only_decision(node("a") + pod("device", "resourceClaims: [{name: gpu}]")),
              HasSubstr("none of the supported fields are set"));
}

TEST(Classes, AreSplitOnlyByLabelsThatARuleReads) {
  std::string objects = kTwoNodes;
  for (const std::string name : {"x", "y", "z"}) objects += pod(name, "", "labels: {app: " + name + "}");
  EXPECT_EQ(place_checked(objects).classes, 1);
  EXPECT_EQ(place_checked(objects + pod("guard", anti_affinity("namespaces: []") + ", nodeName: a")).classes, 2);
}

}  // namespace
}  // namespace stowage::test
