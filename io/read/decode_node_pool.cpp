#include "io/read/decode_node_pool.h"

#include "io/read/decode_rules.h"

namespace stowage::io {
namespace {

/// Karpenter's `Gte` and `Lte` become `Gt` and `Lt`.
Requirement decode_pool_requirement(Field field) {
  constexpr auto kGt = static_cast<std::size_t>(Operator::kGt);
  const std::size_t op = field["operator"].choice({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"});
  const bool includes_bound = op >= kGt + 2;
  const Field values = field["values"];
  Requirement requirement{std::string(field["key"].required_text()),
                          static_cast<Operator>(includes_bound ? op - 2 : op), values.texts()};
  if (requirement.op == Operator::kIn && requirement.values.empty()) values.fail("must have a value for In");
  if (op < kGt) return requirement;
  if (requirement.values.size() != 1) values.fail("must have exactly one value for Gt, Lt, Gte and Lte");
  const std::int64_t bound = (*values.items().begin()).integer(0, INT64_MAX - 1);
  if (includes_bound) requirement.values = {std::to_string(requirement.op == Operator::kGt ? bound - 1 : bound + 1)};
  return requirement;
}

Amounts decode_pool_amounts(Field field) {
  Amounts amounts;
  for (const Field each : field.members()) {
    const Thousandths quantity = decode_quantity(each);
    amounts[std::string(each.key())] = each.key() == kCpu ? to_thousandths(quantity) : round_up_to_units(quantity);
  }
  return amounts;
}

}  // namespace

NodePool decode_as(As<NodePool> /*kind*/, Field object) {
  const Field spec = object["spec"];
  const Field node = spec["template"]["spec"];
  NodePool pool{.key = decode_own_name(object),
                .labels = decode_labels(spec["template"]["metadata"]["labels"]),
                .limits = decode_pool_amounts(spec["limits"]),
                .used = decode_pool_amounts(object["status"]["resources"]),
                .weight = spec["weight"] ? spec["weight"].int32(0, 100) : 0,
                .is_static = static_cast<bool>(spec["replicas"]),
                .terminating = decode_time(object["metadata"]["deletionTimestamp"]).has_value(),
                .node_class = std::string(node["nodeClassRef"]["name"].text())};
  for (const Field each : node["requirements"].items()) {
    const std::string& key = pool.requirements.emplace_back(decode_pool_requirement(each)).key;
    if (each["minValues"] && each["minValues"].int32(0) > 1) pool.unhonoured_fields.push_back("minValues of " + key);
  }
  for (const Field taint : node["taints"].items()) pool.taints.push_back(decode_taint(taint));
  if (node["kubelet"]) pool.unhonoured_fields.emplace_back("kubelet");
  return pool;
}

}  // namespace stowage::io
