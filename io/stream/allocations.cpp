#include "io/stream/allocations.h"

#include <string>

#include "stowage/v1/devices.pb.h"

namespace stowage::io {
namespace {

void encode_requirement(const Requirement& requirement, v1::Requirement& encoded) {
  encoded.set_key(requirement.key);
  encoded.set_operator_(std::string(name_of(requirement.op)));
  encoded.mutable_values()->Add(requirement.values.begin(), requirement.values.end());
}

void encode_term(const NodeSelectorTerm& term, v1::NodeAffinity::Term& encoded) {
  for (const Requirement& each : term.labels) encode_requirement(each, *encoded.add_match_expressions());
  for (const Requirement& each : term.name) encode_requirement(each, *encoded.add_match_fields());
}

void encode_toleration(const DeviceToleration& toleration, v1::Toleration& encoded) {
  encoded.set_key(toleration.key);
  encoded.set_operator_(toleration.value ? "Equal" : "Exists");
  encoded.set_value(toleration.value.value_or(""));
  if (toleration.effect) encoded.set_effect(std::string(name_of(*toleration.effect)));
  if (toleration.seconds) encoded.set_toleration_seconds(*toleration.seconds);
}

}  // namespace

void encode_allocation(const DeviceAllocation& allocation, v1::DeviceAllocation& encoded) {
  for (const DeviceResult& each : allocation.results) {
    v1::DeviceAllocation::Result& result = *encoded.mutable_devices()->add_results();
    result.set_request(each.request);
    result.set_driver(each.driver);
    result.set_pool(each.pool);
    result.set_device(each.device);
    result.set_admin_access(each.admin_access);
    if (each.share_id) result.set_share_id(*each.share_id);
    for (const auto& [name, amount] : each.consumed) (*result.mutable_consumed_capacity())[name] = to_quantity(amount);
    for (const DeviceToleration& toleration : each.tolerations)
      encode_toleration(toleration, *result.add_tolerations());
  }
  const auto add = [&](const NodeSelectorTerm& term) {
    encode_term(term, *encoded.mutable_node_selector()->add_node_selector_terms());
  };
  if (!allocation.reach.node.empty()) add(NodeAffinity::pin_to(allocation.reach.node));
  for (const NodeSelectorTerm& term : allocation.reach.terms) add(term);
}

}  // namespace stowage::io
