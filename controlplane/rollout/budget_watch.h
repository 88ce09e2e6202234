// Keeps the PodDisruptionBudgets' statuses true while pods come and go. No controller asks a budget before it deletes a
// pod, but the scheduler does when it chooses victims.
#pragma once

#include <string>
#include <vector>

#include "controlplane/eviction.h"
#include "controlplane/rollout/live_pods.h"

namespace stowage::rollout {

/// A budget whose ready pods have fallen below what it asks for.
struct BudgetBreach {
  std::string budget;
  std::int64_t desired_healthy = 0;
  std::int64_t least_healthy = 0;
};

class BudgetWatch {
 public:
  /// It changes the cluster's budgets.
  BudgetWatch(Cluster& cluster, const PodOwners& owners, const LivePods& pods);

  /// The pod has become ready or, with a negative sign, is so no longer.
  void count(const Pod& pod, int sign);
  /// In order of name.
  std::vector<BudgetBreach> breaches() const;

 private:
  void write_status(std::size_t budget);

  Catalog& catalog_;
  EvictionApi api_;
  std::vector<std::int64_t> healthy_;  ///< By budget, as is the next.
  std::vector<std::int64_t> least_healthy_;
};

}  // namespace stowage::rollout
