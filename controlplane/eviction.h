// What the disruption controller makes of a cluster's PodDisruptionBudgets, and which evictions the API then allows.
#pragma once

#include <span>
#include <vector>

#include "controlplane/pod_owners.h"
#include "model/selector_index.h"

namespace stowage {

struct BudgetStatus {
  const DisruptionBudget* budget = nullptr;
  std::int64_t healthy = 0;
  std::int64_t desired_healthy = 0;
  std::int64_t allowed = 0;
  std::int64_t spare = 0;           ///< The same as `allowed`, but below zero while healthy pods are lacking.
  bool expects_pods = false;        ///< If not, it allows nothing, however many are healthy.
  bool has_unscalable_pod = false;  ///< It needs its pods' controllers' scale, and one of them has none.
  bool has_guessed_scale = false;   ///< A controller that is not in the input is taken to want the pods that it has.
};

/// The answer of the eviction API for one pod, with no other pod evicted before it.
enum class EvictionVerdict {
  kFree,            ///< No budget is asked, or the pod is not ready and its budget lets it go.
  kDisrupts,        ///< It takes one of the disruptions that its budget allows.
  kOverBudget,      ///< It would, but there is none.
  kSeveralBudgets,  ///< The API does not choose among them.
};

class EvictionApi {
 public:
  /// It points to the cluster's budgets. A status that is missing or out of date is worked out from the pods.
  /// Those include `uncreated`, which has one for each workload whose missing replicas are to count.
  EvictionApi(const Cluster& cluster, const PodOwners& owners, std::span<const Pod> uncreated = {});

  /// In order of name.
  const std::vector<BudgetStatus>& statuses() const { return statuses_; }
  /// The positions of the pod's budgets in `statuses()`, ascending.
  std::vector<std::size_t> budgets_of(const Pod& pod) const;
  EvictionVerdict judge(const Pod& pod, const std::vector<std::size_t>& budgets) const;
  /// The pod has come to its node or, with a negative sign, has left it or been lost with it.
  void count(const Pod& pod, int sign);

 private:
  std::vector<BudgetStatus> statuses_;
  SelectorIndex<std::size_t> index_;
};

}  // namespace stowage
