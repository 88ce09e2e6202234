#include "reference/devices.h"

#include <algorithm>

#include "model/device_lookup.h"
#include "reference/device_search.h"

namespace stowage::reference {

bool DeviceState::Use::leaves_room_for(const DeviceRequest& request, const Device& device) const {
  const auto amounts = device.consumed_by(request);
  for (std::size_t i = 0; amounts && i < amounts->size(); ++i) {
    const DeviceCapacity& capacity = device.capacities[i];
    const Thousandths used = consumed.contains(capacity.name) ? consumed.at(capacity.name) : 0;
    if (used + (*amounts)[i] > capacity.value) return false;
  }
  return amounts.has_value();
}

DeviceState::DeviceState(const Backlog& backlog)
    : claims(backlog, std::bind_front(&DeviceState::count, this)), backlog_(backlog) {
  if (!claims.are_used()) return;
  claims.report_allocations();
  slices_ = slices_in_order(catalog());
  for (std::size_t i = 0; i < slices_.size(); ++i)
    slices_by_node_[slices_[i]->reach ? std::string_view(slices_[i]->reach->node) : ""].push_back(i);
}

void DeviceState::count(const DeviceAllocation& allocation, int sign) {
  for (const DeviceResult& result : allocation.results) {
    if (result.admin_access) continue;
    Use& use = uses_[{result.driver, result.pool, result.device}];
    (result.share_id ? use.shares : use.whole) += sign;
    for (const auto& [capacity, amount] : result.consumed) use.consumed[capacity] += sign * amount;
  }
}

std::vector<const ResourceSlice*> DeviceState::slices_that_reach(const Node& node) const {
  std::map<std::size_t, const ResourceSlice*> found;
  for (const std::string_view name : {std::string_view(node.name), std::string_view()}) {
    if (!slices_by_node_.contains(name)) continue;
    for (const std::size_t i : slices_by_node_.at(name)) {
      const ResourceSlice& slice = *slices_[i];
      const auto reaches = [&](const Device& device) { return device.reach->has(node); };
      if (slice.reach ? slice.reach->has(node) : std::ranges::any_of(slice.devices, reaches)) found[i] = &slice;
    }
  }
  std::vector<const ResourceSlice*> slices;
  for (const auto& [position, slice] : found) slices.push_back(slice);
  return slices;
}

std::span<const ResourceSlice* const> DeviceState::pool_of(const ResourceSlice& slice) const {
  const auto pool = [](const ResourceSlice* each) { return std::tie(each->driver, each->pool); };
  const auto [first, end] = std::equal_range(slices_.begin(), slices_.end(), &slice,
                                             [&](const auto* a, const auto* b) { return pool(a) < pool(b); });
  return {first, end};
}

DeviceState::Use DeviceState::use_of(const ResourceSlice& slice, const Device& device) const {
  const auto found = uses_.find({slice.driver, slice.pool, device.name});
  return found != uses_.end() ? found->second : Use();
}

DeviceVerdict DeviceState::judge(const PodDevices& devices, PodIndex pod, const Node& node) const {
  if (devices.rejection()) return {Refusal::kCannotAllocate};
  std::vector<WantedClaim> wanted;
  const auto want = [&](const DeviceClaimSpec& spec) {
    wanted.push_back({claims.key_in_search(devices, pod, wanted.size()), &spec});
  };
  bool is_available = true;
  for (const PodDevices::Claim& claim : devices.claims) {
    if (claim.allocation() == nullptr) want(*claim.spec);
    if (claim.allocation() != nullptr && !claim.allocation()->reach.has(node)) is_available = false;
  }
  if (devices.extended && devices.extended->is_needed_on(node, !devices.claims.empty())) want(devices.extended->spec);

  DeviceVerdict verdict = search_for_devices(wanted, node, *this);
  if (!verdict.refusal && !is_available) verdict.refusal = Refusal::kClaimUnavailable;
  return verdict;
}

void DeviceState::place(PodIndex pod, const Node& node) {
  const PodDevices* devices = claims.of(backlog_.entry_of(pod));
  if (devices == nullptr) return;
  DeviceVerdict verdict = judge(*devices, pod, node);
  if (!verdict.refusal) claims.reserve(*devices, pod, std::move(verdict.allocations));
}

void DeviceState::withdraw(PodIndex pod) {
  if (const PodDevices* devices = claims.of(backlog_.entry_of(pod))) claims.release(*devices, pod);
}

void DeviceState::replay_deallocations(const Plan& plan, std::size_t steps) {
  for (const Plan::Deallocation& each : plan.deallocations_after(steps)) claims.deallocate(*each.claim);
}

}  // namespace stowage::reference
