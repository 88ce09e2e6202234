#pragma once

#include <deque>
#include <map>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "host/session/concern_index.h"

namespace stowage::host {

/// The bound pods of a cluster under trial. They point to `Pod`s that must outlive their slots.
class TrialPods final : public BoundPods {
 public:
  using Slot = std::uint32_t;

  explicit TrialPods(const Backlog& backlog);

  const BoundPod& operator[](Slot slot) const { return slots_[slot].pod; }
  std::span<const Slot> on(NodeIndex node) const { return nodes_[node].slots; }
  const Resources& held_on(NodeIndex node) const { return nodes_[node].total.held; }
  bool is_present(Slot slot) const { return slots_[slot].is_present; }
  Slot end() const { return static_cast<Slot>(slots_.size()); }

  /// Makes a slot, which is on no node until it is counted in. `drop_last` undoes it.
  Slot add(const BoundPod& pod);
  void drop_last();
  /// Puts the pod on its node or, with a negative sign, takes it off.
  void count(Slot slot, int sign);

  void add_node() { nodes_.emplace_back(); }
  void drop_last_node();
  void swap_nodes(NodeIndex a, NodeIndex b);

  void for_each_on(NodeIndex node, Visitor visit) const override;
  const Requests* total_on(NodeIndex node) const override;
  /// Like pods point to one sample, unless they have volumes or a gang.
  std::span<const BoundPod> of_concern(absl::FunctionRef<Concerns()> concerns) override;
  /// Adds the pods themselves, for at least those of concern.
  void collect(const Concerns& concerns, std::vector<const Pod*>& pods) const;
  bool any_uses_stand_ins() const override { return using_stand_ins_ > 0; }
  std::int32_t lowest_priority(const Priorities& priorities) const override;
  std::shared_ptr<const BudgetIndex> budgets_in(const Catalog& catalog) override;

 private:
  /// Pods that no rule tells apart but by their names, volumes and gangs. It outlasts them, since trials bind like
  /// pods again and again.
  struct Group {
    const Pod* sample = nullptr;
    std::int32_t priority = 0;
    std::vector<Slot> slots;
    std::int64_t present = 0;
  };

  struct Entry {
    BoundPod pod;
    Group* group = nullptr;
    bool is_present = false;
  };

  struct OnNode {
    std::vector<Slot> slots;
    Requests total;
  };

  struct HashOfTraits {
    std::size_t operator()(const Pod& pod) const;
  };
  struct HaveLikeTraits {
    bool operator()(const Pod& a, const Pod& b) const;
  };

  Group& group_of(const Pod& pod);

  Priorities priorities_;
  std::vector<Entry> slots_;
  std::vector<OnNode> nodes_;
  std::deque<Group> groups_;
  absl::node_hash_map<Pod, Group*, HashOfTraits, HaveLikeTraits> by_sample_;
  ConcernIndex index_;
  std::int64_t using_stand_ins_ = 0;
  std::map<std::int32_t, std::int64_t> groups_by_priority_;  ///< Those that have a pod present.
  std::shared_ptr<const BudgetIndex> budgets_;
  std::vector<BoundPod> concerned_;
};

}  // namespace stowage::host
