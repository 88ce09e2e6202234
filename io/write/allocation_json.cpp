#include "io/write/allocation_json.h"

#include <functional>

namespace stowage::io {
namespace {

template <class Items, class Convert>
Json list_unless_empty(const Items& items, Convert convert) {
  return Json::only_if(!items.empty(), Json::list(items, convert));
}

Json json_of_requirement(const Requirement& requirement) {
  return Json::object({{"key", requirement.key},
                       {"operator", name_of(requirement.op)},
                       {"values", list_unless_empty(requirement.values, std::identity())}});
}

Json json_of_term(const NodeSelectorTerm& term) {
  return Json::object({{"matchExpressions", list_unless_empty(term.labels, json_of_requirement)},
                       {"matchFields", list_unless_empty(term.name, json_of_requirement)}});
}

Json json_of_toleration(const DeviceToleration& toleration) {
  Json::Members members = {{"key", toleration.key}, {"operator", toleration.value ? "Equal" : "Exists"}};
  if (toleration.value) members.emplace_back("value", *toleration.value);
  if (toleration.effect) members.emplace_back("effect", name_of(*toleration.effect));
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

}  // namespace

Json json_of_allocation(const DeviceAllocation& allocation, const std::vector<Json>& config) {
  std::vector<NodeSelectorTerm> terms = allocation.reach.terms;
  if (!allocation.reach.node.empty()) terms.insert(terms.begin(), NodeAffinity::pin_to(allocation.reach.node));
  const Json devices = Json::object({{"results", Json::list(allocation.results, json_of_result)},
                                     {"config", list_unless_empty(config, std::identity())}});
  const Json selector = Json::object({{"nodeSelectorTerms", Json::list(terms, json_of_term)}});
  return Json::object({{"devices", devices}, {"nodeSelector", Json::only_if(!terms.empty(), selector)}});
}

}  // namespace stowage::io
