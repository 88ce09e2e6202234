#pragma once

#include <span>

#include "host/pod_class.h"

namespace stowage::host {

/// Adds the normalised scores to each contender's local score, and returns the one with the highest total and then the
/// lowest row. The contenders must stand for all feasible nodes, and there must be at least one.
const Contender& pick_winner(const PodClass& pod_class, std::span<Contender> contenders,
                             TopologySpread::CountDomains count_domains);

}  // namespace stowage::host
