#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/run/gang_members.h"
#include "host/run/gang_rooms.h"

namespace stowage::host {

/// Starts nested gangs. Each pod set gets a domain, and is packed into as few of the domains below it as will do.
class PodSetTrials {
 public:
  PodSetTrials(RunState& state, GangRooms& rooms, MemberPlacer& placer)
      : state_(state), rooms_(rooms), placer_(placer) {}

  /// `order` has all of its waiting members. If it fails, nothing has changed.
  std::optional<GangFailure> try_to_start(const Gang& gang, std::span<const PodRange> order);

 private:
  /// Members that are alike, in queue order.
  struct Sort {
    std::vector<PodRange> ranges;
    std::int64_t count = 0;
  };

  /// The members of one pod set.
  struct Part {
    const Gang* gang = nullptr;
    const PodSetTopology* topology = nullptr;  ///< Null for those that ask for none.
    std::size_t running = 0;                   ///< Of the whole gang.
    std::vector<PodRange> members;
    std::vector<Sort> sorts;

    const Sort& largest_sort() const { return *std::ranges::max_element(sorts, {}, &Sort::count); }
  };

  std::vector<Part> split(const Gang& gang, std::span<const PodRange> members) const;
  std::optional<GangFailure> place_all(const Gang& gang, std::span<const PodRange> members, bool may_preempt);
  std::optional<GangFailure> place(const Part& part, bool may_preempt);
  /// The domains that have room for its largest sort.
  TightestFirst candidates(const Part& part, const DomainCounts& level) const;
  std::optional<GangFailure> try_with_preemption(const Part& part);
  std::optional<GangFailure> try_in(const Part& part, std::size_t depth, ValueId value, bool may_preempt,
                                    std::size_t unplaceable = 0);
  // These say how many of the sort go to each domain of the last level.
  std::vector<DomainRoom> fit_best(const Part& part, const Sort& sort, std::size_t depth, ValueId value);
  std::vector<DomainRoom> fill_gaps(const Sort& sort, const LabelColumn& key);
  void pack(const Part& part, const Sort& sort, std::size_t depth, ValueId value);
  std::vector<DomainRoom> sum_by_domain(std::span<const std::pair<NodeId, std::int64_t>> nodes, const LabelColumn& key);
  /// By depth.
  std::span<const DomainCounts> levels_of(const Part& part) const {
    return state_.gangs().levels_of(*part.gang, *part.topology);
  }

  RunState& state_;
  GangRooms& rooms_;
  MemberPlacer& placer_;
  std::vector<std::int64_t> sums_;  ///< By domain. All are 0 between calls.
};

}  // namespace stowage::host
