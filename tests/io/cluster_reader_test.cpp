#include "io/read/cluster_reader.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/read/json_parser.h"
#include "io/read/json_splitter.h"
#include "io/read/json_syntax.h"
#include "io/read/yaml_parser.h"
#include "io/read/yaml_splitter.h"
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

TEST(JsonFault, InTheFirstTokenLiesWithinTheText) {
  EXPECT_EQ(io::find_json_fault("x")->offset, 0);
  EXPECT_EQ(io::find_json_fault("\n x")->offset, 2);
}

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
    d: replaced
    <<: [*first, *second]
    e: *name
)")
                .cluster.nodes[0]
                .labels,
            (Labels{{"a", "1"}, {"b", "1"}, {"c", "2"}, {"d", "2"}, {"e", "n"}}));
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
--- {apiVersion: example.com/v1, kind: Rollout, metadata: {name: r}, spec: {template: {spec: {containers: []}}}}
--- {apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {}}}
--- {apiVersion: quota.openshift.io/v1, kind: ClusterResourceQuota, metadata: {name: q}}
--- {apiVersion: scheduling.run.ai/v2alpha2, kind: PodGroup, metadata: {name: g}}
)");
  EXPECT_THAT(outcome.subjects_of("would create pods"), ElementsAre("Rollout r"));
  EXPECT_THAT(outcome.subjects_of("would create pods on a schedule"), ElementsAre("CronJob c"));
  EXPECT_THAT(outcome.subjects_of("kinds of quota"), ElementsAre("ClusterResourceQuota q"));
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
      {workload("Deployment", "w", "replicas: '010'"), "could be octal"},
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

TEST(Reader, ReadsTimesAlikeInUtcAndWithAnOffset) {
  const auto created = [](const std::string& time) {
    return parse(pod("p", "", "creationTimestamp: '" + time + "'")).cluster.pods[0].created;
  };
  for (const std::string time : {"1970-01-01T00:00:00", "1969-12-31T23:59:59", "2024-02-29T13:07:09",
                                 "2016-12-31T23:59:60", "9999-12-31T00:00:01"})
    EXPECT_EQ(created(time + "Z"), created(time + "+00:00")) << time;
  for (const std::string time : {"2025-02-29T00:00:00Z", "2025-13-01T00:00:00Z", "2025-01-01T24:00:00Z"})
    EXPECT_THAT(parse_error(pod("p", "", "creationTimestamp: '" + time + "'")), HasSubstr("is not a time"));
}

// Sources that are large enough to be cut into pieces for three threads.

using Objects = std::vector<std::string>;  // Each in JSON, on one line.

/// Their annotations have all that could mislead a search for the end of an object.
Objects many_objects(bool only_untyped_pods = false) {
  const std::string note = R"("annotations": {"a\/b": "\\\"}],{[\\", "pad": ")" + std::string(1500, '}') + "\"}";
  Objects objects;
  for (int i = 0; i < 1000; ++i) {
    const std::string name = fmt::format(R"("{}": "o{}-")", i % 7 == 0 ? "generateName" : "name", i);
    const std::string spec = fmt::format(R"({{"containers": [{{"image": "i{}"}}, {{}}]{}}})", i / 150,
                                         i % 90 == 0 ? R"(, "nodeselector": 1)" : "");
    const std::string metadata = fmt::format(R"("metadata": {{{}, "labels": {{"a": "\t{}"}}, {}}})", name, i, note);
    objects.push_back(
        fmt::format(R"({{{}{}, "spec": {}}})", only_untyped_pods ? "" : R"("kind": "Pod", )", metadata, spec));
    if (only_untyped_pods || i % 100 != 0) continue;
    objects.push_back(fmt::format(R"({{"kind": "Job", {}, "spec": {{"template": {{"spec": {}}}}}}})", metadata, spec));
    objects.push_back(fmt::format(R"({{"kind": "Node", "metadata": {{"name": "n{}"}}}})", i));
    objects.emplace_back(R"({"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1})");
  }
  return objects;
}

struct Layout {
  std::string head;
  std::string between;
  std::string tail;

  std::string of(const Objects& objects) const {
    return fmt::format("{}{}{}", head, fmt::join(objects, between), tail);
  }
};

const Layout kJsonList = {R"({"apiVersion": "v1", "items": [)", ",", R"(], "kind": "PodList"})"};
const Layout kYamlList = {"apiVersion: v1\nitems:\n- ", "\n- ", "\nkind: PodList\nmetadata: {continue: x}\n"};
const Layout kYamlDocuments = {"", "\n---\n", "\n"};
const std::vector<Layout> kLayouts = {
    kJsonList,        kYamlList,
    kYamlDocuments,   {"\xef\xbb\xbf[", " ,\n", "]\n"},
    {"", "\n", "\n"}, {"kind: List\r\nitems:\r\n\r\n  - ", "\r\n# a comment\r\n  -\r\n    ", "\r\n---\r\n" + kNode}};

std::string summary_of(const Pod& pod) {
  return fmt::format("{} {} {}", pod.name, pod.position, fmt::join(pod.spec->images, ","));
}

void note_warnings(const Warnings& warnings, std::vector<std::string>& lines) {
  for (const Warning& each : warnings.list())
    lines.push_back(fmt::format("{}: {}", each.message, fmt::join(each.subjects, ", ")));
}

/// A line for each pod, workload and warning, or the error. Neither cuts the text nor starts a thread.
std::vector<std::string> read_whole(const std::string& text) try {
  std::vector<std::string> lines;
  std::vector<std::string> workloads;
  Warnings warnings;
  io::ObjectReader reader("input", io::ObjectReader::Setting::kFile, warnings, [&](Change&& object, io::Field) {
    if (const auto* pod = std::get_if<Pod>(&object)) lines.push_back(summary_of(*pod) + *pod->labels.find("a"));
    if (const auto* workload = std::get_if<Workload>(&object)) workloads.push_back(summary_of(workload->pod));
  });
  io::Source source{"input", text};
  io::for_each_document(source, [&](io::Field object, io::ListType implied) { reader.read(object, implied); });
  lines.insert(lines.end(), workloads.begin(), workloads.end());
  note_warnings(warnings, lines);
  return lines;
} catch (const InputError& error) {
  return {error.what()};
}

std::vector<std::string> read_on(int threads, const std::string& text, io::ClusterReader::Hooks hooks = {}) try {
  Warnings warnings;
  io::ClusterReader reader(warnings, std::move(hooks), threads);
  reader.read({"input", text});
  const Cluster cluster = std::move(reader).finish();
  std::vector<std::string> lines;
  for (const Pod& pod : cluster.pods) lines.push_back(summary_of(pod) + *pod.labels.find("a"));
  for (const Workload& workload : cluster.workloads) lines.push_back(summary_of(workload.pod));
  note_warnings(warnings, lines);
  return lines;
} catch (const InputError& error) {
  return {error.what()};
}

/// Expects the same of any number of threads.
std::vector<std::string> read_checked(const std::string& text) {
  std::vector<std::string> whole = read_whole(text);
  for (const int threads : {1, 3}) EXPECT_EQ(read_on(threads, text), whole) << threads << " " << text.substr(0, 40);
  return whole;
}

TEST(LargeSource, IsCutIntoSmallPiecesThatParse) {
  for (const Layout& layout : kLayouts) {
    const io::Source source{"input", layout.of(many_objects())};
    const std::string_view text = io::without_byte_order_mark(source.text);
    const io::Pieces pieces = io::is_json(source) ? io::split_json(text) : io::split_yaml(text);
    const auto parser = io::is_json(source) ? io::make_json_piece_parser() : io::make_yaml_piece_parser();
    EXPECT_GT(pieces.in_order.size(), 20) << layout.head;
    for (const io::Piece& piece : pieces.in_order) {
      EXPECT_LT(piece.text.size(), 2 * io::kPieceBytes);
      EXPECT_NO_THROW(parser->parse(piece, 0));
    }
  }
}

TEST(LargeSource, GivesTheSameObjectsAndWarningsOnAnyThreads) {
  Objects objects = many_objects();
  objects[800] = R"({"kind": "ClusterResourceQuota"})";
  for (const Layout& layout : kLayouts)
    EXPECT_THAT(read_checked(layout.of(objects)), testing::Contains(HasSubstr("ResourceQuota number 801")));
}

TEST(LargeSource, GivesEachListsItemsTheKindThatFollowsThem) {
  for (const Layout& layout : {kJsonList, kYamlList}) {
    const std::string pods = layout.of(many_objects(true));
    const std::string others = absl::StrReplaceAll(pods, {{"PodList", "SecretList"}});
    const std::string separator = layout.head == kYamlList.head ? "---\n" : "";
    EXPECT_THAT(read_checked(others + separator + pods), testing::Contains("o999- 999 i6:latest,:latest\t999"));
  }
}

TEST(LargeSource, SharesASpecAmongReplicasInDifferentPieces) {
  const Cluster cluster = parse(kJsonList.of(many_objects())).cluster;
  ASSERT_EQ(cluster.pods.size(), 1000);
  for (std::size_t i = 1; i < cluster.pods.size(); ++i)
    EXPECT_EQ(cluster.pods[i].spec == cluster.pods[i - 1].spec, i % 150 != 0) << i;
}

TEST(LargeSource, IsReadWholeWhereACutWouldChangeIt) {
  Objects aliased = many_objects();
  aliased.front() = "&first {kind: Node, metadata: {name: first}}";
  aliased.push_back("{<<: *first, metadata: {name: last}}");
  EXPECT_GT(read_checked(kYamlList.of(aliased)).size(), 1000);
  const Layout quoted = {"kind: List\nnote: '\nitems:\n- ", "\n- ", "\nend'\nitems: []\n"};
  EXPECT_THAT(read_checked(quoted.of(many_objects())), testing::IsEmpty());
}

TEST(LargeSource, ReportsTheSameFirstErrorOnAnyThreads) {
  for (const Layout& layout : {kJsonList, kYamlList, kYamlDocuments}) {
    Objects objects = many_objects();
    objects[600] = objects[900] = R"({"kind": "Pod", "metadata": {}})";
    EXPECT_THAT(read_checked(layout.of(objects)), ElementsAre(HasSubstr("Pod number 601: metadata.name")));
    objects[1000] = R"({"kind": "Pod" "metadata": {}})";
    EXPECT_EQ(read_checked(layout.of(objects)).size(), 1);
    EXPECT_THAT(read_checked(layout.of(many_objects()).substr(0, 1'600'000)), ElementsAre(HasSubstr("invalid")));
  }
}

TEST(LargeSource, ReportsAConflictAtItsLine) {
  Objects objects = many_objects();
  objects[700] = R"({"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 2})";
  objects[900] = R"({"kind": "Pod"})";
  for (const int threads : {1, 3}) {
    EXPECT_THAT(read_on(threads, kYamlList.of(objects)),
                ElementsAre("input:703: PriorityClass high: metadata.name: an earlier PriorityClass high differs"));
  }
}

TEST(LargeSource, ShowsAnObserverEachObjectInOrderWithItsField) {
  for (const Layout& layout : {kJsonList, kYamlList}) {
    const std::string text = layout.of(many_objects());
    int pods = 0;
    const auto observe = [&](const Change& object, io::Field field) {
      if (!std::holds_alternative<Pod>(object)) return;
      EXPECT_EQ(field["metadata"]["labels"]["a"].text(), fmt::format("\t{}", pods++));
    };
    EXPECT_EQ(read_on(3, text, {observe}), read_whole(text));
    EXPECT_EQ(pods, 1000);
  }
}

}  // namespace
}  // namespace stowage::test
