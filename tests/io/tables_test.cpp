// Holds the tables of kinds and refusals to the schemas, and deploy/ to the tables.
#include <map>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/read/object_reader.h"
#include "io/read/operators/workload_kind.h"
#include "model/refusal.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::test {
namespace {

using Lines = std::set<std::string>;

template <class Visit>
void for_each_deployed(const std::string& file, Visit visit) {
  io::Source source = io::load("deploy/" + file);
  io::for_each_document(source, [&](io::Field object, io::ListType) { visit(object); });
}

const google::protobuf::Descriptor* message_of(const ObjectKind& kind) {
  const auto* field = v1::Change::descriptor()->FindFieldByName(std::string(kind.stream_field));
  return field != nullptr ? field->message_type() : nullptr;
}

/// As "VERB RESOURCE.GROUP".
Lines rights_of(std::string_view role) {
  Lines rights;
  for_each_deployed("rbac.yaml", [&](io::Field object) {
    if (object["metadata"]["name"].text() != role) return;
    for (const io::Field rule : object["rules"].items()) {
      for (const io::Field group : rule["apiGroups"].items()) {
        for (const io::Field resource : rule["resources"].items()) {
          for (const io::Field verb : rule["verbs"].items())
            rights.insert(fmt::format("{} {}.{}", verb.text(), resource.text(), group.text_or("v1")));
        }
      }
    }
  });
  return rights;
}

TEST(Kinds, RolesGrantExactlyWhatIsListedAndWatched) {
  Lines reader;
  Lines snapshot;
  for (const ObjectKind& kind : kObjectKinds) {
    if (kind.has(ObjectKind::kNeverServed)) continue;
    const bool is_watched = kind.has(ObjectKind::kWatched);
    (is_watched ? reader : snapshot).insert(fmt::format("list {}.{}", kind.plural, kind.group()));
    if (is_watched) reader.insert(fmt::format("watch {}.{}", kind.plural, kind.group()));
  }
  for (const io::WorkloadKind& kind : io::built_in_workload_kinds())
    snapshot.insert(fmt::format("list {}.{}", kind.plural, kind.group));
  EXPECT_THAT(rights_of("stowage-reader"), testing::ContainerEq(reader));
  EXPECT_THAT(rights_of("stowage-snapshot"), testing::ContainerEq(snapshot));
}

TEST(Kinds, OwnKindsAreDefinedWithTheFieldsOfTheirMessages) {
  std::map<std::string, Lines> expected;
  for (const ObjectKind& kind : kObjectKinds) {
    if (kind.group() != "stowage.io" || kind.has(ObjectKind::kNeverServed)) continue;
    Lines& fields = expected[fmt::format("{} {} {} {}", kind.versions.front(), kind.name, kind.plural,
                                         kind.has(ObjectKind::kNamespaced) ? "Namespaced" : "Cluster")];
    const auto& spec = *message_of(kind)->FindFieldByName("spec")->message_type();
    for (int i = 0; i < spec.field_count(); ++i) fields.insert(spec.field(i)->json_name());
  }
  std::map<std::string, Lines> defined;
  for_each_deployed("crds.yaml", [&](io::Field object) {
    const io::Field spec = object["spec"];
    for (const io::Field version : spec["versions"].items()) {
      Lines& fields =
          defined[fmt::format("{}/{} {} {} {}", spec["group"].text(), version["name"].text(),
                              spec["names"]["kind"].text(), spec["names"]["plural"].text(), spec["scope"].text())];
      for (const io::Field field : version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"].members())
        fields.emplace(field.key());
    }
  });
  EXPECT_EQ(defined, expected);
}

TEST(Kinds, AreTheObjectsOfTheStream) {
  Lines expected = {"configuration", "kubernetes_json", "profile", "remove", "reset"};
  for (const ObjectKind& kind : kObjectKinds) {
    expected.emplace(kind.stream_field);
    EXPECT_EQ(kind_of(kind.type).stream_field, kind.stream_field) << kind.name;
  }
  Lines fields;
  const auto& change = *v1::Change::descriptor();
  for (int i = 0; i < change.field_count(); ++i) fields.insert(change.field(i)->name());
  EXPECT_THAT(fields, testing::ContainerEq(expected));
}

TEST(Kinds, EachVersionIsReadIntoItsTypeAndRemovedByItsName) {
  const std::map<std::string_view, std::string_view> required = {
      {"Pod", "status: {phase: Failed}"},
      {"Job", "spec: {suspend: true}"},
      {"StorageClass", "provisioner: p"},
      {"Topology", "spec: {levels: [{nodeLabel: rack}]}"},
      {"ResourceSlice", "spec: {driver: d, pool: {name: p}, allNodes: true}"},
      {"DeviceTaintRule", "spec: {taint: {key: k, effect: NoSchedule}}"},
      {"CSIStorageCapacity", "storageClassName: c"},
      {"VolumeAttachment", "spec: {attacher: a, nodeName: n}"}};
  for (const ObjectKind& kind : kObjectKinds) {
    const std::string_view rest = required.contains(kind.name)                 ? required.at(kind.name)
                                  : kind.type.kind == Removal::Kind::kWorkload ? "spec: {replicas: 0}"
                                                                               : "";
    const std::string key = kind.has(ObjectKind::kNamespaced) ? "default/x" : "x";
    for (const std::string_view version : kind.api_versions()) {
      SCOPED_TRACE(fmt::format("{} {}", version, kind.name));
      io::Source source{"input", fmt::format("--- {{apiVersion: {}, kind: {}, metadata: {{name: x}}, {}}}", version,
                                             kind.name, rest)};
      Warnings warnings;
      std::vector<Change> read;
      io::ObjectReader reader(source.name, io::ObjectReader::Setting::kFile, warnings,
                              [&](Change&& object, io::Field) { read.push_back(std::move(object)); });
      io::for_each_document(source, std::bind_front(&io::ObjectReader::read, &reader));
      ASSERT_EQ(read.size(), 1);
      EXPECT_EQ(kind_of(read.front())->type, kind.type);
      const Record* record = std::get_if<Record>(&read.front());
      EXPECT_EQ(Removal::of(kind.name, key).key(), record != nullptr ? key_of(*record) : key);
    }
  }
}

TEST(Refusals, HaveTheCodesOfTheStream) {
  using enum Refusal;
  using v1::Cause;
  const std::map<Refusal, int> expected = {
      {kNotNamed, Cause::NOT_NAMED},
      {kUnschedulable, Cause::UNSCHEDULABLE},
      {kTaint, Cause::TAINT},
      {kAddedAffinity, Cause::ADDED_AFFINITY},
      {kNodeAffinity, Cause::NODE_AFFINITY},
      {kPorts, Cause::PORTS},
      {kSpreadKeyMissing, Cause::SPREAD_KEY_MISSING},
      {kSpreadSkew, Cause::SPREAD_SKEW},
      {kPodAffinity, Cause::POD_AFFINITY},
      {kPodAntiAffinity, Cause::POD_ANTI_AFFINITY},
      {kExistingAntiAffinity, Cause::EXISTING_ANTI_AFFINITY},
      {kShortage, Cause::INSUFFICIENT},
      {kDiskConflict, Cause::DISK_CONFLICT},
      {kClaimInUse, Cause::CLAIM_IN_USE},
      {kVolumeLimit, Cause::VOLUME_LIMIT},
      {kVolumeAffinity, Cause::VOLUME_AFFINITY},
      {kVolumeMissing, Cause::VOLUME_MISSING},
      {kNoVolumeToBind, Cause::NO_VOLUME_TO_BIND},
      {kStorageCapacity, Cause::STORAGE_CAPACITY},
      {kVolumeZone, Cause::VOLUME_ZONE},
      {kOutsideGangDomain, Cause::OUTSIDE_GANG_DOMAIN},
      {kOutsideQueue, Cause::OUTSIDE_QUEUE},
      {kQueueFull, Cause::QUEUE_FULL},
      {kQueueClosed, Cause::QUEUE_CLOSED},
      {kLimit, Cause::LIMIT},
      {kBooked, Cause::BOOKED},
      {kCannotAllocate, Cause::CANNOT_ALLOCATE},
      {kClaimUnavailable, Cause::CLAIM_UNAVAILABLE},
      {kGpusInUse, Cause::GPUS_IN_USE},
      {kNoSuchGpus, Cause::NO_SUCH_GPUS},
  };
  std::map<Refusal, int> codes;
  for (const RefusalTraits& each : kRefusals) codes[each.refusal] = each.wire_code;
  EXPECT_THAT(codes, testing::ContainerEq(expected));
  EXPECT_EQ(codes.size() + 1, Cause::Code_descriptor()->value_count());
}

TEST(Refusals, ExplanationsHaveTheCodesOfTheStream) {
  using enum Explanation::Kind;
  using v1::Reason;
  const std::map<Explanation::Kind, int> expected = {
      {kNoFeasibleNode, Reason::NO_FEASIBLE_NODE}, {kRejected, Reason::REJECTED},    {kGated, Reason::GATED},
      {kSchedulerError, Reason::SCHEDULER_ERROR},  {kNotQueued, Reason::NOT_QUEUED}, {kGang, Reason::GANG},
      {kUnsupported, Reason::UNSUPPORTED},         {kPolicy, Reason::POLICY}};
  for (const auto& [kind, code] : expected) EXPECT_EQ(wire_code_of(kind), code);
  EXPECT_EQ(expected.size(), Reason::Code_MAX);
}

TEST(Refusals, AreWordedForEachReader) {
  const Objection full{Refusal::kQueueFull, "{q}"};
  EXPECT_EQ(describe(full), "node(s) had no free slot in queue {q}");
  EXPECT_EQ(describe_for_one_node(full), "has no free slot in queue {q}");
  EXPECT_EQ(describe_what_runs_out(full), "slots under {q}");
  EXPECT_EQ(describe_what_runs_out({Refusal::kBooked, "default/p"}), "nodes that its rules allow");
  EXPECT_EQ(describe_what_runs_out(shortage_of("cpu")), "cpu");
  EXPECT_EQ(describe_what_runs_out(shortage_of("pods")), "the nodes' limit on pods");
}

}  // namespace
}  // namespace stowage::test
