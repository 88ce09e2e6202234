#include "simulate/occupancy.h"

#include <set>

namespace stowage::simulate {

Occupancy::Occupancy(host::RunningCluster& cluster, Roster& roster, bool has_bookings, Time start)
    : cluster_(cluster),
      needs_(cluster, roster.sorts),
      history_(needs_, present_, roster, start),
      works_(needs_.node_count()) {
  std::int32_t lowest = INT32_MAX;
  std::set<std::int32_t> preempting;
  for (std::uint32_t sort = 0; sort < roster.sorts.size(); ++sort) {
    const host::RunningCluster::Traits& traits = cluster.traits_of(host::SortId{sort});
    lowest = std::min(lowest, traits.priority);
    if (traits.may_preempt) preempting.insert(traits.priority);
  }
  preempting.erase(lowest);
  // Among many priorities, some borrow the account of a higher one, which only gives them more hope.
  constexpr std::size_t kMostAccounts = 8;
  std::size_t above = preempting.size();
  for (const std::int32_t priority : preempting) {
    if (--above % (preempting.size() / kMostAccounts + 1) == 0) without_pods_below_.try_emplace(priority, needs_);
  }
  if (has_bookings) timetable_.emplace(needs_, present_);
  for (NodeIndex node{}; node < works_.size(); ++node) set_working(node, false);
}

void Occupancy::count(host::SortId sort, NodeIndex node, Time until, int sign) {
  take(node, needs_.held_by(sort), cluster_.traits_of(sort).priority, until, sign);
}

void Occupancy::set_working(NodeIndex node, bool works) {
  works_[node] = works;
  take(node, needs_.offered_by(node), INT32_MAX, kNever, works ? -1 : 1);
}

void Occupancy::take(NodeIndex node, const Load& load, std::int32_t priority, Time until, int sign) {
  present_.take(node, load, sign);
  if (until == kNever) idle_.take(node, load, sign);
  for (auto& [level, room] : without_pods_below_) {
    if (level <= priority) room.take(node, load, sign);
  }
  if (timetable_) timetable_->take(node, until, load, sign);
  history_.note_change(node, works_[node]);
}

bool Occupancy::may_evict_for(const Lane& lane) {
  if (lane.may_reclaim) return true;
  if (!lane.may_preempt || lane.priority <= cluster_.pods().lowest_priority()) return false;
  const auto account = without_pods_below_.lower_bound(lane.priority);
  return account == without_pods_below_.end() || account->second.suffices_for(lane.ask);
}

}  // namespace stowage::simulate
