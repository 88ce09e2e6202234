#include "io/decode_pod_spec.h"

#include "io/decode_rules.h"

namespace stowage::io {
namespace {

using Role = ContainerResources::Role;

Quantities decode_quantities(Field field) {
  Quantities quantities;
  for (const Field each : field.members()) quantities[each.key()] = decode_quantity(each);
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

void decode_containers(Field field, Field status, PodSpec& spec) {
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
  spec.requests = total_requests(std::move(resources));
}

Toleration decode_toleration(Field field) {
  Toleration toleration{.key = std::string(field["key"].text())};
  if (field["operator"].choice_or_first({"Equal", "Exists"}) == 0) toleration.value = field["value"].text();
  if (!field["effect"].text().empty()) toleration.effect = decode_taint_effect(field["effect"]);
  return toleration;
}

}  // namespace

PodSpec decode_pod_spec(Field spec, Field status) {
  PodSpec decoded;
  decoded.host_network = spec["hostNetwork"].boolean_or(false);
  decode_containers(spec, status, decoded);
  for (const Field each : spec["tolerations"].items()) decoded.tolerations.push_back(decode_toleration(each));
  if (const Field affinity = spec["affinity"]) {
    decoded.node_affinity = decode_node_affinity(affinity["nodeAffinity"]);
    decoded.affinity = decode_pod_affinity(affinity);
  }
  decoded.node_affinity.selector = decode_labels(spec["nodeSelector"]);
  decoded.spread = decode_spread_constraints(spec["topologySpreadConstraints"]);

  decoded.scheduler_name = spec["schedulerName"].text_or(kDefaultScheduler);
  if (const Field priority = spec["priority"]) decoded.priority = priority.int32(INT32_MIN);
  decoded.priority_class = spec["priorityClassName"].text();
  if (const Field policy = spec["preemptionPolicy"]) decoded.may_preempt = decode_may_preempt(policy);
  decoded.gated = !spec["schedulingGates"].items().empty();
  decoded.uses_resource_claims = !spec["resourceClaims"].items().empty();
  return decoded;
}

}  // namespace stowage::io
