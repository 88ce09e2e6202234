#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/session/concern_index.h"

namespace stowage::host {

/// Pods that no rule tells apart, but by their names and the names of their gangs.
enum SortId : std::uint32_t {};

/// The bound pods of a cluster in which they come and go by the million. A slot is used again once its pod has left.
class RunningPods final : public BoundPods {
 public:
  using Slot = std::uint32_t;

  struct Entry {
    BoundPod bound;
    SortId sort{};
    std::uint32_t place_in_sort = 0;
    std::string name;
    std::shared_ptr<const GpuShares> gpu_shares;
  };

  /// `samples` has a pod for each sort, and must outlive this.
  RunningPods(const std::deque<Pod>& samples, const Priorities& priorities, std::size_t nodes);

  const Entry& operator[](Slot slot) const { return slots_[slot]; }
  std::span<const Slot> on(NodeIndex node) const { return by_node_[node]; }
  /// The pod is one that this has listed.
  Slot slot_of(const BoundPod& pod) const;
  std::int32_t lowest_priority() const {
    return sorts_by_priority_.empty() ? INT32_MAX : sorts_by_priority_.begin()->first;
  }
  std::int32_t priority_of(SortId sort) const { return sorts_[sort].priority; }

  /// The name is copied, and the pod must stay as it is until it is removed.
  Slot add(SortId sort, const BoundPod& pod, std::shared_ptr<const GpuShares> gpu_shares = {});
  void remove(Slot slot);

  void for_each_on(NodeIndex node, Visitor visit) const override;
  std::span<const BoundPod> of_concern(absl::FunctionRef<Concerns()> concerns) override;
  bool any_uses_stand_ins() const override { return sorts_using_stand_ins_ > 0; }
  std::int32_t lowest_priority(const Priorities& /*priorities*/) const override { return lowest_priority(); }

 private:
  struct Sort {
    const Pod* sample = nullptr;
    std::int32_t priority = 0;
    std::vector<Slot> slots;
    bool is_indexed = false;
    bool was_listed = false;  ///< In `changed_sorts_`.
  };

  /// The sort has got its first pod or, with a negative sign, lost its last.
  void count(Sort& sort, int sign);

  std::deque<Entry> slots_;
  std::vector<Slot> free_slots_;
  std::vector<std::vector<Slot>> by_node_;
  std::vector<Sort> sorts_;
  std::map<std::int32_t, std::int64_t> sorts_by_priority_;
  std::int64_t sorts_using_stand_ins_ = 0;

  ConcernIndex index_;  ///< Of the sorts that had pods when it was last asked.
  std::vector<Sort*> changed_sorts_;
  std::vector<BoundPod> concerned_;
};

}  // namespace stowage::host
