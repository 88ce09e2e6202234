#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/backlog.h"
#include "model/refusal.h"

namespace stowage {

/// A decision for every pod of a backlog, by its position in the queue.
class Plan {
 public:
  using ReasonId = std::uint32_t;

  explicit Plan(PodIndex pods = 0) : outcomes_(pods, kUnplaced) {}

  PodIndex size() const { return static_cast<PodIndex>(outcomes_.size()); }
  PodIndex placed_count() const { return placed_count_; }

  bool is_placed(PodIndex pod) const { return outcomes_[pod] < kUnplaced; }
  NodeIndex node(PodIndex pod) const { return outcomes_[pod]; }
  ReasonId reason_id(PodIndex pod) const { return outcomes_[pod] - kUnplaced; }
  const std::vector<Explanation>& reasons() const { return reasons_; }
  const std::string& reason(PodIndex pod) const { return reasons_[reason_id(pod)].text; }

  /// The pods that failed at first and were placed in a later pass, in the order of their binds. All other binds came
  /// before these, in queue order.
  const std::vector<PodIndex>& placed_on_retry() const { return placed_on_retry_; }

  void place(PodIndex pod, NodeIndex node, bool on_retry) {
    outcomes_[pod] = node;
    ++placed_count_;
    if (on_retry) placed_on_retry_.push_back(pod);
  }

  ReasonId add_reason(Explanation reason) {
    if (reason != reasons_.back()) reasons_.push_back(std::move(reason));
    return static_cast<ReasonId>(reasons_.size() - 1);
  }
  void refuse(PodIndex pod, ReasonId reason) { outcomes_[pod] = kUnplaced + reason; }

 private:
  static constexpr std::uint32_t kUnplaced = 1U << 31;

  std::vector<std::uint32_t> outcomes_;  ///< A node, or `kUnplaced` plus a reason.
  std::vector<Explanation> reasons_{1};
  std::vector<PodIndex> placed_on_retry_;
  PodIndex placed_count_ = 0;
};

/// The best nodes for one pod, best first, or why there are none.
struct Ranking {
  struct Entry {
    NodeIndex node = 0;
    std::int64_t score = 0;  ///< kube-scheduler's total. It leaves a lone feasible node unscored, at 0.

    bool operator==(const Entry&) const = default;
  };

  std::vector<Entry> best;
  std::int64_t feasible_nodes = 0;
  std::optional<Explanation> reason;

  bool operator==(const Ranking&) const = default;
};

/// A hash of every pod's name and its node's name or reason. Equal plans have equal digests.
std::uint64_t digest(const Backlog& backlog, const Plan& plan);

}  // namespace stowage
