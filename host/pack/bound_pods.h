#pragma once

#include <memory>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "controlplane/admission.h"
#include "host/pack/pod_sets.h"
#include "model/backlog.h"

namespace stowage::host {

/// Hashes of what a rule looks for in pods, such as a host port.
using Traits = absl::InlinedVector<std::size_t, 16>;
inline constexpr std::size_t kGangMemberTrait = 0;

/// The ways in which a queue depends on the pods that are on nodes, besides the resources that those hold.
struct Concerns {
  std::vector<const Selection::Clause*> clauses;  ///< It counts pods that these select,
  Traits traits;                                  ///< and pods that have one of these.
  std::span<const QueueEntry> queue;              ///< And pods' affinity terms may select its own.
};

using BudgetIndex = SelectorIndex<const DisruptionBudget*>;

/// The pods that are on nodes before a run.
class BoundPods {
 public:
  using Visitor = absl::FunctionRef<void(const BoundPod&)>;

  virtual ~BoundPods() = default;

  /// Several threads may call this at once.
  virtual void for_each_on(NodeIndex node, Visitor visit) const = 0;

  /// What the pods on a node hold together, if that is at hand. Several threads may call this at once.
  virtual const Requests* total_on(NodeIndex /*node*/) const { return nullptr; }
  /// Those on the first so many nodes.
  std::vector<BoundPod> list(std::size_t nodes) const;
  /// At least those of concern, once each. Valid until the next call.
  virtual std::span<const BoundPod> of_concern(absl::FunctionRef<Concerns()> concerns) = 0;

  virtual bool any_uses_stand_ins() const = 0;
  /// `INT32_MAX` if there are none.
  virtual std::int32_t lowest_priority(const Priorities& priorities) const = 0;
  /// The disruption budgets that may guard them from preemption.
  virtual std::shared_ptr<const BudgetIndex> budgets_in(const Catalog& catalog);
};

/// Those of a backlog, which must outlive this.
class ListedPods final : public BoundPods {
 public:
  explicit ListedPods(const Backlog& backlog);

  void for_each_on(NodeIndex node, Visitor visit) const override;
  std::span<const BoundPod> of_concern(absl::FunctionRef<Concerns()> /*concerns*/) override { return all_; }
  bool any_uses_stand_ins() const override;
  std::int32_t lowest_priority(const Priorities& priorities) const override;

 private:
  std::span<const BoundPod> all_;
  std::vector<const PodSpec*> specs_;  ///< Without those that repeat the one before, as replicas do.
  std::vector<std::uint32_t> by_node_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace stowage::host
