#include "host/pack/bound_pods.h"

#include <algorithm>

#include "host/pack/group_by.h"

namespace stowage::host {

std::vector<BoundPod> BoundPods::list(std::size_t nodes) const {
  std::vector<BoundPod> all;
  for (NodeIndex node{}; node < nodes; ++node) for_each_on(node, [&](const BoundPod& each) { all.push_back(each); });
  return all;
}

std::shared_ptr<const BudgetIndex> BoundPods::budgets_in(const Catalog& catalog) {
  auto index = std::make_shared<BudgetIndex>();
  catalog.for_each<DisruptionBudget>([&](const DisruptionBudget& budget) {
    if (!budget.selector.empty()) index->add(&budget, budget.ns(), budget.selector);
  });
  return index;
}

ListedPods::ListedPods(const Backlog& backlog) : all_(backlog.bound_pods()) {
  if (all_.empty()) return;
  std::vector<std::uint32_t> nodes(all_.size());
  std::ranges::transform(all_, nodes.begin(), &BoundPod::node);
  group_by(nodes, backlog.nodes().size(), std::identity(), by_node_, starts_);
  for (const BoundPod& each : all_) {
    if (specs_.empty() || specs_.back() != each.pod->spec.get()) specs_.push_back(each.pod->spec.get());
  }
}

void ListedPods::for_each_on(NodeIndex node, Visitor visit) const {
  if (all_.empty()) return;
  // Each pod is a few cache misses, which this lets overlap.
  for (std::uint32_t i = starts_[node]; i < starts_[node + 1]; ++i) __builtin_prefetch(&all_[by_node_[i]].pod->spec);
  for (std::uint32_t i = starts_[node]; i < starts_[node + 1]; ++i) visit(all_[by_node_[i]]);
}

std::int32_t ListedPods::lowest_priority(const Priorities& priorities) const {
  std::int32_t lowest = INT32_MAX;
  for (const PodSpec* spec : specs_) lowest = std::min(lowest, priorities.priority_of(*spec));
  return lowest;
}

bool ListedPods::any_uses_stand_ins() const {
  return std::ranges::any_of(specs_, [](const PodSpec* spec) { return spec->requests.use_stand_ins(); });
}

}  // namespace stowage::host
