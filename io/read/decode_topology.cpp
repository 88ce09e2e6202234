#include "io/read/decode_topology.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "io/read/decode_rules.h"

namespace stowage::io {
namespace {

constexpr std::string_view kKueueRequired = "kueue.x-k8s.io/podset-required-topology";
constexpr std::string_view kKueuePreferred = "kueue.x-k8s.io/podset-preferred-topology";
constexpr std::string_view kKueueUnconstrained = "kueue.x-k8s.io/podset-unconstrained-topology";
constexpr std::string_view kKueuePodSetGroup = "kueue.x-k8s.io/podset-group-name";
constexpr std::string_view kKaiTopology = "kai.scheduler/topology";
constexpr std::string_view kKaiRequired = "kai.scheduler/topology-required-placement";
constexpr std::string_view kKaiPreferred = "kai.scheduler/topology-preferred-placement";
constexpr std::string_view kKaiMinimum = "kai.scheduler/batch-min-member";
constexpr std::array kHonouredTopologyAnnotations = {kKueueRequired,    kKueuePreferred, kKueueUnconstrained,
                                                     kKueuePodSetGroup, kKueueGroupSize, kKaiTopology,
                                                     kKaiRequired,      kKaiPreferred,   kKaiMinimum};
constexpr std::array<std::string_view, 4> kUnhonouredTopologyPrefixes = {
    "kueue.x-k8s.io/podset-slice-", "kueue.x-k8s.io/podset-topology-spreading", "kai.scheduler/segment-",
    "volcano.sh/network-topology-"};

bool is_never_honoured(std::string_view key) {
  return std::ranges::any_of(kUnhonouredTopologyPrefixes, [&](std::string_view each) { return key.starts_with(each); });
}

bool has_topology_annotation(Field metadata) {
  for (const Field annotation : metadata["annotations"].members()) {
    if (is_topology_annotation(annotation.key())) return true;
  }
  return false;
}

std::uint32_t decode_gang_size(Field annotation) { return annotation.text().empty() ? 0 : annotation.int32(1); }

bool says_true(Field annotation) { return annotation.choice_or_first({"false", "true"}) == 1; }

/// KAI ignores the levels unless the Topology is named.
std::optional<TopologyRequest> decode_kai_request(Field metadata) {
  const Field annotations = metadata["annotations"];
  TopologyRequest request{.topology = std::string(annotations[kKaiTopology].text()),
                          .required = std::string(annotations[kKaiRequired].text()),
                          .preferred = std::string(annotations[kKaiPreferred].text())};
  if (request.topology.empty() || (request.required.empty() && request.preferred.empty())) return std::nullopt;
  return request;
}

/// What makes the pods of a template, or a pod.
struct PodMaker {
  std::string_view kind;
  std::string_view name;
  std::uint32_t replicas = 0;  ///< 0 if that is not known.
  std::string_view unit;       ///< KIND/NAME, if an operator's object makes it one pod set of a larger whole.
};

std::shared_ptr<const GroupRef> with_topology(const std::shared_ptr<const GroupRef>& named, Field own_metadata,
                                              Field metadata, const PodMaker& maker) {
  const bool is_job = maker.kind == name_of(Workload::Kind::kJob) || !maker.unit.empty();
  const Field labels = metadata["labels"];
  const Field pod_set = labels["kueue.x-k8s.io/podset"];
  const bool names_its_pods =
      (is_job || maker.kind == name_of(Workload::Kind::kStatefulSet)) && (maker.unit.empty() || !pod_set);
  GroupRef ref = named ? *named : GroupRef();
  ref.topology = decode_topology_request(metadata, names_its_pods ? maker.name : pod_set.text());
  if (!ref.topology && is_job) ref.topology = decode_kai_request(own_metadata);
  if (named) return ref.topology ? std::make_shared<GroupRef>(std::move(ref)) : named;

  const Field pod_group = labels[kKueueGroupLabel];
  ref.minimum = pod_group ? decode_gang_size(metadata["annotations"][kKueueGroupSize]) : 0;
  if (ref.minimum > 0) {
    ref.name = decode_name(pod_group);
    ref.implied_by = "pod group";
    ref.is_whole = true;
  } else if (ref.topology && !maker.unit.empty()) {
    ref.name = maker.unit.substr(maker.unit.find('/') + 1);
    ref.implied_by = maker.unit.substr(0, maker.unit.find('/'));
    ref.is_whole = true;
  } else if (ref.topology && (is_job || maker.kind == "Pod")) {
    ref.name = maker.name;
    ref.implied_by = maker.kind;
    ref.is_whole = ref.topology->topology.empty();  // Only KAI's annotations name it.
    ref.minimum = ref.is_whole ? maker.replicas : decode_gang_size(own_metadata["annotations"][kKaiMinimum]);
  }
  return ref.is_implied() ? std::make_shared<GroupRef>(std::move(ref)) : nullptr;
}

void add_idle_annotations(Field metadata, const GroupRef* group, std::vector<std::string_view>& keys) {
  const TopologyRequest* request = group != nullptr && group->topology ? &*group->topology : nullptr;
  const auto is_idle = [&](Field annotation) {
    const std::string_view key = annotation.key();
    if (key == kKueueRequired || key == kKaiRequired)
      return request == nullptr || request->required != annotation.text();
    if (key == kKueuePreferred || key == kKaiPreferred)
      return request == nullptr || request->preferred != annotation.text();
    return key == kKueueUnconstrained ? request == nullptr && says_true(annotation) : is_never_honoured(key);
  };
  for (const Field annotation : metadata["annotations"].members()) {
    if (is_topology_annotation(annotation.key()) && !annotation.text().empty() && is_idle(annotation))
      keys.push_back(annotation.key());
  }
}

}  // namespace

Topology decode_as(As<Topology>, Field object) {
  constexpr std::size_t kMostLevels = 16;
  Topology topology{decode_own_name(object)};
  const Field levels = object["spec"]["levels"];
  if (levels.items().empty() || levels.items().size() > kMostLevels)
    levels.fail(fmt::format("must have from 1 to {} items", kMostLevels));
  for (const Field level : levels.items()) {
    const Field label = level["nodeLabel"];
    if (std::ranges::count(topology.levels, label.required_text()) > 0) label.fail("repeats an earlier level's");
    if (std::ranges::count(topology.levels, kHostnameLabel) > 0)
      label.fail(fmt::format("comes after {}, which must be the last level", kHostnameLabel));
    topology.levels.emplace_back(label.text());
  }
  return topology;
}

std::optional<TopologyRequest> decode_topology_request(Field metadata, std::string_view pod_set) {
  const Field annotations = metadata["annotations"];
  const std::string_view group = annotations[kKueuePodSetGroup].text();
  TopologyRequest request{.pod_set = group.empty() ? std::string(pod_set) : fmt::format("group/{}", group),
                          .required = std::string(annotations[kKueueRequired].text()),
                          .preferred = std::string(annotations[kKueuePreferred].text())};
  const std::array is_given = {!request.required.empty(), !request.preferred.empty(),
                               says_true(annotations[kKueueUnconstrained])};
  const auto given = std::ranges::count(is_given, true);
  if (given > 1) {
    annotations.fail(
        fmt::format("must have at most one of {}, {} and {}", kKueueRequired, kKueuePreferred, kKueueUnconstrained));
  }
  return given > 0 ? std::optional(std::move(request)) : decode_kai_request(metadata);
}

void add_topology_request(Field metadata, Pod& pod) {
  if (!has_topology_annotation(metadata)) return;
  const PodMaker maker = pod.owner.kind.empty() ? PodMaker{"Pod", pod.name} : PodMaker{pod.owner.kind, pod.owner.name};
  pod.group = with_topology(pod.group, metadata, metadata, maker);
}

void add_topology_request(Field own_metadata, Field template_metadata, Workload& workload) {
  if (!has_topology_annotation(own_metadata) && !has_topology_annotation(template_metadata)) return;
  workload.pod.group = with_topology(workload.pod.group, own_metadata, template_metadata,
                                     {name_of(workload.kind), workload.pod.name, workload.replicas,
                                      find_annotation(own_metadata, kUnitAnnotation).value_or("")});
}

bool is_topology_annotation(std::string_view key) {
  return std::ranges::count(kHonouredTopologyAnnotations, key) > 0 || is_never_honoured(key);
}

std::vector<std::string_view> find_idle_topology_annotations(Field object, const Change& decoded) {
  std::vector<std::string_view> keys;
  if (const auto* workload = std::get_if<Workload>(&decoded)) {
    add_idle_annotations(object["metadata"], workload->pod.group.get(), keys);
    add_idle_annotations(object["spec"]["template"]["metadata"], workload->pod.group.get(), keys);
  } else if (const auto* pod = std::get_if<Pod>(&decoded)) {
    if (pod->node_name.empty() && !pod->finished) add_idle_annotations(object["metadata"], pod->group.get(), keys);
  } else if (const auto* record = std::get_if<Record>(&decoded);
             record != nullptr && std::holds_alternative<PodGroup>(*record)) {
    add_idle_annotations(object["metadata"], nullptr, keys);
  }
  return keys;
}

}  // namespace stowage::io
