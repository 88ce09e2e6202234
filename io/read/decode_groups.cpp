#include "io/read/decode_groups.h"

#include <algorithm>

#include "io/read/decode_policy.h"
#include "io/read/decode_rules.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

std::string annotated_topology(Field metadata) {
  return std::string(find_annotation(metadata, kGangTopologyAnnotation).value_or(""));
}

std::string_view group_named_in(Field metadata) {
  const auto volcano = find_annotation(metadata, kVolcanoGroupNameAnnotation);
  return metadata["labels"]["scheduling.x-k8s.io/pod-group"].text_or(
      find_annotation(metadata, kGroupNameAnnotation).value_or(volcano.value_or("")));
}

/// The `basic` policy asks for no minimum.
std::uint32_t decode_minimum(Field policy) {
  policy.allow_only({"basic", "gang"});
  return policy["gang"] ? policy["gang"]["minCount"].int32(1) : 1;
}

}  // namespace

std::shared_ptr<const GroupRef> decode_group_ref(Field metadata, Field spec) {
  GroupRef ref;
  if (const Field workload = spec["workloadRef"]) {
    ref = {std::string(decode_name(workload["podGroup"])), std::string(decode_name(workload["name"])),
           std::string(workload["podGroupReplicaKey"].text())};
  } else if (const Field group = spec["schedulingGroup"]) {
    ref.name = decode_name(group["podGroupName"]);
  } else {
    ref.name = group_named_in(metadata);
    if (ref.name.empty()) return nullptr;
    if (const auto fault = fault_in_name(ref.name)) metadata.fail("the name of its pod group, " + *fault);
  }
  ref.topology_key = annotated_topology(metadata);
  return std::make_shared<GroupRef>(std::move(ref));
}

bool has_idle_gang_marks(Field metadata, const GroupRef* group) {
  const std::string topology = annotated_topology(metadata);
  return group == nullptr ? !topology.empty() || !group_named_in(metadata).empty()
                          : !topology.empty() && topology != group->topology_key;
}

PodGroup decode_as(As<PodGroup>, Field object) {
  const Field spec = object["spec"];
  PodGroup group{decode_qualified_name(object["metadata"]),
                 spec["minMember"] ? spec["minMember"].int32(0) : decode_minimum(spec["schedulingPolicy"]),
                 annotated_topology(object["metadata"]), asks_for_booking(object["metadata"])};
  group.queue = spec["queue"].text();
  spec["schedulingConstraints"].allow_only(proto::kPodGroupConstraints.fields);
  const Field topology = spec["schedulingConstraints"]["topology"];
  if (topology.items().size() > 1) topology.fail("must have at most one item");
  for (const Field constraint : topology.items()) {
    const std::string_view key = constraint["key"].required_text();
    if (!group.topology_key.empty() && group.topology_key != key) {
      constraint["key"].fail("differs from the annotation " + std::string(kGangTopologyAnnotation));
    }
    group.topology_key = key;
  }
  return group;
}

GroupedWorkload decode_as(As<GroupedWorkload>, Field object) {
  GroupedWorkload workload{decode_qualified_name(object["metadata"]),
                           {},
                           annotated_topology(object["metadata"]),
                           asks_for_booking(object["metadata"])};
  for (const Field group : object["spec"]["podGroups"].items()) {
    if (!workload.minimums.emplace(decode_name(group["name"]), decode_minimum(group["policy"])).second) {
      group["name"].fail("repeats an earlier group's");
    }
  }
  return workload;
}

std::vector<std::string> find_unhonoured_fields(Field object) {
  std::vector<std::string> paths;
  const auto all_but = [&](Field parent, const auto&... settled) {
    for (const Field member : parent.members()) {
      if (member && (std::ranges::count(settled, member.key()) + ...) == 0) paths.push_back(object.path_to(member));
    }
  };
  // The references only say where a group came from, and controllers copy the templates into PodGroups.
  constexpr std::array<std::string_view, 4> kHarmless = {"podGroupTemplates", "podGroupTemplateRef", "workloadRef",
                                                         "controllerRef"};
  all_but(object["spec"], proto::kPodGroupSpec.fields, proto::kGroupedWorkloadSpec.fields, kHarmless);
  for (const Field group : object["spec"]["podGroups"].items()) all_but(group, proto::kGroupedWorkloadGroup.fields);
  return paths;
}

}  // namespace stowage::io
