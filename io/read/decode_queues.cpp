#include "io/read/decode_queues.h"

#include <algorithm>
#include <array>
#include <set>

#include "io/read/decode_policy.h"
#include "io/read/decode_rules.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

using Victims = ClusterQueue::Victims;

/// Of a field that has been renamed from one version to the next.
std::string decode_reference(Field newer, Field older) {
  const Field given = newer.text().empty() ? older : newer;
  return std::string(given.text().empty() ? "" : decode_name(given));
}

std::optional<std::int64_t> decode_quota_amount(Field field, std::string_view resource) {
  if (field.text().empty()) return std::nullopt;
  const Thousandths quantity = decode_quantity(field);
  return resource == kCpu ? to_thousandths(quantity) : round_up_to_units(quantity);
}

ResourceGroup::Quota decode_flavor_quota(Field field, bool has_parent) {
  const std::string_view resource = field["name"].required_text();
  field["nominalQuota"].required_text();
  for (const Field limit : {field["borrowingLimit"], field["lendingLimit"]}) {
    if (limit && !has_parent) limit.fail("needs a cohort to borrow from or lend to");
  }
  return {std::string(resource), *decode_quota_amount(field["nominalQuota"], resource),
          decode_quota_amount(field["borrowingLimit"], resource), decode_quota_amount(field["lendingLimit"], resource)};
}

ResourceGroup::Flavor decode_group_flavor(Field field, const std::vector<std::string>& covered, bool has_parent) {
  ResourceGroup::Flavor flavor{std::string(decode_name(field["name"]))};
  for (const Field each : field["resources"].items()) flavor.quotas.push_back(decode_flavor_quota(each, has_parent));
  const auto has_quota = [&](const std::string& resource) {
    return std::ranges::count(flavor.quotas, resource, &ResourceGroup::Quota::resource) == 1;
  };
  if (flavor.quotas.size() != covered.size() || !std::ranges::all_of(covered, has_quota))
    field["resources"].fail("must list each of the coveredResources once, and no other");
  return flavor;
}

/// With the limits of Kueue's own validation.
std::vector<ResourceGroup> decode_resource_groups(Field field, bool has_parent) {
  constexpr std::size_t kMostGroups = 16;
  constexpr std::size_t kMostInAGroup = 64;
  if (field.items().size() > kMostGroups) field.fail("must have at most 16 items");
  std::vector<ResourceGroup> groups;
  std::set<std::string_view> resources;
  std::set<std::string_view> flavors;
  for (const Field each : field.items()) {
    for (const Field list : {each["coveredResources"], each["flavors"]}) {
      if (list.items().empty() || list.items().size() > kMostInAGroup) list.fail("must have from 1 to 64 items");
    }
    for (const Field resource : each["coveredResources"].items()) {
      if (!resources.insert(resource.required_text()).second) resource.fail("is covered twice");
    }
    const std::vector<std::string> covered = each["coveredResources"].texts();
    ResourceGroup& group = groups.emplace_back();
    for (const Field flavor : each["flavors"].items()) {
      group.flavors.push_back(decode_group_flavor(flavor, covered, has_parent));
      if (!flavors.insert(flavor["name"].text()).second) flavor["name"].fail("is listed twice");
    }
  }
  return groups;
}

StopPolicy decode_stop_policy(Field object) {
  const auto policy =
      static_cast<StopPolicy>(object["spec"]["stopPolicy"].choice_or_first({"None", "Hold", "HoldAndDrain"}));
  return policy == StopPolicy::kNone && object["metadata"]["deletionTimestamp"] ? StopPolicy::kHold : policy;
}

void decode_queue_preemption(Field field, ClusterQueue& queue) {
  constexpr std::array kInCohort = {Victims::kNever, Victims::kLowerPriority, Victims::kAny};
  queue.in_cohort = kInCohort.at(field["reclaimWithinCohort"].choice_or_first({"Never", "LowerPriority", "Any"}));
  queue.in_queue = static_cast<Victims>(
      field["withinClusterQueue"].choice_or_first({"Never", "LowerPriority", "LowerOrNewerEqualPriority"}));
  const Field borrowing = field["borrowWithinCohort"];
  if (borrowing["policy"].choice_or_first({"Never", "LowerPriority"}) == 0) return;
  if (queue.in_cohort == Victims::kNever) borrowing["policy"].fail("needs a reclaimWithinCohort other than Never");
  const Field threshold = borrowing["maxPriorityThreshold"];
  queue.borrowing_threshold = threshold ? threshold.int32(INT32_MIN) : INT32_MAX;
}

void decode_fungibility(Field field, ClusterQueue& queue) {
  queue.stops_at_borrowing = field["whenCanBorrow"].choice_or_first({"MayStopSearch", "Borrow", "TryNextFlavor"}) < 2;
  queue.stops_at_preemption =
      field["whenCanPreempt"].choice_or_first({"TryNextFlavor", "MayStopSearch", "Preempt"}) > 0;
  queue.prefers_preemption =
      field["preference"].choice_or_first({"BorrowingOverPreemption", "PreemptionOverBorrowing"}) == 1;
}

constexpr std::array kQueueMessages = {&proto::kClusterQueueSpec,
                                       &proto::kClusterQueuePreemption,
                                       &proto::kClusterQueueBorrowWithinCohort,
                                       &proto::kClusterQueueFlavorFungibility,
                                       &proto::kResourceGroup,
                                       &proto::kResourceGroupFlavor,
                                       &proto::kResourceGroupQuota,
                                       &proto::kVolcanoQueueGuarantee};

/// Whether it says no more than its absence would. API servers fill these in.
bool is_idle_queue_field(Field member) {
  if (member.kind() == Element::Kind::kMapping) return member.members().empty();
  if (member.kind() == Element::Kind::kSequence) return member.items().empty();
  const std::pair given(member.key(), member.text());
  const auto is = [&](std::string_view key, std::string_view value) { return given == std::pair(key, value); };
  return !member || is("dequeueStrategy", "traverse") || is("priority", "0") || is("type", "kube");
}

/// The object has been decoded, so the fields that are read have their types.
void find_unread_fields(Field field, const proto::Message& message, std::vector<Field>& unread) {
  if (field.kind() == Element::Kind::kSequence) {
    for (const Field item : field.items()) find_unread_fields(item, message, unread);
    return;
  }
  for (const Field member : field.members()) {
    const auto known = std::ranges::find(message.fields, member.key());
    if (known == message.fields.end()) {
      if (!is_idle_queue_field(member)) unread.push_back(member);
      continue;
    }
    for (const proto::Message* inner : kQueueMessages) {
      if (inner->name == message.types[known - message.fields.begin()]) find_unread_fields(member, *inner, unread);
    }
  }
}

const proto::Message* spec_of_queue_kind(const ObjectKind& kind) {
  if (kind.type.kind != Removal::Kind::kRecord) return nullptr;
  if (kind.is<ClusterQueue>()) return &proto::kClusterQueueSpec;
  if (kind.is<LocalQueue>()) return &proto::kLocalQueueSpec;
  if (kind.is<QueueCohort>()) return &proto::kCohortSpec;
  if (kind.is<ResourceFlavor>()) return &proto::kResourceFlavorSpec;
  return kind.is<VolcanoQueue>() ? &proto::kVolcanoQueueSpec : nullptr;
}

}  // namespace

ClusterQueue decode_as(As<ClusterQueue>, Field object) {
  const Field spec = object["spec"];
  ClusterQueue queue{.key = decode_own_name(object),
                     .cohort = decode_reference(spec["cohortName"], spec["cohort"]),
                     .namespaces = decode_label_selector(spec["namespaceSelector"]),
                     .is_strict = spec["queueingStrategy"].choice_or_first({"BestEffortFIFO", "StrictFIFO"}) == 1,
                     .stop_policy = decode_stop_policy(object)};
  queue.groups = decode_resource_groups(spec["resourceGroups"], !queue.cohort.empty());
  decode_queue_preemption(spec["preemption"], queue);
  decode_fungibility(spec["flavorFungibility"], queue);
  return queue;
}

LocalQueue decode_as(As<LocalQueue>, Field object) {
  return {decode_qualified_name(object["metadata"]), std::string(object["spec"]["clusterQueue"].text()),
          decode_stop_policy(object)};
}

QueueCohort decode_as(As<QueueCohort>, Field object) {
  const Field spec = object["spec"];
  QueueCohort cohort{decode_own_name(object), decode_reference(spec["parentName"], spec["parent"])};
  cohort.groups = decode_resource_groups(spec["resourceGroups"], !cohort.parent.empty());
  return cohort;
}

ResourceFlavor decode_as(As<ResourceFlavor>, Field object) {
  const Field spec = object["spec"];
  ResourceFlavor flavor{.key = decode_own_name(object),
                        .node_labels = decode_labels(spec["nodeLabels"]),
                        .topology = std::string(spec["topologyName"].text())};
  for (const Field taint : spec["nodeTaints"].items()) flavor.taints.push_back(decode_taint(taint));
  for (const Field each : spec["tolerations"].items()) flavor.tolerations.push_back(decode_toleration(each));
  return flavor;
}

WorkloadPriorityClass decode_as(As<WorkloadPriorityClass>, Field object) {
  return {decode_own_name(object), object["value"] ? object["value"].int32(INT32_MIN) : 0};
}

VolcanoQueue decode_as(As<VolcanoQueue>, Field object) {
  const Field spec = object["spec"];
  VolcanoQueue queue{.key = decode_own_name(object),
                     .parent = std::string(spec["parent"].text()),
                     .weight = std::max(spec["weight"] ? spec["weight"].int32(0) : 0, 1),
                     .deserved = decode_amounts(spec["deserved"]),
                     .capability = decode_amounts(spec["capability"]),
                     .guarantee = decode_amounts(spec["guarantee"]["resource"]),
                     .is_reclaimable = spec["reclaimable"].boolean_or(true),
                     .is_open = object["status"]["state"].text_or("Open") == "Open"};
  // Volcano takes 0 of these two for no limit.
  std::erase_if(queue.capability,
                [](const auto& each) { return each.second == 0 && (each.first == kCpu || each.first == kMemory); });
  return queue;
}

void decode_queue_marks(Field metadata, Pod& pod) {
  for (const Field annotation : metadata["annotations"].members()) {
    if (annotation.key() == kVolcanoQueueAnnotation) {
      submit_to_volcano(annotation.text(), pod);
    } else if (annotation.key() == kKueueGroupSize) {
      pod.labels.set(kKueueGroupSize, std::to_string(annotation.int32(1)));
    } else if (annotation.key() == kKueueGroupLabel) {
      pod.labels.set(kKueueGroupLabel, annotation.text());
    }
  }
  const std::string* queue = pod.labels.find(kKueueQueueLabel);
  pod.awaits_admission =
      queue != nullptr && !queue->empty() && pod.node_name.empty() && (pod.draft || pod.spec->has_admission_gate);
}

bool is_submitted_to_kueue(Field metadata) { return !metadata["labels"][kKueueQueueLabel].text().empty(); }

void submit_to_kueue(Field metadata, std::string_view unit, bool is_suspended, Pod& pattern) {
  if (!is_submitted_to_kueue(metadata)) return;
  for (const std::string_view key : {kKueueQueueLabel, kKueuePriorityLabel}) {
    if (const Field label = metadata["labels"][key]) pattern.labels.set(key, label.text());
  }
  if (!unit.empty()) pattern.labels.set(kKueueGroupLabel, unit);
  pattern.awaits_admission = is_suspended || metadata["uid"].text().empty();
}

void submit_to_volcano(std::string_view queue, Pod& pattern) {
  if (!queue.empty() && !pattern.labels.contains(kVolcanoQueueLabel)) pattern.labels.set(kVolcanoQueueLabel, queue);
}

std::vector<std::string> find_unhonoured_queue_fields(Field object, const ObjectKind& kind) {
  std::vector<Field> unread;
  if (const proto::Message* spec = spec_of_queue_kind(kind)) {
    find_unread_fields(object["spec"], *spec, unread);
  } else if (kind.type.kind == Removal::Kind::kWorkload && is_submitted_to_kueue(object["metadata"])) {
    for (const std::string_view key : {"kueue.x-k8s.io/job-min-parallelism", "kueue.x-k8s.io/elastic-job",
                                       "kueue.x-k8s.io/prebuilt-workload-name"}) {
      for (const Field mark : {object["metadata"]["annotations"][key], object["metadata"]["labels"][key]}) {
        if (mark) unread.push_back(mark);
      }
    }
  }
  constexpr std::size_t kMostNamed = 40;  // Finding a path takes a walk through the whole object.
  std::vector<std::string> paths;
  for (const Field field : std::span(unread).first(std::min(unread.size(), kMostNamed)))
    paths.push_back(object.path_to(field));
  return paths;
}

}  // namespace stowage::io
