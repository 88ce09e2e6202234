#include "controlplane/eviction.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace stowage {
namespace {

bool is_healthy_pod(const Pod& pod) { return !pod.node_name.empty() && !pod.is_unready && !pod.terminating; }

/// The sum of what the pods' controllers want. Pods without a controller add nothing.
std::int64_t expected_scale(const std::vector<const Pod*>& pods, const PodOwners& owners, BudgetStatus& status) {
  using enum Workload::Kind;
  absl::flat_hash_set<const Workload*> counted;
  std::int64_t scale = 0;
  const Owner* known = nullptr;  // Replicas follow each other.
  for (const Pod* pod : pods) {
    const Owner& owner = pod->owner;
    if (owner.kind.empty() || (known != nullptr && *known == owner)) continue;
    if (is_of_kind(owner, kJob) || is_of_kind(owner, kDaemonSet) || owner.kind == "Node") {
      status.has_unscalable_pod = true;
      return 0;
    }
    const Workload* workload = owners.deployment_of(*pod);
    if (workload == nullptr) workload = owners.controller_of(*pod);
    if (workload == nullptr) {
      status.has_guessed_scale = true;
      scale += pod->finished || pod->terminating ? 0 : 1;
    } else {
      known = &owner;
      if (counted.insert(workload).second) scale += owners.scale_of(*workload);
    }
  }
  return scale;
}

void set_spare(std::int64_t spare, BudgetStatus& status) {
  status.spare = spare;
  status.allowed = status.expects_pods ? std::max<std::int64_t>(0, spare) : 0;
}

void work_out_status(const std::vector<const Pod*>& pods, const PodOwners& owners, BudgetStatus& status) {
  const std::optional<Portion>& least = status.budget->least_available;
  const std::optional<Portion>& most = status.budget->most_unavailable;
  std::int64_t expected = 0;
  if (most) {
    expected = expected_scale(pods, owners, status);
    status.desired_healthy = std::max<std::int64_t>(0, expected - most->of(expected));
  } else if (least) {
    expected = least->is_percentage ? expected_scale(pods, owners, status) : std::ssize(pods);
    status.desired_healthy = least->of(expected);
  }
  status.healthy = std::ranges::count_if(pods, [](const Pod* pod) { return is_healthy_pod(*pod); });
  status.expects_pods = expected > 0;
  set_spare(status.healthy - status.desired_healthy, status);
}

}  // namespace

EvictionApi::EvictionApi(const Cluster& cluster, const PodOwners& owners, std::span<const Pod> uncreated) {
  cluster.catalog.for_each<DisruptionBudget>([&](const DisruptionBudget& each) {
    if (each.has_selector) statuses_.push_back({&each});
  });
  if (statuses_.empty()) return;
  std::ranges::sort(statuses_, {}, [](const BudgetStatus& each) -> const std::string& { return each.budget->key; });
  for (std::size_t i = 0; i < statuses_.size(); ++i)
    index_.add(i, statuses_[i].budget->ns(), statuses_[i].budget->selector);

  std::vector<std::vector<const Pod*>> covered(statuses_.size());
  std::vector<std::size_t> budgets;
  const Pod* previous = nullptr;
  const auto cover = [&](const Pod& pod) {
    if (previous == nullptr || previous->ns != pod.ns || previous->labels != pod.labels) budgets = budgets_of(pod);
    previous = &pod;
    for (const std::size_t i : budgets) covered[i].push_back(&pod);
  };
  std::ranges::for_each(cluster.pods, cover);
  std::ranges::for_each(uncreated, cover);
  for (std::size_t i = 0; i < statuses_.size(); ++i) {
    BudgetStatus& status = statuses_[i];
    work_out_status(covered[i], owners, status);
    const DisruptionBudget& given = *status.budget;
    if (!given.has_current_status) continue;
    status.healthy = given.current_healthy ? *given.current_healthy : status.healthy;
    status.desired_healthy = given.desired_healthy ? *given.desired_healthy : status.desired_healthy;
    status.expects_pods |= given.allowed > 0;
    set_spare(given.allowed > 0 ? given.allowed : std::min<std::int64_t>(0, status.healthy - status.desired_healthy),
              status);
    status.has_guessed_scale = false;
  }
}

std::vector<std::size_t> EvictionApi::budgets_of(const Pod& pod) const {
  std::vector<std::size_t> found;
  index_.find_candidates(pod.ns, pod.labels, found);
  std::erase_if(found, [&](std::size_t i) {
    return statuses_[i].budget->ns() != pod.ns || !statuses_[i].budget->selector.matches(pod.labels);
  });
  return found;
}

EvictionVerdict EvictionApi::judge(const Pod& pod, const std::vector<std::size_t>& budgets) const {
  if (budgets.empty() || pod.finished || pod.terminating || pod.is_starting) return EvictionVerdict::kFree;
  if (budgets.size() > 1) return EvictionVerdict::kSeveralBudgets;
  const BudgetStatus& status = statuses_[budgets.front()];
  const bool is_met = status.desired_healthy > 0 && status.healthy >= status.desired_healthy;
  if (pod.is_unready && (is_met || status.budget->always_allows_unready)) return EvictionVerdict::kFree;
  return status.allowed > 0 ? EvictionVerdict::kDisrupts : EvictionVerdict::kOverBudget;
}

void EvictionApi::count(const Pod& pod, int sign) {
  if (!is_healthy_pod(pod)) return;
  for (const std::size_t i : budgets_of(pod)) {
    statuses_[i].healthy += sign;
    set_spare(statuses_[i].spare + sign, statuses_[i]);
  }
}

}  // namespace stowage
