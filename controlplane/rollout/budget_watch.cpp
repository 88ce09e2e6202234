#include "controlplane/rollout/budget_watch.h"

#include <algorithm>

namespace stowage::rollout {

BudgetWatch::BudgetWatch(Cluster& cluster, const PodOwners& owners, const LivePods& pods)
    : catalog_(cluster.catalog), api_(cluster, owners), least_healthy_(api_.statuses().size(), INT64_MAX) {
  for (const BudgetStatus& status : api_.statuses()) healthy_.push_back(status.healthy);
  for (const LivePod& each : pods.all()) {
    if (each.is_ready() == each.was_ready) continue;
    for (const std::size_t budget : api_.budgets_of(each.pod)) healthy_[budget] += each.is_ready() ? 1 : -1;
  }
  for (std::size_t budget = 0; budget < healthy_.size(); ++budget) write_status(budget);
}

void BudgetWatch::count(const Pod& pod, int sign) {
  for (const std::size_t budget : api_.budgets_of(pod)) {
    healthy_[budget] += sign;
    if (sign < 0) least_healthy_[budget] = std::min(least_healthy_[budget], healthy_[budget]);
    write_status(budget);
  }
}

void BudgetWatch::write_status(std::size_t budget) {
  const BudgetStatus& status = api_.statuses()[budget];
  // A status may allow less than its counts say, as it does while evictions are under way.
  const std::int64_t spare = status.allowed > 0 ? status.allowed + healthy_[budget] - status.healthy
                                                : healthy_[budget] - std::max(status.healthy, status.desired_healthy);
  const auto allowed = static_cast<std::int32_t>(status.has_unscalable_pod ? 0 : std::max<std::int64_t>(0, spare));
  if (allowed == status.budget->allowed) return;
  DisruptionBudget changed = *status.budget;
  changed.allowed = allowed;
  catalog_.put(std::move(changed));
}

std::vector<BudgetBreach> BudgetWatch::breaches() const {
  std::vector<BudgetBreach> found;
  for (std::size_t budget = 0; budget < healthy_.size(); ++budget) {
    const BudgetStatus& status = api_.statuses()[budget];
    if (least_healthy_[budget] < status.desired_healthy)
      found.push_back({status.budget->key, status.desired_healthy, least_healthy_[budget]});
  }
  return found;
}

}  // namespace stowage::rollout
