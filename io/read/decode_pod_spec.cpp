#include "io/read/decode_pod_spec.h"

#include <algorithm>

#include "io/read/decode_rules.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

using Role = ContainerResources::Role;

Quantities decode_quantities(Field field) {
  constexpr std::size_t kMostResources = 4096;  // Summing a pod's resources takes time with the square of their number.
  Quantities quantities;
  std::size_t count = 0;
  for (const Field each : field.members()) {
    if (++count > kMostResources) field.fail("has more than the limit of 4,096 resources");
    quantities[each.key()] = decode_quantity(each);
  }
  return quantities;
}

Requirements decode_requirements(Field field) {
  return {decode_quantities(field["requests"]), decode_quantities(field["limits"])};
}

std::optional<Quantities> actual_requests(Field container, Field statuses) {
  for (const Field status : statuses.items()) {
    if (!status["resources"] || status["name"].text() != container["name"].text()) continue;
    Quantities actual = decode_quantities(status["resources"]["requests"]);
    actual.raise_to(decode_quantities(status["allocatedResources"]));
    return actual;
  }
  return std::nullopt;
}

std::string tagged(std::string_view image) {
  const bool has_tag = image.find(':', image.rfind('/') + 1) != std::string_view::npos;
  return has_tag ? std::string(image) : std::string(image) + ":latest";
}

void decode_ports(Field container, PodSpec& spec) {
  for (const Field port : container["ports"].items()) {
    int number = port["hostPort"] ? port["hostPort"].int32(0, 65535) : 0;
    if (number == 0 && spec.host_network) number = port["containerPort"].int32(1, 65535);
    if (number == 0) continue;
    port["protocol"].choice_or_first({"TCP", "UDP", "SCTP"});
    spec.ports.push_back({number, std::string(port["protocol"].text_or("TCP")),
                          std::string(port["hostIP"].text_or(HostPort::kAnyAddress))});
  }
}

OwnedQuantities owned(const Quantities& quantities) { return {quantities.begin(), quantities.end()}; }

void describe_in(Draft& draft, const PodResources& resources) {
  for (const ContainerResources& each : resources.containers)
    draft.containers.push_back({each.role, owned(each.declared.requests), owned(each.declared.limits)});
  draft.requests = owned(resources.pod_level.requests);
  draft.limits = owned(resources.pod_level.limits);
  draft.overhead = owned(resources.overhead);
}

void decode_containers(Field field, Field status, PodSpec& spec, Draft* draft, PodLimits* limits) {
  PodResources resources{.pod_level = decode_requirements(field["resources"]),
                         .overhead = decode_quantities(field["overhead"])};
  const auto decode = [&](Field container, Role role, Field statuses) {
    resources.containers.push_back(
        {role, decode_requirements(container["resources"]), actual_requests(container, statuses)});
    spec.images.push_back(tagged(container["image"].text()));
    if (role != Role::kInit) decode_ports(container, spec);
  };
  for (const Field each : field["initContainers"].items()) {
    decode(each, each["restartPolicy"].text() == "Always" ? Role::kSidecar : Role::kInit,
           status["initContainerStatuses"]);
  }
  for (const Field each : field["containers"].items()) decode(each, Role::kMain, status["containerStatuses"]);
  for (const Field each : status["conditions"].items()) {
    if (each["type"].text() == "PodResizePending")
      resources.resize_is_infeasible = each["reason"].text() == "Infeasible";
  }
  if (draft != nullptr) describe_in(*draft, resources);
  if (limits != nullptr) *limits = total_limits(resources);
  spec.requests = total_requests(std::move(resources));
}

void decode_gates(Field gates, PodSpec& spec) {
  spec.has_only_kueue_gates = spec.gated = !gates.items().empty();
  for (const Field gate : gates.items()) {
    const std::string_view name = gate.kind() == Element::Kind::kMapping ? gate["name"].text() : "";
    spec.has_admission_gate |= name == "kueue.x-k8s.io/admission";
    spec.has_only_kueue_gates &= name == "kueue.x-k8s.io/admission" || name == "kueue.x-k8s.io/topology";
  }
}

ResourceQuota::Scope decode_scope(Field name) {
  return static_cast<ResourceQuota::Scope>(
      name.choice({"Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass",
                   "CrossNamespacePodAffinity", "VolumeAttributesClass"}));
}

std::pair<ResourceQuota::Scope, Requirement> decode_scope_expression(Field field) {
  using Scope = ResourceQuota::Scope;
  field.allow_only(proto::kResourceQuotaScopeSelectorExpression.fields);
  const Scope scope = decode_scope(field["scopeName"]);
  if (scope != Scope::kPriorityClass && scope != Scope::kVolumeAttributesClass) field["operator"].choice({"Exists"});
  const auto op = static_cast<Operator>(field["operator"].choice({"In", "NotIn", "Exists", "DoesNotExist"}));
  if (field["values"].items().empty() == (op == Operator::kIn || op == Operator::kNotIn))
    field["values"].fail("must have values for In and NotIn, and none for Exists and DoesNotExist");
  return {scope, {"", op, field["values"].texts()}};
}

bool is_quota_resource(std::string_view name) {
  constexpr auto kStandard = std::to_array<std::string_view>(
      {"cpu", "memory", "ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage",
       "requests.storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage", "pods", "persistentvolumeclaims",
       "configmaps", "secrets", "services", "services.loadbalancers", "services.nodeports", "replicationcontrollers",
       "resourcequotas"});
  return name.find('/') != std::string_view::npos || name.starts_with("hugepages-") ||
         name.starts_with("requests.hugepages-") || std::ranges::count(kStandard, name) > 0;
}

}  // namespace

PodSpec decode_bare_pod_spec(Field spec, Field status, Draft* draft, PodLimits* limits) {
  PodSpec decoded;
  decoded.host_network = spec["hostNetwork"].boolean_or(false);
  decode_containers(spec, status, decoded, draft, limits);
  decoded.scheduler_name = spec["schedulerName"].text_or(kDefaultScheduler);
  if (const Field priority = spec["priority"]) decoded.priority = priority.int32(INT32_MIN);
  return decoded;
}

PodSpec decode_pod_spec(Field spec, Field status, Draft* draft, PodLimits* limits) {
  PodSpec decoded = decode_bare_pod_spec(spec, status, draft, limits);
  if (draft != nullptr) draft->runtime_class = spec["runtimeClassName"].text();
  for (const Field each : spec["tolerations"].items()) decoded.tolerations.push_back(decode_toleration(each));
  if (const Field affinity = spec["affinity"]) {
    decoded.node_affinity = decode_node_affinity(affinity["nodeAffinity"]);
    decoded.affinity = decode_pod_affinity(affinity);
  }
  decoded.node_affinity.selector = decode_labels(spec["nodeSelector"]);
  decoded.spread = decode_spread_constraints(spec["topologySpreadConstraints"]);

  decoded.priority_class = spec["priorityClassName"].text();
  if (const Field policy = spec["preemptionPolicy"]) decoded.may_preempt = decode_may_preempt(policy);
  decode_gates(spec["schedulingGates"], decoded);
  return decoded;
}

LimitRange decode_as(As<LimitRange>, Field object) {
  LimitRange range{decode_qualified_name(object["metadata"])};
  for (const Field item : object["spec"]["limits"].items()) {
    const auto type =
        static_cast<LimitRange::Rule::Type>(item["type"].choice({"Container", "Pod", "PersistentVolumeClaim"}));
    item.allow_only(proto::kLimitRangeLimit.fields);
    const Quantities least = decode_quantities(item["min"]);
    const Quantities most = decode_quantities(item["max"]);
    Quantities limits = decode_quantities(item["default"]);
    limits.fill_gaps(most);
    Quantities requests = decode_quantities(item["defaultRequest"]);
    requests.fill_gaps(limits);
    requests.fill_gaps(least);
    range.rules.push_back({type, owned(requests), owned(limits), owned(least), owned(most),
                           owned(decode_quantities(item["maxLimitRequestRatio"]))});
  }
  return range;
}

ResourceQuota decode_as(As<ResourceQuota>, Field object) {
  const Field spec = object["spec"];
  spec.allow_only(proto::kResourceQuotaSpec.fields);
  spec["scopeSelector"].allow_only(proto::kResourceQuotaScopeSelector.fields);
  ResourceQuota quota{decode_qualified_name(object["metadata"])};
  for (const Field hard : spec["hard"].members()) {
    if (!is_quota_resource(hard.key()))
      hard.fail("is not a resource of a quota, such as pods, requests.cpu or requests.nvidia.com/gpu");
    quota.limits.push_back(
        {std::string(hard.key()), decode_quantity(hard), decode_quantity(object["status"]["used"][hard.key()])});
  }
  std::ranges::sort(quota.limits, {}, &ResourceQuota::Limit::resource);
  for (const Field each : spec["scopes"].items())
    quota.scopes.emplace_back(decode_scope(each), Requirement{.op = Operator::kExists});
  for (const Field each : spec["scopeSelector"]["matchExpressions"].items())
    quota.scopes.push_back(decode_scope_expression(each));
  return quota;
}

RuntimeClass decode_as(As<RuntimeClass>, Field object) {
  object["overhead"].allow_only(proto::kRuntimeClassOverhead.fields);
  object["scheduling"].allow_only(proto::kRuntimeClassScheduling.fields);
  RuntimeClass runtime{decode_own_name(object), owned(decode_quantities(object["overhead"]["podFixed"])),
                       decode_labels(object["scheduling"]["nodeSelector"])};
  for (const Field each : object["scheduling"]["tolerations"].items())
    runtime.tolerations.push_back(decode_toleration(each));
  return runtime;
}

}  // namespace stowage::io
