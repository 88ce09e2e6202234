// The messages of the pods that fit nowhere. The last pass of the queue changes nothing, so each is a count over the
// final state, and all can be counted together.
#pragma once

#include <string>
#include <vector>

#include "host/window.h"

namespace stowage::host {

/// For a pod that could only go to `node`, which is `kNoNode` if the name that it gives is unknown.
Explanation explain_pinned(const PackedCluster& cluster, const PodClass& pod_class, NodeId node);

/// One message for each of these distinct classes, none of which is pinned or has a feasible node.
std::vector<Explanation> explain_classes(const PackedCluster& cluster, std::span<const std::uint32_t> class_ids,
                                         Window& window);

}  // namespace stowage::host
