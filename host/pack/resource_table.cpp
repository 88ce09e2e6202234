#include "host/pack/resource_table.h"

#include <algorithm>
#include <atomic>

namespace stowage::host {

constexpr std::int64_t kAmpleAmount = std::int64_t{1} << 40;

static std::int64_t Resources::*field_for(std::string_view resource) {
  if (resource == kCpu) return &Resources::cpu;
  if (resource == kMemory) return &Resources::memory;
  if (resource == kPods) return &Resources::pods;
  return resource == kEphemeralStorage ? &Resources::ephemeral_storage : nullptr;
}

std::vector<std::size_t> ResourceTable::scored_columns() const {
  std::vector<std::size_t> scored;
  for (std::size_t column = 0; column < layout_.size(); ++column) {
    if (layout_[column].scored) scored.push_back(column);
  }
  return scored;
}

std::uint32_t ResourceTable::column_for(std::string_view resource, bool with_stand_ins, bool scored,
                                        bool ample_if_unlisted) {
  auto column = std::ranges::find_if(layout_, [&](const Column& each) {
    return each.resource == resource && each.with_stand_ins == with_stand_ins &&
           each.ample_if_unlisted == ample_if_unlisted;
  });
  is_stale_ |= column == layout_.end() || (scored && !column->scored);
  if (column == layout_.end())
    column =
        layout_.insert(column, {std::string(resource), with_stand_ins, false, field_for(resource), ample_if_unlisted});
  column->scored |= scored;
  return static_cast<std::uint32_t>(column - layout_.begin());
}

void ResourceTable::pack() {
  const auto scope = nodes_.time_packing();
  columns_.resize(layout_.size(), nodes_.capacity());
  std::atomic<bool> wide = false;
  nodes_.for_each_in_parallel([&](NodeId id, const Node& node) {
    if (fill_row(id, node)) wide = true;
  });
  for (const NodeId node : nodes_.vacated()) vacate(node);
  columns_.wide = wide;
  is_stale_ = false;
}

void ResourceTable::repack(NodeId node) {
  if (nodes_.is_vacant(node)) return vacate(node);
  is_stale_ |= fill_row(node, nodes_[node]) && !columns_.wide;
}

bool ResourceTable::fill_row(NodeId id, const Node& node) {
  bool wide = false;
  for (std::size_t column = 0; column < layout_.size(); ++column) {
    const std::size_t i = column * columns_.stride + id;
    const bool is_ample = layout_[column].ample_if_unlisted && !node.allocatable.lists(layout_[column].resource);
    const std::int64_t amount = is_ample ? kAmpleAmount : layout_[column].in(node.allocatable);
    columns_.free[i] = columns_.allocatable[i] = amount;
    if (!layout_[column].scored) continue;
    wide |= amount >= kernels::kWideAmount;
    columns_.capacity[i] = static_cast<double>(amount);
    columns_.reciprocal[i] = amount > 0 ? 1 / columns_.capacity[i] : 0;
  }
  if (const Requests* total = bound_pods_.total_on(nodes_.index_of(id))) {
    debit(footprint(*total), id);
    return wide;
  }
  bound_pods_.for_each_on(nodes_.index_of(id),
                          [&](const BoundPod& bound_pod) { debit(footprint(bound_pod.pod->spec->requests), id); });
  return wide;
}

void ResourceTable::vacate(NodeId node) {
  for (std::size_t column = 0; column < layout_.size(); ++column) {
    const std::size_t i = column * columns_.stride + node;
    columns_.free[i] = kernels::kVacant;
    columns_.allocatable[i] = 1;
    columns_.capacity[i] = columns_.reciprocal[i] = 1;
  }
}

Footprint ResourceTable::footprint(const Requests& requests) const {
  Footprint footprint;
  for (const Column& column : layout_) {
    footprint.push_back(column.in(column.with_stand_ins ? requests.held_scored : requests.held));
  }
  return footprint;
}

bool ResourceTable::credit(const Footprint& footprint, NodeId node) {
  for (std::size_t column = 0; column < footprint.size(); ++column) {
    std::int64_t& free = columns_.free[column * columns_.stride + node];
    if (free == kernels::kLeastFree) return false;
    free += footprint[column];
  }
  return true;
}

void ResourceTable::clear(NodeId node) {
  for (std::size_t i = node; i < columns_.free.size(); i += columns_.stride) columns_.free[i] = columns_.allocatable[i];
}

void ResourceTable::debit(const Footprint& footprint, NodeId node) {
  const std::size_t stride = columns_.stride;
  std::size_t at = node;
  for (const std::int64_t amount : footprint) {
    std::int64_t& free = columns_.free[std::exchange(at, at + stride)];
    free = std::max(free, kernels::kLeastFree + amount) - amount;
  }
}

}  // namespace stowage::host
