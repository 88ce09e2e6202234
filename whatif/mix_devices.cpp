#include "whatif/mix_devices.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "controlplane/claim_lookup.h"
#include "model/device_lookup.h"

namespace stowage::whatif {

bool DeviceSorts::Sort::has(const Device& device) const {
  const auto may_match = [&](const DeviceSelector& each) {
    return !each.compiled || each.compiled->judge(device.traits).matches;
  };
  return std::ranges::all_of(of_class, may_match) && std::ranges::all_of(of_request, may_match);
}

bool DeviceSorts::Sort::covers(const DeviceRequest& request) const {
  const auto is_asked = [&](const DeviceSelector& each) { return std::ranges::count(request.selectors, each) > 0; };
  return device_class.empty() || (device_class == request.device_class && std::ranges::all_of(of_request, is_asked));
}

DeviceSorts::DeviceSorts(const Backlog& backlog) {
  const Catalog& catalog = backlog.cluster().catalog;
  for (const QueueEntry& entry : backlog.queue()) {
    for (const ExtendedRequest& each : entry.pod->spec->requests.extended) {
      if (const DeviceClass* device_class = class_of_resource(each.resource, catalog))
        by_resource_[each.resource] = add_sort(*device_class, {});
    }
    if (!entry.pod->resource_claims) continue;
    for (const auto& [name, claim, spec] : find_claims_of(entry, backlog.cluster()).claims) {
      if (claim != nullptr) pods_by_claim_[claim->key] += entry.count;
      add_sorts_of(*spec, catalog);
    }
  }
  if (sorts_.empty()) return;
  if (std::ranges::any_of(sorts_, [&](const Sort& each) { return each.device_class != sorts_.front().device_class; }))
    sorts_.emplace_back();

  Taken taken;
  catalog.for_each<ResourceClaim>([&](const ResourceClaim& claim) {
    // A pending pod's claim may be deallocated.
    if (claim.allocation && !pods_by_claim_.contains(claim.key)) take(*claim.allocation, taken);
  });
  catalog.for_each<ResourceSlice>([&](const ResourceSlice& slice) {
    for (const Device& device : slice.devices)
      count(slice, device, taken, free_.try_emplace(slice.reach_of(device).node, size()).first->second);
  });
}

std::size_t DeviceSorts::add_sort(const DeviceClass& device_class, const std::vector<DeviceSelector>& selectors) {
  const auto known = std::ranges::find_if(
      sorts_, [&](const Sort& each) { return each.device_class == device_class.key && each.of_request == selectors; });
  if (known != sorts_.end()) return known - sorts_.begin();
  sorts_.push_back({device_class.key, device_class.selectors, selectors});
  return sorts_.size() - 1;
}

/// Each sort makes the search slower, and one that is left out only lowers the bound.
void DeviceSorts::add_sorts_of(const DeviceClaimSpec& spec, const Catalog& catalog) {
  constexpr std::size_t kMostSorts = 32;
  for (const std::vector<DeviceRequest>& alternatives : spec.requests) {
    for (const DeviceRequest& request : alternatives) {
      const auto* device_class = catalog.find<DeviceClass>(request.device_class);
      if (device_class == nullptr || size() >= kMostSorts) continue;
      add_sort(*device_class, {});
      add_sort(*device_class, request.selectors);
    }
  }
}

void DeviceSorts::take(const DeviceAllocation& allocation, Taken& taken) {
  for (const DeviceResult& each : allocation.results) {
    if (!each.admin_access && !each.share_id) taken.emplace(each.driver, each.pool, each.device);
  }
}

void DeviceSorts::count(const ResourceSlice& slice, const Device& device, const Taken& taken, Counts& counts) const {
  if (!device.is_shareable() && taken.contains({slice.driver, slice.pool, device.name})) return;
  for (std::size_t sort = 0; sort < size(); ++sort) {
    if (sorts_[sort].has(device)) counts[sort] += device.is_shareable() ? HUGE_VAL : 1;
  }
}

std::optional<std::size_t> DeviceSorts::sort_for(std::string_view resource) const {
  const auto found = by_resource_.find(std::string(resource));
  return found != by_resource_.end() ? std::optional(found->second) : std::nullopt;
}

DeviceSorts::Counts DeviceSorts::taken_by(const QueueEntry& entry, const Cluster& cluster) const {
  constexpr double kJustUnderOne = 1 - 1e-12;  // So that rounding never makes the parts more than the whole.
  Counts counts(size());
  if (!entry.pod->resource_claims || !entry.profile->runs(Plugin::kDynamicResources, Stage::kPreFilter) ||
      !entry.profile->runs(Plugin::kDynamicResources, Stage::kFilter))
    return counts;
  for (const auto& [name, claim, spec] : find_claims_of(entry, cluster).claims) {
    double part = 1;
    if (claim != nullptr) {
      const auto pods = pods_by_claim_.find(claim->key);
      if (claim->allocation || pods == pods_by_claim_.end()) continue;
      if (pods->second > 1) part = kJustUnderOne / pods->second;
    }
    for (const std::vector<DeviceRequest>& alternatives : spec->requests) {
      for (std::size_t sort = 0; sort < size(); ++sort) {
        std::int64_t fewest = kMostDevicesInAClaim;
        for (const DeviceRequest& each : alternatives)
          fewest = std::min(fewest, each.admin_access || !sorts_[sort].covers(each) ? 0 : each.count.value_or(1));
        counts[sort] = std::min<double>(counts[sort] + part * static_cast<double>(fewest), kMostDevicesInAClaim);
      }
    }
  }
  return counts;
}

DeviceSorts::Counts DeviceSorts::free_on(const Node& node, std::span<const Record> own) const {
  Counts counts(size());
  if (counts.empty()) return counts;
  const auto add_those_of = [&](const std::string& name) {
    if (const auto found = free_.find(name); found != free_.end())
      std::ranges::transform(counts, found->second, counts.begin(), std::plus());
  };
  add_those_of("");
  if (own.empty()) add_those_of(node.name);
  Taken taken;
  for (const Record& record : own) {
    if (const auto* claim = std::get_if<ResourceClaim>(&record)) take(claim->allocation.value(), taken);
  }
  for (const Record& record : own) {
    if (const auto* slice = std::get_if<ResourceSlice>(&record)) {
      for (const Device& device : slice->devices) count(*slice, device, taken, counts);
    }
  }
  const double most_for_its_pods = static_cast<double>(node.allocatable.pods) * kMostDevicesInAClaim;
  for (double& each : counts) each = std::isinf(each) ? most_for_its_pods : each;
  return counts;
}

}  // namespace stowage::whatif
