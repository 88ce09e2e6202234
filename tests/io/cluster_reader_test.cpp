#include <gmock/gmock.h>

#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kNodeBody = R"("metadata": {"name": "n"}, "status": {"capacity": {"cpu": 1.5, "pods": 9}})";
const std::string kPodBody =
    R"("metadata": {"name": "p"}, "spec": {"containers": [{"resources": {"limits": {"cpu": 15e-1}}}]})";
const std::string kNode = R"({"kind": "Node", )" + kNodeBody + "}";
const std::string kPod = R"({"kind": "Pod", )" + kPodBody + "}";

TEST(Reader, TakesEveryWayOfListingObjects) {
  const std::string items = "[" + kNode + ", " + kPod + "]";
  const std::string yaml = "# comment\n---\n# only a comment\n--- " + kNode + "\n...\n---\n{}\n--- " + kPod + "\n---\n";
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  for (const char c : yaml) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  for (const std::string& text :
       {R"({"kind": "List", "items": )" + items + "}",
        R"({"apiVersion": "v1", "items": )" + items + R"(, "kind": "List", "metadata": {}})",
        R"({"items": [{)" + kNodeBody + R"(}], "kind": "NodeList"}{"kind": "PodList", "items": [{)" + kPodBody + "}]}",
        "items:\n- {" + kNodeBody + "}\nkind: NodeList\n---\nkind: PodList\nitems: [{" + kPodBody + "}]",
        R"({"kind": "List", "items": [{"kind": "List", "items": )" + items +
            R"(}, {"kind": "PodList", "items": null}]})",
        kNode + "\n" + kPod + "\n", kNode + "\n---\n" + kPod, "\xef\xbb\xbf" + items, items, yaml, crlf, utf16}) {
    EXPECT_THAT(place_checked(text).decisions, ElementsAre("default/p n")) << text;
  }
}

TEST(Reader, KeepsScalarsAsTheyWereWritten) {
  const Cluster cluster =
      parse(
          node("n", "version: 1.10, flag: yes, empty: , quoted: 'null'") +
          R"(--- {"kind": "Node", "metadata": {"name": "m"}, "status": {"capacity": {"cpu": 1.0000000000000000001}}})")
          .cluster;
  EXPECT_EQ(cluster.nodes[0].labels,
            (Labels{{kHostnameLabel, "n"}, {"version", "1.10"}, {"flag", "yes"}, {"empty", ""}, {"quoted", "null"}}));
  EXPECT_EQ(cluster.nodes[1].allocatable.cpu, 1001);
  EXPECT_EQ(parse(R"({"kind": "Node", "metadata": {"name": "\u006e", "labels": {"a\/b": "\"é\""}}})").cluster.nodes[0],
            (Node{.name = "n", .labels = {{"a/b", "\"é\""}}}));
}

TEST(Reader, ResolvesAnchorsAndMerges) {
  EXPECT_EQ(parse(R"(
first: &first {a: '1', b: '1'}
second: &second {<<: *first, b: '2', c: '2', d: '2'}
kind: Node
metadata:
  name: &name n
  labels:
    d: *name
    <<: [*first, *second]
)")
                .cluster.nodes[0]
                .labels,
            (Labels{{"a", "1"}, {"b", "1"}, {"c", "2"}, {"d", "n"}}));
}

TEST(Reader, UsesCapacityOnlyInPlaceOfAllOfAllocatable) {
  EXPECT_EQ(parse("{kind: Node, metadata: {name: n}, status: {capacity: {cpu: 2, pods: 5}, allocatable: {cpu: 1}}}")
                .cluster.nodes[0]
                .allocatable,
            (Resources{.cpu = 1000}));
}

TEST(Reader, SkipsUnrelatedKindsAndThoseOfOtherGroups) {
  const Scenario scenario = parse(R"(
--- {apiVersion: v1, kind: ConfigMap, data: null, spec: [1, =]}
--- {apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: disk}}
--- {apiVersion: example.com/v1, kind: AllowList, spec: {template: text}}
)");
  EXPECT_TRUE(scenario.cluster.nodes.empty());
  EXPECT_TRUE(scenario.warnings.list().empty());
}

TEST(Reader, WarnsOfSkippedKindsThatWouldChangeAPlan) {
  const Outcome outcome = place_checked(R"(
--- {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {template: {spec: {containers: []}}}}
--- {apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {}}}
--- {apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: shop}, spec: {limits: [{type: Pod}]}}
--- {apiVersion: scheduling.run.ai/v2alpha2, kind: PodGroup, metadata: {name: g}}
)");
  EXPECT_THAT(outcome.subjects_of("would create pods"), ElementsAre("Rollout r", "CronJob c"));
  EXPECT_THAT(outcome.subjects_of("of type Container"), ElementsAre("LimitRange shop/l"));
  EXPECT_THAT(outcome.subjects_of("pod group"), ElementsAre("PodGroup g"));
}

TEST(Reader, WarnsOfMisspeltAndMisplacedFields) {
  const Outcome outcome = place_checked(node("n", "", "CPU: 1") +
                                        pod("p", "nodeselector: {a: b}, nodeAffinity: {}", "", "gpu: 1, x.io/gpu: 1") +
                                        workload("Deployment", "w", "replica: 2, tolerations: []"));
  EXPECT_THAT(outcome.subjects_of("fields are ignored"),
              ElementsAre("Node n status.allocatable.CPU (cpu?)", "Pod p spec.containers[0].resources.requests.gpu",
                          "Pod p spec.nodeselector (nodeSelector?)", "Pod p spec.nodeAffinity (affinity.nodeAffinity?)",
                          "Deployment w spec.replica (replicas?)",
                          "Deployment w spec.tolerations (template.spec.tolerations?)"));
}

TEST(Reader, WarnsOfInputThatLooksIncomplete) {
  EXPECT_TRUE(place_checked("# nothing\n").warned_of("hold no objects"));
  EXPECT_FALSE(place_checked(R"({"kind": "List", "items": []})").warned_of("hold no objects"));
  EXPECT_TRUE(
      place_checked(R"({"kind": "PodList", "items": [], "metadata": {"continue": "x"}})").warned_of("one page"));
  EXPECT_THAT(place_checked(pod("p", "", owned_by("ReplicaSet", "gone"))).subjects_of("owners are not in the input"),
              ElementsAre("default/p"));
}

TEST(Reader, CountsARepeatedObjectOnceAndRefusesADifferentOne) {
  const Outcome outcome = place_checked(node("n") + pod("p") + node("n") + pod("p"));
  EXPECT_THAT(outcome.decisions, ElementsAre("default/p n"));
  EXPECT_THAT(outcome.subjects_of("twice"), ElementsAre("Node n", "Pod default/p"));
  EXPECT_EQ(parse_error(node("n") + node("n", "a: b")),
            "input: Node n: metadata.name: a different Node of this name is in input");
}

TEST(ReaderErrors, NameTheFileTheObjectAndTheField) {
  EXPECT_EQ(parse_error(node("n") + pod("web", "", "namespace: shop", "memory: 1GB")),
            "input:2: Pod shop/web: spec.containers[0].resources.requests.memory: \"1GB\" is not a quantity, such "
            "as 500m, 2, 1.5Gi or 1G");
  EXPECT_EQ(parse_error(R"({"kind": "List", "items": [)" + kNode + R"(, {"kind": "Pod", "metadata": {}}]})"),
            "input: Pod number 2: metadata.name: is required");
}

TEST(ReaderErrors, CoverWhatTheApiServerWouldRefuse) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {pod("p", "", "", "cpu: -1"), "requests.cpu: \"-1\" is negative"},
      {pod("p", "tolerations: [{operator: Maybe}]"), "spec.tolerations[0].operator: expected one of Equal, Exists"},
      {pod("p", "tolerations: {key: a}"), "spec.tolerations: expected a list, found a mapping"},
      {pod("p", "nodeSelector: linux"), "spec.nodeSelector: expected a mapping, found \"linux\""},
      {pod("p", "priority: high"), "spec.priority: expected a whole number"},
      {pod("p", "hostNetwork: perhaps"), "spec.hostNetwork: expected true or false"},
      {pod("p", "topologySpreadConstraints: [{maxSkew: 0, topologyKey: a}]"), "topologySpreadConstraints[0].maxSkew"},
      {pod("p", "topologySpreadConstraints: [{maxSkew: 1}]"), "topologySpreadConstraints[0].topologyKey: is required"},
      {pod("p", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, labelSelector: {app: x}}]"),
       "labelSelector.app: is not a field here"},
      {pod("p", "", "creationTimestamp: yesterday"), "metadata.creationTimestamp"},
      {pod("\"a\\e[31m\""), "metadata.name: \"a\\x1b[31m\" has a slash or a control character"},
      {node("n", "", "cpu: 1", "taints: [{key: a}]"), "Node n: spec.taints[0].effect: is required"},
      {workload("Deployment", "w", "replicas: -1"), "Deployment w: spec.replicas"},
      {"{kind: Deployment, metadata: {name: w}, spec: {}}", "spec.template: is required"},
      {"{kind: Pod, metadata: {name: p}, spec: {}}", "spec.containers: must have at least one container"},
      {workload("Deployment", "w", "replicas: 010"), "could be octal"},
      {"{kind: statefulset, metadata: {name: w}}", "should be StatefulSet"},
      {"{kind: Status, status: Failure, message: forbidden}", "an API server's refusal: \"forbidden\""},
      {"{metadata: {name: w}}", "object w: kind: is required"}};
  for (const auto& [text, expected] : cases) EXPECT_THAT(parse_error(text), HasSubstr(expected));
}

TEST(ReaderErrors, NameTheCauseOfAnUnreadableFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {kNode.substr(0, 40), "cut short"},
      {kNode + kPod.substr(0, 30), "cut short"},
      {"{\"kind\": \"Node\",\n\"metadata\": {\"name\": \"a\" \"b\"}}", "line 2: invalid JSON"},
      {R"({"kind": "Node", "metadata": {"name": nope}})", "invalid JSON"},
      {R"({"metadata" {}, "kind": "List"})", "invalid JSON"},
      {R"({"kind": "List", "metadata" {}, "items": []})", "invalid JSON"},
      {R"({"kind": "List", "apiVersion": "v1", "metadata" {}, "items": []})", "invalid JSON"},
      {"kind: Node\n\tmetadata: {}", "input:2: invalid YAML"},
      {"kind: Node\nmetadata: {name: a}\nkind: Node\nmetadata: {name: b}", "is a --- missing?"},
      {"kind: Node\nmetadata:\n  name: {{ .Values.name }}", "Helm template"},
      {"NAME   STATUS\nn1     Ready", "needs -o yaml or -o json"},
      {"kind: *nowhere", "has no anchor"},
      {"a: " + std::string(9000, '['), "nested more than 512 deep"},
      {"{\"a\": " + std::string(9000, '[') + std::string(9000, ']') + "}", "nested more than 512 deep"}};
  for (const auto& [text, expected] : cases) EXPECT_THAT(parse_error(text), HasSubstr(expected));
}

TEST(ReaderErrors, StopAliasesThatMultiply) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) {
    const std::string alias = "*a" + std::to_string(i - 1);
    text.append("a" + std::to_string(i))
        .append(": &a" + std::to_string(i))
        .append(" [" + alias)
        .append(", " + alias)
        .append("]\n");
  }
  EXPECT_THAT(parse_error(text), HasSubstr("aliases expand to more than"));
}

}  // namespace
}  // namespace stowage::test
