#include "library/allocated_claim.h"

#include <array>

#include "io/write/json.h"

namespace stowage {
namespace {

using io::Json;

template <class Items, class Convert>
Json list_unless_empty(const Items& items, Convert convert) {
  return Json::only_if(!items.empty(), Json::list(items, convert));
}

Json json_of_requirement(const Requirement& requirement) {
  constexpr std::array kOperators = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  return Json::object({{"key", requirement.key},
                       {"operator", kOperators.at(static_cast<std::size_t>(requirement.op))},
                       {"values", list_unless_empty(requirement.values, std::identity())}});
}

Json json_of_term(const NodeSelectorTerm& term) {
  return Json::object({{"matchExpressions", list_unless_empty(term.labels, json_of_requirement)},
                       {"matchFields", list_unless_empty(term.name, json_of_requirement)}});
}

Json json_of_toleration(const DeviceToleration& toleration) {
  constexpr std::array kEffects = {"NoSchedule", "PreferNoSchedule", "NoExecute"};
  Json::Members members = {{"key", toleration.key}, {"operator", toleration.value ? "Equal" : "Exists"}};
  if (toleration.value) members.emplace_back("value", *toleration.value);
  if (toleration.effect) members.emplace_back("effect", kEffects.at(static_cast<std::size_t>(*toleration.effect)));
  if (toleration.seconds) members.emplace_back("tolerationSeconds", *toleration.seconds);
  return Json::object(members);
}

Json json_of_result(const DeviceResult& result) {
  Json::Members consumed;
  for (const auto& [name, amount] : result.consumed) consumed.emplace_back(name, to_quantity(amount));
  return Json::object({{"request", result.request},
                       {"driver", result.driver},
                       {"pool", result.pool},
                       {"device", result.device},
                       {"adminAccess", Json::only_if(result.admin_access, true)},
                       {"tolerations", list_unless_empty(result.tolerations, json_of_toleration)},
                       {"shareID", Json::only_if(result.share_id.has_value(), result.share_id.value_or(""))},
                       {"consumedCapacity", Json::only_if(!consumed.empty(), Json::object(consumed))}});
}

std::string status_of(const DeviceAllocation& allocation) {
  std::vector<NodeSelectorTerm> terms = allocation.reach.terms;
  if (!allocation.reach.node.empty()) terms.insert(terms.begin(), NodeAffinity::pin_to(allocation.reach.node));
  const Json selector = Json::object({{"nodeSelectorTerms", Json::list(terms, json_of_term)}});
  return io::compact_json({{"devices", Json::object({{"results", Json::list(allocation.results, json_of_result)}})},
                           {"nodeSelector", Json::only_if(!terms.empty(), selector)}});
}

}  // namespace

AllocatedClaim allocated_claim_of(const ClaimAllocation& claim) {
  AllocatedClaim allocated{claim.name, claim.claim, claim.is_new, {}, status_of(*claim.allocation)};
  for (const DeviceResult& each : claim.allocation->results) {
    allocated.devices.push_back({each.request, each.driver, each.pool, each.device, each.admin_access});
    for (const auto& [name, amount] : each.consumed)
      allocated.devices.back().consumed_capacity.emplace(name, to_quantity(amount));
  }
  return allocated;
}

}  // namespace stowage
