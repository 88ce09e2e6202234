#include "host/run/gang_members.h"

#include <algorithm>

#include "host/run/explanation.h"

namespace stowage::host {

std::size_t count_pods(std::span<const PodRange> ranges) {
  std::size_t count = 0;
  for (const PodRange& range : ranges) count += range.count;
  return count;
}

bool MemberPlacer::go_through(const GangConditions& conditions, std::span<const PodRange> members) {
  while (!members.empty()) {
    // A cursor only moves forward in the queue.
    const std::span<const PodRange> rising(members.begin(),
                                           std::ranges::is_sorted_until(members, {}, &PodRange::first));
    members = members.subspan(rising.size());
    for (Cursor cursor(state_.plan(), rising); cursor.peek();) {
      scheduler_.schedule_window(cursor, &conditions);
      if (conditions.stops_at_start && state_.gangs().has_started(*conditions.gang)) return true;
    }
  }
  return false;
}

std::optional<PodRange> MemberPlacer::place(const GangConditions& conditions, std::span<const PodRange> members) {
  const Plan& plan = state_.plan();
  for (std::optional<std::size_t> steps; std::exchange(steps, plan.progress()) != plan.progress();) {
    if (go_through(conditions, members)) return std::nullopt;
  }
  for (const PodRange& range : members) {
    if (const std::optional<PodRange> left = Cursor(plan, {&range, 1}).peek()) return left;
  }
  return std::nullopt;
}

GangFailure MemberPlacer::failure_at(const PodRange& next, GangDomain domain, GangShortfall shortfall) {
  shortfall.domain = domain.name();
  shortfall.next_member = state_.cluster().backlog().qualified_name(next.first);
  shortfall.obstacle = Explainer(state_, window_).explain(state_.pending_pod(next, next.first, domain));
  const bool is_final = shortfall.obstacle.kind != Explanation::Kind::kNoFeasibleNode;
  if (is_final) shortfall.unplaceable = 0;
  return {explain_shortfall(*next.entry->gang, std::move(shortfall)), next.entry, is_final};
}

}  // namespace stowage::host
