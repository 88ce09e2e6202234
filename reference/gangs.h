#pragma once

#include "reference/attempts.h"

namespace stowage::reference {

/// For a member that must share a domain with its gang or its pod set: the one with most of them, which has no name if
/// none has any.
Attempts::GangDomain settled_domain(const QueueEntry& member, const State& state);

/// Where a member of a gang that has started may go. The first of a pod set may go anywhere in its topology.
Attempts::GangDomain domain_for(const QueueEntry& member, const State& state);

/// Whether it has its minimum and its domain, so that its other members are ordinary pods.
bool has_started(const Gang& gang, const State& state);

/// Those that are not placed, and not held back from being tried.
std::vector<PodIndex> waiting_members(const Gang& gang, const Attempts& attempts);

/// Places enough members to start the gang, or else changes nothing and returns why.
std::optional<Explanation> try_gang(const Gang& gang, Attempts& attempts);

}  // namespace stowage::reference
