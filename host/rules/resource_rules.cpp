#include "host/rules/resource_rules.h"

#include <algorithm>

namespace stowage::host {
namespace {

bool uses_stand_ins(const Pod* pod) {
  const Requests& requests = pod->spec->requests;
  return requests.held.cpu != requests.held_scored.cpu || requests.held.memory != requests.held_scored.memory;
}

kernels::Strategy kernel_strategy(FitStrategy strategy) {
  if (strategy == FitStrategy::kLeastAllocated) return kernels::Strategy::kLeastAllocated;
  return strategy == FitStrategy::kMostAllocated ? kernels::Strategy::kMostAllocated : kernels::Strategy::kCurve;
}

}  // namespace

ResourceCompiler::ResourceCompiler(const Backlog& backlog, kernels::Columns& columns)
    : columns_(columns),
      stand_ins_matter_(std::ranges::any_of(backlog.residents(), uses_stand_ins, &Resident::pod) ||
                        std::ranges::any_of(backlog.queue(), uses_stand_ins, &QueueEntry::pod)) {}

void ResourceCompiler::compile(const Requests& requests, const Profile& profile, DemandDraft& draft) {
  const bool filters = profile.runs(Plugin::kNodeResourcesFit, Stage::kFilter);
  draft.needs.push_back({.column = column_for(kPods, false), .amount = filters ? 1 : INT64_MIN});
  requests.ask.for_each([&](std::string_view resource, std::int64_t amount) {
    if (!filters || profile.ignores(resource)) return;
    draft.needs.push_back({.column = column_for(resource, false), .amount = amount});
  });

  kernels::Demand& demand = draft.demand;
  demand.fit_weight = static_cast<double>(profile.weight(Plugin::kNodeResourcesFit));
  if (demand.fit_weight > 0) {
    for (const auto& [resource, weight] : profile.fit_resources) {
      const bool with_stand_ins = stand_ins_matter_ && (resource == kCpu || resource == kMemory);
      add_score_row(draft.fit, resource, weight, requests.ask_scored, with_stand_ins);
    }
    demand.strategy = kernel_strategy(profile.fit_strategy);
    if (demand.strategy == kernels::Strategy::kCurve) demand.curve = curve_of(profile);
  }

  const auto is_asked = [&](const std::string& resource) { return requests.ask.amount(resource) > 0; };
  if (std::ranges::any_of(profile.balanced_resources, is_asked)) {
    demand.balance_weight = static_cast<double>(profile.weight(Plugin::kBalancedAllocation));
  }
  if (demand.balance_weight > 0) {
    for (const std::string& resource : profile.balanced_resources) {
      add_score_row(draft.balance, resource, 1, requests.ask, false);
    }
  }
}

void ResourceCompiler::add_score_row(Rows& rows, std::string_view resource, int weight, const Resources& ask,
                                     bool with_stand_ins) {
  const std::int64_t amount = ask.amount(resource);
  if (amount == 0 && resource != kCpu && resource != kMemory && resource != kEphemeralStorage) return;
  rows.push_back({column_for(resource, with_stand_ins), static_cast<std::uint32_t>(weight), amount});
  layout_[rows.back().column].scored = true;
}

std::uint32_t ResourceCompiler::column_for(std::string_view resource, bool with_stand_ins) {
  auto column = std::ranges::find_if(
      layout_, [&](const Column& each) { return each.resource == resource && each.with_stand_ins == with_stand_ins; });
  if (column == layout_.end()) column = layout_.insert(column, {resource, with_stand_ins});
  return static_cast<std::uint32_t>(column - layout_.begin());
}

std::uint32_t ResourceCompiler::curve_of(const Profile& profile) {
  const auto [entry, is_new] = curves_.try_emplace(&profile, columns_.curves.size());
  for (int percent = 0; is_new && percent < kernels::kCurvePoints; ++percent) {
    columns_.curves.push_back(profile.curve_at(percent));
  }
  return entry->second;
}

void ResourceCompiler::pack(const NodeTable& nodes) {
  const auto scope = nodes.time_packing();
  kernels::ResourceColumns& resources = columns_.resources;
  resources.resize(layout_.size(), nodes.size());
  nodes.for_each_in_parallel([&](NodeId id, const Node& node) {
    for (std::size_t column = 0; column < layout_.size(); ++column) {
      resources.allocatable[column * resources.stride + id] = node.allocatable.amount(layout_[column].resource);
    }
  });
  resources.free = resources.allocatable;
  for (std::size_t column = 0; column < layout_.size(); ++column) {
    if (!layout_[column].scored) continue;
    for (std::size_t i = column * resources.stride; i < (column + 1) * resources.stride; ++i) {
      resources.wide |= resources.allocatable[i] >= kernels::kWideAmount;
      resources.capacity[i] = static_cast<double>(resources.allocatable[i]);
      resources.reciprocal[i] = resources.capacity[i] > 0 ? 1 / resources.capacity[i] : 0;
    }
  }
}

Footprint ResourceCompiler::footprint(const Requests& requests) const {
  Footprint footprint;
  for (const Column& column : layout_) {
    footprint.push_back((column.with_stand_ins ? requests.held_scored : requests.held).amount(column.resource));
  }
  return footprint;
}

}  // namespace stowage::host
