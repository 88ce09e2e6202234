#pragma once

#include "host/run/explanation.h"
#include "host/run/gang_topology.h"

namespace stowage::host {

/// Starts gangs: places their minimum, in the domains that they ask for, or rolls everything back.
class GangTrials {
 public:
  GangTrials(RunState& state, WindowScheduler& scheduler, Window& window);

  /// At this member's turn. Returns whether it has started. If not, nothing has changed.
  bool try_to_start(const QueueEntry& member);

  /// For a gang whose last trial failed.
  const Explanation& reason_of(const Gang& gang) const { return records_.at(&gang).reason; }

 private:
  struct Record {
    std::vector<PodRange> members;
    std::optional<std::size_t> failed_in_version;
    Explanation reason;
  };

  /// That a gang of like pods, with none running, could not get so many into any domain in this version of the state.
  struct Defeat {
    std::size_t version = 0;
    std::uint32_t members = UINT32_MAX;
  };

  /// Returns the reason that the queue's own order gives, if no order works.
  std::optional<Explanation> try_orders(const Gang& gang, const std::vector<PodRange>& waiting);
  // `waiting` and `order` have the same members, and the first has them in queue order.
  bool try_in_order(const Gang& gang, std::span<const PodRange> waiting, std::span<const PodRange> order,
                    GangFailure& failure);
  bool try_domains(const Gang& gang, std::span<const PodRange> waiting, std::span<const PodRange> order,
                   GangFailure& failure);
  /// `failure` may be null.
  bool try_under(const GangConditions& conditions, std::span<const PodRange> order, GangFailure* failure);

  RunState& state_;
  GangRooms rooms_;
  MemberPlacer placer_;
  PodSetTrials pod_sets_{state_, rooms_, placer_};
  absl::flat_hash_map<const Gang*, Record> records_;
  absl::flat_hash_map<std::tuple<ClassId, const Account*, const LabelColumn*>, Defeat> defeats_;
};

}  // namespace stowage::host
