#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "host/policy/policy_run.h"

namespace stowage::host {

/// How each queue stands to its entitlement, and so who may reclaim from whom. docs/policy.md has the rules.
class Loans {
 public:
  /// By position in `units()`.
  using Sums = absl::InlinedVector<Amount, 4>;

  /// What would be evicted of one holder's pods.
  struct Loss {
    QueueId holder = kRootQueue;
    Sums amounts;
  };

  /// Before anything is placed. The arguments must outlive it.
  Loans(const Backlog& backlog, const PolicyRun& run);

  /// Those of the policy's in which any queue is entitled to something.
  std::span<const std::string_view> units() const { return units_; }
  QueueId holder_of(const Pod& pod) const { return policy_.queues()[policy_.queue_of(pod)].holder; }
  Sums requests_of(const Pod& pod) const;
  /// Whether the holder's running pods were above its entitlement when the run began.
  bool has_borrowed(QueueId holder) const { return std::ranges::binary_search(borrowers_, holder); }

  /// Counts a pod in or, with a negative sign, out.
  void count(const PodOnNode& pod, int sign);

  /// Whether one of the entry's pods is within an entitlement that `borrower` is outside.
  bool has_claim(const QueueEntry& entry, QueueId borrower) const;
  /// Whether it has a claim on any that is still above its entitlement.
  bool has_any_claim(const QueueEntry& entry) const;
  /// Whether the holder of `loss` keeps its entitlement in the unit, after that and the earlier losses. So must each
  /// ancestor that it does not share with the claimant.
  bool can_spare(const Loss& loss, std::span<const Loss* const> earlier, std::size_t unit, QueueId claimant) const;

 private:
  /// Of one unit, for a holder's own pods or for its whole subtree.
  struct Standing {
    Entitlement entitlement;
    Amount claimed = 0;  ///< By its pods that are on nodes or nominated to them.
    Amount running = 0;  ///< By those that were on nodes before the run.
  };

  struct Holder {
    std::vector<Standing> own;
    std::vector<Standing> whole;
  };

  QueueId above(QueueId holder) const { return policy_.queues()[policy_.queues()[holder].parent_id].holder; }
  bool is_within(QueueId holder, QueueId ancestor) const;
  void add(const Pod& pod, Amount claiming, Amount running);

  const Policy& policy_;
  std::vector<std::string_view> units_;
  std::vector<Holder> holders_;  ///< By queue.
  std::vector<QueueId> borrowers_;
};

}  // namespace stowage::host
