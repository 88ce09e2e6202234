#include "model/device_lookup.h"

#include <algorithm>
#include <tuple>

namespace stowage {
namespace {

bool rule_selects(const DeviceTaintRule& rule, const Device& device, const ResourceSlice& slice,
                  const Catalog& catalog) {
  const auto allows = [](const std::string& wanted, const std::string& name) {
    return wanted.empty() || wanted == name;
  };
  const auto all_match = [&](const std::vector<DeviceSelector>& selectors) {
    return std::ranges::all_of(selectors, [&](const DeviceSelector& each) {
      return each.compiled && each.compiled->judge(device.traits).matches;
    });
  };
  if (!allows(rule.driver, slice.driver) || !allows(rule.pool, slice.pool) || !allows(rule.device, device.name))
    return false;
  const auto* device_class = catalog.find<DeviceClass>(rule.device_class);
  return (device_class != nullptr ? all_match(device_class->selectors) : rule.device_class.empty()) &&
         all_match(rule.selectors);
}

}  // namespace

const DeviceClass* class_of_resource(std::string_view resource, const Catalog& catalog) {
  const auto rank = [](const DeviceClass& each) {
    return std::pair(-each.created.value_or(INT64_MAX), std::string_view(each.key));
  };
  const DeviceClass* found = nullptr;
  catalog.for_each<DeviceClass>([&](const DeviceClass& each) {
    if (each.extended_resource == resource && (found == nullptr || rank(each) < rank(*found))) found = &each;
  });
  return found;
}

std::vector<const ResourceSlice*> slices_in_order(const Catalog& catalog) {
  std::vector<const ResourceSlice*> slices;
  catalog.for_each<ResourceSlice>([&](const ResourceSlice& each) { slices.push_back(&each); });
  std::ranges::sort(slices, {}, [](const auto* each) { return std::tie(each->driver, each->pool, each->key); });
  return slices;
}

const ResourceSlice* slice_with_counters(const std::string& set, const ResourceSlice& own,
                                         std::span<const ResourceSlice* const> of_pool) {
  const auto has_it = [&](const ResourceSlice* slice) {
    return slice->generation == own.generation &&
           std::ranges::find(slice->counters, set, &DeviceCounter::set) != slice->counters.end();
  };
  if (has_it(&own)) return &own;
  const auto other = std::ranges::find_if(of_pool, has_it);
  return other != of_pool.end() ? *other : nullptr;
}

std::vector<Taint> taints_of(const Device& device, const ResourceSlice& slice, const Catalog& catalog) {
  std::vector<Taint> taints = device.taints;
  catalog.for_each<DeviceTaintRule>([&](const DeviceTaintRule& rule) {
    if (rule.taint && rule_selects(rule, device, slice, catalog)) taints.push_back(*rule.taint);
  });
  return taints;
}

}  // namespace stowage
