#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/backlog.h"
#include "model/outcomes.h"
#include "model/refusal.h"
#include "stowage/optimization.h"

namespace stowage {

/// What must be done before a pod is bound.
struct Prerequisites {
  std::vector<std::string> victims;  ///< Qualified names, sorted.
  std::vector<ClaimBinding> claims;
  std::vector<ClaimAllocation> devices;
  /// ResourceClaims. Other pods may rest on this, even if this one is not placed.
  std::vector<std::string> deallocated;
  std::shared_ptr<const GpuShares> gpus;  ///< Null unless it gets shares of cards.
};

struct PolicyOutcome;

/// A decision for every pod of a backlog, by its position in the queue.
class Plan {
 public:
  using ReasonId = std::uint32_t;

  struct Step {
    /// `kEvict` is of a bound pod, and the last two are of a pod that this run has placed. See `displace`.
    enum class Kind { kPlace, kEvict, kWithdraw, kOust };

    Kind kind = Kind::kPlace;
    PodIndex pod{};  ///< The one placed, or the preemptor.
    NodeIndex node{};
    std::uint32_t victim = 0;  ///< A position in `evicted()`, or the pod displaced.

    PodIndex displaced() const { return PodIndex{victim}; }
  };

  /// A pod that fitted nowhere has taken the allocation from one of its ResourceClaims.
  struct Deallocation {
    const ResourceClaim* claim = nullptr;
    PodIndex pod{};
    std::size_t steps_before = 0;
  };

  Plan() : Plan(0) {}
  explicit Plan(std::uint32_t pods) : outcomes_(pods, kUnplaced) { steps_.reserve(pods); }

  std::uint32_t size() const { return outcomes_.size(); }
  std::uint32_t placed_count() const { return placed_count_; }

  PodIndex end() const { return PodIndex{size()}; }
  bool is_placed(PodIndex pod) const { return outcomes_[pod] < kUnplaced; }
  NodeIndex node(PodIndex pod) const { return NodeIndex{outcomes_[pod]}; }
  ReasonId reason_id(PodIndex pod) const { return outcomes_[pod] - kUnplaced; }
  const std::vector<Explanation>& reasons() const { return reasons_; }
  const std::string& reason(PodIndex pod) const { return reasons_[reason_id(pod)].text; }

  // Each of these returns the first such pod from `first` on, or `end`.
  PodIndex next_placed(PodIndex first, PodIndex end) const {
    return PodIndex{outcomes_.find(first, end, [](std::uint32_t outcome) { return outcome < kUnplaced; })};
  }
  PodIndex next_unplaced(PodIndex first, PodIndex end) const {
    return PodIndex{outcomes_.find(first, end, [](std::uint32_t outcome) { return outcome >= kUnplaced; })};
  }
  PodIndex next_with_other_outcome(PodIndex first, PodIndex end) const {
    return PodIndex{
        outcomes_.find(first, end, [own = outcomes_[first]](std::uint32_t outcome) { return outcome != own; })};
  }

  /// All that the run did, in order.
  const std::vector<Step>& steps() const { return steps_; }
  /// The bound pods that `kEvict` steps refer to.
  const std::vector<BoundPod>& evicted() const { return evicted_; }
  std::size_t withdrawals() const { return withdrawals_; }
  const std::set<PodIndex>& ousted() const { return ousted_; }
  std::size_t victim_count() const { return evicted_.size() + ousted_.size(); }

  void place(PodIndex pod, NodeIndex node) {
    outcomes_.set(pod, node);
    ++placed_count_;
    steps_.push_back({Step::Kind::kPlace, pod, node});
  }
  void evict(const BoundPod& victim, PodIndex preemptor);
  /// The placement is *withdrawn*, and the pod waits in the queue again. If it has had victims of its own and is in no
  /// gang, though, it is *ousted* as kube-scheduler would do it: it keeps its decision, and is the preemptor's victim.
  void displace(PodIndex placed, bool is_in_gang, PodIndex preemptor);
  void undo_last_step();

  const std::vector<Deallocation>& deallocations() const { return deallocations_; }
  /// Those that come after exactly so many steps.
  std::span<const Deallocation> deallocations_after(std::size_t steps) const;
  void deallocate(const ResourceClaim& claim, PodIndex pod) { deallocations_.push_back({&claim, pod, steps_.size()}); }
  void undo_last_deallocation() { deallocations_.pop_back(); }
  /// It rises with whatever may let a waiting pod fit.
  std::size_t progress() const { return steps_.size() + deallocations_.size(); }

  /// The placed pods but the ousted, in the order that they were last placed.
  std::vector<PodIndex> bind_order() const;

  /// Null if the pod has none. Known once the plan is finished.
  std::shared_ptr<const Prerequisites> prerequisites(PodIndex pod) const;
  std::span<const std::pair<PodIndex, std::shared_ptr<const Prerequisites>>> all_prerequisites() const {
    return prerequisites_;
  }

  /// After the last step. A preemptor that has withdrawn a placement inherits its victims.
  void finish(const Backlog& backlog, std::map<PodIndex, Prerequisites> claim_bindings);

  ReasonId add_reason(Explanation reason) {
    if (reason != reasons_.back()) reasons_.push_back(std::move(reason));
    return static_cast<ReasonId>(reasons_.size() - 1);
  }
  void refuse(PodIndex pod, ReasonId reason) { outcomes_.set(pod, kUnplaced + reason); }
  void refuse(PodIndex first, PodIndex end, ReasonId reason) { outcomes_.fill(first, end, kUnplaced + reason); }

  /// For the pods that neither has placed. `other` is of the same queue, or empty.
  void take_reasons_from(const Plan& other);

  std::shared_ptr<const PolicyOutcome> policy_outcome;  ///< Null unless the backlog has a policy.
  std::optional<Optimization> optimization;

 private:
  static constexpr std::uint32_t kUnplaced = 1U << 31;

  Outcomes outcomes_;  ///< A node, or `kUnplaced` plus a reason.
  std::vector<Explanation> reasons_{1};
  std::vector<Step> steps_;
  std::vector<BoundPod> evicted_;
  std::vector<Deallocation> deallocations_;
  std::size_t withdrawals_ = 0;
  std::set<PodIndex> ousted_;
  absl::flat_hash_map<PodIndex, std::uint32_t> victims_by_preemptor_;
  std::vector<std::pair<PodIndex, std::shared_ptr<const Prerequisites>>> prerequisites_;
  std::uint32_t placed_count_ = 0;
};

/// The best nodes for one pod, best first, or why there are none.
struct Ranking {
  struct Entry {
    NodeIndex node{};
    std::int64_t score = 0;  ///< kube-scheduler's total. It leaves a lone feasible node unscored, at 0.

    bool operator==(const Entry&) const = default;
  };

  std::vector<Entry> best;
  std::int64_t feasible_nodes = 0;
  std::optional<Explanation> reason;

  bool operator==(const Ranking&) const = default;
};

/// A hash of every pod's name, its node's name or reason, its victims, its claims' volumes and its devices. Equal plans
/// have equal digests.
std::uint64_t digest(const Backlog& backlog, const Plan& plan);

}  // namespace stowage
