#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/run/preemption.h"
#include "host/run/room_tallies.h"

namespace stowage::host {

/// Says where there is room for a gang's members, without trying them. A room is the number of copies of one member
/// that some nodes could take, going by the rules that no placement lifts.
class GangRooms {
 public:
  /// What some members need, in the form that `may_hold` reads.
  struct Demand {
    std::vector<PodRange> classes;  ///< One range of each, with the count of all.
    std::size_t needed = 0;
    /// The highest priority of those that may preempt, if any may. Reclaim knows no such bound.
    std::optional<std::int32_t> evicts_below;
  };

  GangRooms(RunState& state, Preemptor& preemptor) : state_(state), preemptor_(preemptor) {}

  /// For each domain that has nodes.
  std::vector<DomainRoom> by_domain(const PodRange& member, const LabelColumn& key) {
    return tallies_.of(member, key).all();
  }
  /// The domains that have at least so much room, as they are now.
  TightestFirst tightest_first(const PodRange& member, const LabelColumn& key, std::int64_t least) {
    return {tallies_.of(member, key), least};
  }
  /// The nodes that have room, each with its own.
  std::vector<std::pair<NodeId, std::int64_t>> by_node(const PodRange& member, std::span<const NodeId> nodes) const;
  std::int64_t room_in(const PodRange& member, std::span<const NodeId> nodes) const;

  Demand demand_of(std::span<const PodRange> members, std::size_t needed);
  /// False only if a trial on these nodes, without preemption, is sure to fail.
  bool may_hold(const Demand& demand, std::span<const NodeId> nodes) const;
  /// The same with preemption. It is also false if the nodes have no pod that a member could evict.
  bool may_hold_by_evicting(const Demand& demand, std::span<const NodeId> nodes);
  /// Whether no more pods of its class can be placed, short of preemption, than there is room for.
  static bool room_bounds(const PodRange& member);

  /// The order in which domains are tried with preemption.
  void order_by_ease_of_eviction(std::vector<DomainRoom>& rooms, const LabelColumn& key, const PodRange& member);
  /// That of the first member which has one in some domain, and whether victims are still leaving it.
  std::optional<std::pair<NodeId, bool>> nominated_node(std::span<const PodRange> members, const LabelColumn& key);

 private:
  std::int64_t room_without_lower_pods(const PodClass& pod_class, NodeId node, std::int32_t priority);

  RunState& state_;
  Preemptor& preemptor_;
  RoomTallies tallies_{state_};
};

}  // namespace stowage::host
