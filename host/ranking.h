#pragma once

#include <span>

#include "host/pod_class.h"

namespace stowage::host {

/// Sets each contender's total to kube-scheduler's for its best node. The contenders must stand for all feasible nodes.
void add_up_scores(const PodClass& pod_class, std::span<Contender> contenders,
                   TopologySpread::CountDomains count_domains);

}  // namespace stowage::host
