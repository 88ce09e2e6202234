// What the trials of all gangs have in common.
#pragma once

#include <functional>

#include "reference/attempts.h"

namespace stowage::reference {

/// Why a trial of a gang failed.
struct GangFailure {
  Explanation reason;
  std::optional<PodIndex> member;  ///< The first that did not fit.
  bool is_final = false;           ///< What stopped it was not the nodes, so another domain would not help.
};

/// By the name of the domain: how many copies of a member it has room for.
using DomainRooms = std::map<std::string, std::int64_t>;

/// Counts only the nodes that `counts` accepts, if it is given.
DomainRooms rooms_by_domain(PodIndex member, const TopologyLevel& level, const State& state,
                            const std::function<bool(const NodeState&)>& counts = {});

/// The names, from the least room to the most.
std::vector<std::string> tightest_first(const DomainRooms& rooms);

/// The names, in the order in which they are tried with preemption.
std::vector<std::string> by_ease_of_eviction(const DomainRooms& rooms, const TopologyLevel& level, PodIndex member,
                                             const Attempts& attempts);

/// The domain with most of the gang's members, counting only those of `pod_set` unless it is null.
HeldDomain fullest_domain(const Gang& gang, const PodSetTopology* pod_set, const TopologyLevel& level,
                          const State& state);

/// The domain of the first nominated node that is in one, and whether victims are still leaving that node.
std::optional<std::pair<HeldDomain, bool>> nominated_domain(const std::vector<PodIndex>& members,
                                                            const TopologyLevel& level, const Attempts& attempts);

/// Goes through the members again and again until `needed` more are placed. If that is not to be, returns the first
/// that is left.
std::optional<PodIndex> place_members(const std::vector<PodIndex>& members, std::size_t needed,
                                      const Attempts::GangDomain& domain, bool may_preempt, Attempts& attempts);

/// `next` is what `place_members` has just returned. `shortfall` has only its counts.
GangFailure failure_at(PodIndex next, const Attempts::GangDomain& domain, GangShortfall shortfall,
                       const Attempts& attempts);

}  // namespace stowage::reference
