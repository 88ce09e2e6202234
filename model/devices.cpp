#include "model/devices.h"

#include <algorithm>

#include <fmt/format.h>

namespace stowage {
namespace {

void add_missing(const std::vector<Requirement>& from, std::vector<Requirement>& to) {
  for (const Requirement& added : from) {
    const auto is_same = [&](const Requirement& each) {
      return each.key == added.key && each.op == added.op && std::ranges::is_permutation(each.values, added.values);
    };
    if (std::ranges::none_of(to, is_same)) to.push_back(added);
  }
}

}  // namespace

bool DeviceRequest::tolerates(const std::vector<Taint>& taints) const {
  return std::ranges::all_of(taints, [&](const Taint& taint) {
    return std::ranges::any_of(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
  });
}

bool DeviceConstraint::covers(const DeviceRequest& request) const {
  return requests.empty() || std::ranges::any_of(requests, [&](const std::string& name) {
           return name == request.name || name == request.first_name();
         });
}

bool NodeReach::has(const Node& candidate) const {
  if (!node.empty()) return node == candidate.name;
  return terms.empty() || std::ranges::any_of(terms, [&](const auto& term) { return term.matches(candidate); });
}

std::optional<Thousandths> DeviceCapacity::consumed_by(std::optional<Thousandths> asked) const {
  if (!asked) return by_default.value_or(value);
  if (!valid_values.empty()) {
    const auto enough = std::ranges::find_if(valid_values, [&](Thousandths each) { return each >= *asked; });
    return enough != valid_values.end() ? std::optional(*enough) : std::nullopt;
  }
  Thousandths amount = std::max(*asked, least.value_or(0));
  if (least && step && *asked >= *least) {  // Steps are counted in whole units.
    const Thousandths first = round_up_to_units(*least);
    const Thousandths stride = std::max<std::int64_t>(1, round_up_to_units(*step));
    amount = 1000 * (first + (round_up_to_units(amount) - first + stride - 1) / stride * stride);
  }
  return amount <= most.value_or(amount) ? std::optional(amount) : std::nullopt;
}

std::optional<std::vector<Thousandths>> Device::consumed_by(const DeviceRequest& request) const {
  std::vector<Thousandths> amounts;
  std::size_t named = 0;
  for (const DeviceCapacity& capacity : capacities) {
    const auto asked = std::ranges::find(request.capacity, capacity.name, &OwnedQuantities::value_type::first);
    const bool is_named = asked != request.capacity.end();
    const auto amount = capacity.consumed_by(is_named ? std::optional(asked->second) : std::nullopt);
    if (!amount) return std::nullopt;
    amounts.push_back(*amount);
    named += is_named ? 1 : 0;
  }
  if (named < request.capacity.size()) return std::nullopt;
  return amounts;
}

void DeviceAllocation::add(const DeviceRequest& request, const ResourceSlice& slice, const Device& device,
                           const Node& node) {
  DeviceResult& result =
      results.emplace_back(DeviceResult{request.name, slice.driver, slice.pool, device.name, request.admin_access});
  result.tolerations = request.tolerations;
  if (device.is_shareable()) {
    result.share_id.emplace();
    const std::vector<Thousandths> amounts = *device.consumed_by(request);
    for (std::size_t i = 0; i < amounts.size(); ++i)
      result.consumed.emplace_back(device.capacities[i].name, amounts[i]);
  }

  const NodeReach& own = slice.reach_of(device);
  if (!own.node.empty()) reach = {node.name};
  if (!reach.node.empty() || own.terms.empty()) return;
  reach.terms.resize(1);
  add_missing(own.terms.front().name, reach.terms.front().name);
  add_missing(own.terms.front().labels, reach.terms.front().labels);
}

std::string to_quantity(Thousandths amount) {
  return amount % 1000 == 0 ? fmt::to_string(amount / 1000) : fmt::format("{}m", amount);
}

}  // namespace stowage
