#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "simulate/history.h"
#include "simulate/timetable.h"
#include "simulate/waiting_jobs.h"

namespace stowage::simulate {

/// Keeps every account of the nodes' resources in step with the pods and nodes that come and go.
class Occupancy {
 public:
  /// The arguments must outlive it. All nodes start out empty, and none works.
  Occupancy(host::RunningCluster& cluster, Roster& roster, bool has_bookings, Time start);

  Needs& needs() { return needs_; }
  History& history() { return history_; }
  /// Null without bookings.
  Timetable* timetable() { return timetable_ ? &*timetable_ : nullptr; }

  /// A pod that is expected to stay until then has come or, with a negative sign, left.
  void count(host::SortId sort, NodeIndex node, Time until, int sign);
  void set_working(NodeIndex node, bool works);

  bool has_room_for(const Lane& lane) { return present_.suffices_for(lane.ask); }
  /// With all jobs of the trace gone. The answer holds until a node or one of the cluster's own pods comes or goes.
  bool will_have_room_for(const Lane& lane) { return idle_.suffices_for(lane.ask); }
  /// False only if evicting pods cannot make room.
  bool may_evict_for(const Lane& lane);

 private:
  void take(NodeIndex node, const Load& load, std::int32_t priority, Time until, int sign);

  const host::RunningCluster& cluster_;
  Needs needs_;
  Room present_{needs_};
  Room idle_{needs_};
  std::map<std::int32_t, Room> without_pods_below_;  ///< By priority.
  std::optional<Timetable> timetable_;
  History history_;
  std::vector<bool> works_;
};

}  // namespace stowage::simulate
