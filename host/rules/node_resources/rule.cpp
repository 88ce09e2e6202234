#include "host/rules/node_resources/rule.h"

#include <algorithm>

#include "model/device_lookup.h"

namespace stowage::host {
namespace {

bool uses_stand_ins(const QueueEntry& entry) { return entry.pod->spec->requests.use_stand_ins(); }

kernels::Strategy kernel_strategy(FitStrategy strategy) {
  if (strategy == FitStrategy::kLeastAllocated) return kernels::Strategy::kLeastAllocated;
  return strategy == FitStrategy::kMostAllocated ? kernels::Strategy::kMostAllocated : kernels::Strategy::kCurve;
}

}  // namespace

NodeResources::NodeResources(const RuleContext& context)
    : table_(context.packed.resources()),
      columns_(context.packed.columns()),
      catalog_(context.catalog),
      stand_ins_matter_(context.bound_pods.any_uses_stand_ins() || std::ranges::any_of(context.queue, uses_stand_ins)) {
}

void NodeResources::compile_demand(const QueueEntry& entry, DemandDraft& draft) {
  const Requests& requests = entry.pod->spec->requests;
  const Profile& profile = *entry.profile;
  const bool filters = profile.runs(Plugin::kNodeResourcesFit, Stage::kFilter);
  draft.needs.push_back(
      {.column = table_.column_for(kPods, false, false), .amount = filters ? 1 : kernels::kLeastFree});
  requests.ask.for_each([&](std::string_view resource, std::int64_t amount) {
    if (!filters || profile.ignores(resource)) return;
    const bool may_be_left_to_devices = class_of_resource(resource, catalog_) != nullptr;
    draft.needs.push_back(
        {.column = table_.column_for(resource, false, false, may_be_left_to_devices), .amount = amount});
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

void NodeResources::add_score_row(Rows& rows, std::string_view resource, int weight, const Resources& ask,
                                  bool with_stand_ins) {
  const std::int64_t amount = ask.amount(resource);
  if (amount == 0 && resource != kCpu && resource != kMemory && resource != kEphemeralStorage) return;
  rows.push_back({table_.column_for(resource, with_stand_ins, true), static_cast<std::uint32_t>(weight), amount});
}

std::uint32_t NodeResources::curve_of(const Profile& profile) {
  const auto [entry, is_new] = curves_.try_emplace(&profile, columns_.curves.size());
  for (int percent = 0; is_new && percent < kernels::kCurvePoints; ++percent) {
    columns_.curves.push_back(profile.curve_at(percent));
  }
  return entry->second;
}

void NodeResources::Trial::begin_moves(const Attempt<NodeResources>& attempt, std::span<const PodOnNode> pods) {
  const kernels::ResourceBlock resources = attempt.rule.columns_.resources.block();
  has_moves_ = true;
  free_.resize(needs_.size());
  for (std::size_t i = 0; i < needs_.size(); ++i) {
    free_[i] = resources.free[resources.at(needs_[i], attempt.node)];
    if (free_[i] != kernels::kLeastFree) continue;  // Where a sum was cut off.
    free_[i] = resources.allocatable[resources.at(needs_[i], attempt.node)];
    for (const PodOnNode& pod : pods) free_[i] -= pod.load->footprint[needs_[i].column];
  }
}

NodeVerdict NodeResources::Trial::judge(const Attempt<NodeResources>& attempt, Plugin) const {
  const kernels::ResourceBlock resources = attempt.rule.columns_.resources.block();
  NodeVerdict verdict{NodeVerdict::Kind::kRefused, true};
  for (std::size_t i = 0; i < needs_.size(); ++i) {
    if (is_short(attempt, i)) verdict.short_columns.push_back(needs_[i].column);
    verdict.might_yield &= i == 0 || needs_[i].amount <= resources.allocatable[resources.at(needs_[i], attempt.node)];
  }
  return verdict;
}

void NodeResources::give_back(const PodStep& step) {
  if (table_.credit(step.pod.load->footprint, step.node)) return;
  table_.clear(step.node);
  for (const PodOnNode& pod : step.others()) table_.debit(pod.load->footprint, step.node);
}

void NodeResources::add_holdings(const PodSpec& spec, std::vector<Holding>& holdings) {
  const Holding::Supply allocatable = [](std::string_view resource, const Profile& profile, const Node& node) {
    const bool is_checked = profile.runs(Plugin::kNodeResourcesFit, Stage::kFilter) && !profile.ignores(resource);
    return is_checked ? std::optional(node.allocatable.amount(resource)) : std::nullopt;
  };
  spec.requests.held.for_each([&](std::string_view resource, std::int64_t amount) {
    holdings.push_back({allocatable, resource, {}, amount});
  });
}

void NodeResources::add_to(RefusalCensus& census, const ClassCore& core, const Compiled&) const {
  const auto needs = core.needs_in(columns_);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    if (census.shortages[i] > 0) census.tally.add(shortage_of(table_.name_of(needs[i].column)), census.shortages[i]);
  }
}

}  // namespace stowage::host
