#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "reference/grants.h"

namespace stowage::reference {

/// What the queues use, beside what they are entitled to. It decides who may reclaim from whom.
class Entitlements {
 public:
  /// It counts the state's pods as they are now. `grants` must outlive it.
  Entitlements(const State& state, const QueueGrants& grants);

  /// Counts a pod that is on a node in or, with a negative sign, out.
  void add(const PodOnNode& pod, int sign);
  /// For pods that wait for their nominated node.
  void add_waiting(const Pod& pod, Amount count);

  QueueId holder_of(const Pod& pod) const { return policy_.queues()[policy_.queue_of(pod)].holder; }
  /// Those that the pod requests, and in which any queue is entitled to something.
  std::vector<std::string_view> units_of(const Pod& pod) const;

  /// Whether the pod would be within the entitlement of its holder, or of an ancestor that `borrower` is outside.
  bool has_claim(const Pod& pod, QueueId borrower) const;
  /// Whether the pods that were running before the run still fill the entitlement of `borrower` in this unit, and those
  /// of its ancestors that `claimant` is outside.
  bool is_filled(QueueId borrower, std::string_view unit, QueueId claimant) const;

 private:
  /// A holder's own pods, or with its descendants'.
  struct Scope {
    QueueId holder = kRootQueue;
    bool has_descendants = false;
  };

  bool is_below(QueueId queue, QueueId ancestor) const;
  std::vector<Scope> scopes_apart(QueueId holder, QueueId other) const;
  Amount sum_over(const std::map<Holding, Amount>& amounts, Scope scope, std::string_view unit) const;
  const Entitlement& entitlement_of(Scope scope, std::string_view unit) const;

  const Policy& policy_;
  const QueueGrants& grants_;
  std::map<Holding, Amount> claimed_;
  std::map<Holding, Amount> running_;
};

}  // namespace stowage::reference
