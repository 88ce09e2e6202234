#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "simulate/fair_share.h"
#include "simulate/room.h"
#include "simulate/roster.h"

namespace stowage::simulate {

/// Waiting jobs that the scheduler cannot tell apart, but by their order. If one cannot start, none can.
struct Lane {
  using Ticket = std::pair<Time, JobId>;  ///< With its arrival.

  Ask ask;
  std::int32_t priority = 0;
  std::uint32_t account = 0;
  bool may_preempt = false;
  bool may_reclaim = false;
  /// Its pods are of one class that can be followed, and all must start. The sort stands for them.
  std::optional<host::SortId> local_sort;
  bool is_of_cluster = false;

  std::set<Ticket> jobs;
  std::size_t place = 0;  ///< Among the lanes that have jobs.
};

/// The jobs that wait, in lanes, so that an event costs a look at each lane and not at each job.
class WaitingJobs {
 public:
  struct Waiter {
    const Job& job;
    std::uint32_t pods = 0;
    std::uint32_t account = 0;
    bool is_whole = false;  ///< Its minimum must start at once. Otherwise each pod starts as soon as it fits.
  };

  Lane& lane_for(const Waiter& waiter, const host::RunningCluster& cluster, Needs& needs);
  void add(Lane& lane, Lane::Ticket ticket);
  void remove(Lane& lane, Lane::Ticket ticket);

  /// Those that have jobs, in no particular order.
  const std::vector<Lane*>& lanes() const { return occupied_; }

 private:
  using LaneKey = absl::InlinedVector<std::intptr_t, 8>;

  absl::node_hash_map<LaneKey, Lane> lanes_;
  std::vector<Lane*> occupied_;
};

/// Goes through the jobs of some lanes in the order of the queue: by priority, by usage, and by arrival. The job whose
/// turn it is may leave its lane meanwhile, but no other may.
class Turns {
 public:
  struct Turn {
    Lane* lane = nullptr;
    JobId job = 0;
  };

  explicit Turns(const DecayedUsage& usage) : usage_(usage) {}

  void begin(const WaitingJobs& waiting, absl::FunctionRef<bool(const Lane&)> is_wanted);
  std::optional<Turn> next();
  /// Leaves out the rest of the last turn's lane.
  void skip_lane() { following_.reset(); }

 private:
  struct Cursor {
    std::tuple<std::int64_t, double, Lane::Ticket> rank;
    Lane* lane = nullptr;
    std::set<Lane::Ticket>::const_iterator ticket;

    bool operator<(const Cursor& other) const { return other.rank < rank; }
  };

  Cursor cursor_at(Lane& lane, std::set<Lane::Ticket>::const_iterator ticket) const {
    return {{-std::int64_t{lane.priority}, usage_.of(lane.account), *ticket}, &lane, ticket};
  }

  const DecayedUsage& usage_;
  std::vector<Cursor> heap_;
  std::optional<Cursor> following_;
};

}  // namespace stowage::simulate
