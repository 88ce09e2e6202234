#include "host/rules/devices/inventory.h"

#include <algorithm>
#include <numeric>

#include "host/pack/listed_nodes.h"
#include "model/device_lookup.h"
#include "model/sort_unique.h"

namespace stowage::host {

std::vector<NodeId> nodes_within(const NodeReach& reach, NodeTable& nodes) {
  if (!reach.node.empty()) {
    const NodeId node = nodes.find(reach.node);
    return std::vector<NodeId>(node == kNoNode ? 0 : 1, node);
  }
  std::optional<std::vector<NodeId>> found =
      reach.terms.size() == 1 ? listed_by(reach.terms.front(), nodes) : std::nullopt;
  if (!found) found = nodes.occupied_rows();
  sort_unique(*found);
  std::erase_if(*found, [&](NodeId node) { return !reach.has(nodes[node]); });
  return *std::move(found);
}

DeviceInventory::DeviceInventory(const Catalog& catalog, NodeTable& nodes, DeviceKinds& kinds)
    : nodes_(nodes), kinds_(kinds), slices_(slices_in_order(catalog)), shelves_(slices_.size()) {
  std::size_t devices = 0;
  for (const ResourceSlice* slice : slices_) devices += slice->devices.size();
  units_.reserve(devices);
  units_by_name_.resize(devices);
  std::iota(units_by_name_.begin(), units_by_name_.end(), 0);
  pools_.reserve(slices_.size());
  for (std::uint32_t first = 0, end = 0; first < slices_.size(); first = end) {
    while (end < slices_.size() && slices_[end]->is_in_pool_of(*slices_[first])) ++end;
    add_pool(first, end);
  }
}

void DeviceInventory::add_pool(std::uint32_t first_slice, std::uint32_t end_slice) {
  const auto first = static_cast<std::uint32_t>(units_.size());
  for (std::uint32_t i = first_slice; i < end_slice; ++i) {
    shelves_[i] = {static_cast<std::uint32_t>(units_.size()), static_cast<std::uint32_t>(counters_.size())};
    for (const Device& device : slices_[i]->devices)
      units_.push_back({&device, i, 0, 0, kinds_.kind_of(device, *slices_[i])});
    for (const DeviceCounter& counter : slices_[i]->counters) counters_.push_back({counter.amount, i});
  }
  for (Unit& unit : std::span(units_).subspan(first)) find_counters(unit, first_slice, end_slice);
  pools_[{slices_[first_slice]->driver, slices_[first_slice]->pool}] = {first, units_.size()};

  const auto name_of = [&](std::uint32_t unit) -> const std::string& { return units_[unit].device->name; };
  const auto by_name = std::span(units_by_name_).subspan(first, units_.size() - first);
  std::ranges::sort(by_name, {}, name_of);
  if (std::ranges::adjacent_find(by_name, {}, name_of) == by_name.end()) return;
  for (std::uint32_t i = first_slice; i < end_slice; ++i) shelves_[i].pool_repeats_names = true;
}

void DeviceInventory::find_counters(Unit& unit, std::uint32_t first_slice, std::uint32_t end_slice) {
  const auto of_pool = std::span(slices_).subspan(first_slice, end_slice - first_slice);
  for (const DeviceCounter& wanted : unit.device->consumes) {
    const ResourceSlice* owner = slice_with_counters(wanted.set, *slices_[unit.slice], of_pool);
    const std::span<const DeviceCounter> offered =
        owner != nullptr ? owner->counters : std::span<const DeviceCounter>();
    const auto found = std::ranges::find_if(
        offered, [&](const DeviceCounter& each) { return each.name == wanted.name && each.set == wanted.set; });
    unit.lacks_counters |= found == offered.end();
    if (found == offered.end()) continue;
    const std::size_t slice =
        owner == slices_[unit.slice] ? unit.slice : first_slice + (std::ranges::find(of_pool, owner) - of_pool.begin());
    unit.counters.emplace_back(shelves_[slice].first_counter + (found - offered.begin()), wanted.amount);
  }
}

void DeviceInventory::count(const DeviceAllocation& allocation, int sign) {
  changed_slices_.clear();
  for (const DeviceResult& result : allocation.results) {
    const auto pool = pools_.find(std::pair<std::string_view, std::string_view>(result.driver, result.pool));
    if (result.admin_access || pool == pools_.end()) continue;
    const auto by_name =
        std::span(units_by_name_).subspan(pool->second.first, pool->second.second - pool->second.first);
    const auto name_of = [&](std::uint32_t unit) -> const std::string& { return units_[unit].device->name; };
    for (auto unit = std::ranges::lower_bound(by_name, result.device, {}, name_of);
         unit != by_name.end() && name_of(*unit) == result.device; ++unit) {
      count(result, units_[*unit], sign);
    }
  }
  changed_slices_.erase(std::unique(changed_slices_.begin(), changed_slices_.end()), changed_slices_.end());
  for (const std::uint32_t slice : changed_slices_) {
    for (Site* site : shelves_[slice].sites) {
      const DeviceStock* before = std::exchange(site->stock, stock_of(*site, site->stock->layout));
      if (site->stock != before) log_.insert(log_.end(), site->nodes.begin(), site->nodes.end());
    }
  }
}

void DeviceInventory::count(const DeviceResult& result, Unit& unit, int sign) {
  changed_slices_.push_back(unit.slice);
  const std::vector<DeviceCapacity>& capacities = unit.device->capacities;
  for (const auto& [name, amount] : result.consumed) {
    const auto capacity = std::ranges::find(capacities, name, &DeviceCapacity::name);
    unit.consumed.resize(capacities.size());
    if (capacity != capacities.end()) unit.consumed[capacity - capacities.begin()] += sign * amount;
  }
  const bool was_in_use = unit.holders + unit.shares > 0;
  (result.share_id ? unit.shares : unit.holders) += sign;
  if ((unit.holders + unit.shares > 0) == was_in_use) return;
  for (const auto& [counter, amount] : unit.counters) {
    counters_[counter].left -= sign * amount;
    changed_slices_.push_back(counters_[counter].slice);
  }
}

std::vector<DeviceInventory::SliceList> DeviceInventory::slices_by_row() {
  std::vector<SliceList> by_row(nodes_.rows());
  for (std::uint32_t slice = 0; slice < slices_.size(); ++slice) {
    const NodeReach* last = nullptr;
    const auto add = [&](const NodeReach& reach) {
      if (last != nullptr && *last == reach) return;
      last = &reach;
      for (const NodeId node : nodes_within(reach, nodes_)) {
        if (by_row[node].empty() || by_row[node].back() != slice) by_row[node].push_back(slice);
      }
    };
    if (slices_[slice]->reach) {
      add(*slices_[slice]->reach);
    } else {
      for (const Device& device : slices_[slice]->devices) add(*device.reach);
    }
  }
  return by_row;
}

void DeviceInventory::make_sites() {
  const std::vector<SliceList> by_row = slices_by_row();
  const auto is_for_many = [&](std::uint32_t slice) {
    return slices_[slice]->reach && slices_[slice]->reach->node.empty();
  };
  absl::flat_hash_map<SliceList, Site*> shared;
  site_by_row_.resize(nodes_.rows());
  for (NodeId node{}; node < nodes_.rows(); ++node) {
    Site* own = nullptr;
    Site*& site = std::ranges::all_of(by_row[node], is_for_many) ? shared[by_row[node]] : own;
    if (site == nullptr) site = &make_site({by_row[node].data(), by_row[node].size()}, nodes_[node]);
    if (!nodes_.is_vacant(node)) site->nodes.push_back(node);
    site_by_row_[node] = site;
  }
}

DeviceInventory::Site& DeviceInventory::make_site(std::span<const std::uint32_t> slices, const Node& node) {
  Site& site = sites_.emplace_back();
  layout_.slots.clear();
  layout_.pools.clear();
  layout_.slice_of_counter.clear();
  while (!slices.empty()) {
    SliceList newest{slices.front()};
    for (slices = slices.subspan(1);
         !slices.empty() && slices_[slices.front()]->is_in_pool_of(*slices_[newest.front()]);
         slices = slices.subspan(1)) {
      const auto order = slices_[slices.front()]->generation <=> slices_[newest.front()]->generation;
      if (order > 0) newest.clear();
      if (order >= 0) newest.push_back(slices.front());
    }
    add_slots({newest.data(), newest.size()}, node, site);
  }
  number_values(site);
  site.stock = stock_of(site, &*layouts_.insert(layout_).first);
  return site;
}

void DeviceInventory::add_slots(std::span<const std::uint32_t> of_pool, const Node& node, Site& site) {
  Site::Pool& pool = site.pools.emplace_back(Site::Pool{slices_[of_pool.front()]});
  absl::flat_hash_set<std::string_view> names;
  for (const std::uint32_t slice : of_pool) {
    Shelf& shelf = shelves_[slice];
    shelf.sites.push_back(&site);
    const auto first_of_slice = static_cast<std::uint32_t>(site.units.size());
    for (std::uint32_t i = 0; i < slices_[slice]->devices.size(); ++i) {
      const Unit& unit = units_[site.units.emplace_back(shelf.first_unit + i)];
      if (shelf.pool_repeats_names && pool.repeated_name.empty() && !names.insert(unit.device->name).second)
        pool.repeated_name = unit.device->name;
      DeviceLayout::Slot& slot = layout_.slots.emplace_back(DeviceLayout::Slot{
          unit.kind, first_of_slice, slices_[slice]->reach || unit.device->reach->has(node), unit.lacks_counters});
      for (const auto& [counter, amount] : unit.counters)
        slot.counters.emplace_back(place_of_counter(counter, site), amount);
    }
  }
  layout_.pools.push_back({static_cast<std::uint32_t>(layout_.slots.size()),
                           std::ssize(of_pool) != pool.first_slice->slices_in_pool, !pool.repeated_name.empty()});
}

/// A site has all of a slice's counters or none.
std::uint32_t DeviceInventory::place_of_counter(std::uint32_t counter, Site& site) {
  const std::uint32_t slice = counters_[counter].slice;
  const std::uint32_t first = shelves_[slice].first_counter;
  const auto place = static_cast<std::uint32_t>(std::ranges::find(site.counters, first) - site.counters.begin());
  if (place == site.counters.size()) {
    for (std::uint32_t i = 0; i < slices_[slice]->counters.size(); ++i) site.counters.push_back(first + i);
    layout_.slice_of_counter.resize(site.counters.size(), place);
    if (shelves_[slice].sites.empty() || shelves_[slice].sites.back() != &site) shelves_[slice].sites.push_back(&site);
  }
  return place + (counter - first);
}

void DeviceInventory::number_values(const Site& site) {
  std::vector<const cel::Attribute*> seen;
  for (const std::string_view attribute : kinds_.constrained_attributes()) {
    const std::string name(attribute);
    seen.clear();
    for (std::size_t slot = 0; slot < site.units.size(); ++slot) {
      const auto& attributes = units_[site.units[slot]].device->traits.attributes;
      const auto own = attributes.find(name);
      std::uint32_t& number = layout_.slots[slot].values.emplace_back(0);
      if (own == attributes.end()) continue;
      number = 1 + (std::ranges::find_if(seen, [&](const auto* each) { return *each == own->second; }) - seen.begin());
      if (number > seen.size()) seen.push_back(&own->second);
    }
  }
}

const DeviceStock* DeviceInventory::stock_of(const Site& site, const DeviceLayout* layout) {
  stock_.layout = layout;
  stock_.is_taken.resize(site.units.size());
  stock_.consumed.clear();
  for (std::uint32_t slot = 0; slot < site.units.size(); ++slot) {
    const Unit& unit = units_[site.units[slot]];
    stock_.is_taken[slot] = unit.holders > 0;
    if (unit.shares > 0) stock_.consumed.emplace_back(slot, unit.consumed);
  }
  stock_.counters_left.clear();
  for (const std::uint32_t counter : site.counters) stock_.counters_left.push_back(counters_[counter].left);
  return &*stocks_.insert(stock_).first;
}

}  // namespace stowage::host
