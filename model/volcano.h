// Volcano's queues, as a policy of stowage's own. docs/volcano.md has the rules.
#pragma once

#include <span>
#include <string_view>

#include "model/catalog.h"
#include "model/errors.h"
#include "model/node.h"
#include "model/pod.h"

namespace stowage {

inline constexpr std::string_view kVolcanoScheduler = "volcano";
inline constexpr std::string_view kVolcanoDefaultQueue = "default";

/// The Queue that the pod's group or the pod itself names. Empty if neither does.
std::string_view volcano_queue_named_by(const Pod& pod, const Catalog& catalog);

/// Whether the queues are entitled by weight, as under the plugin `proportion`, and not as under `capacity`.
bool are_volcano_queues_weighted(const Catalog& catalog);

/// A Queue for each of Volcano's, a LimitSet for each capability, and a QueuePolicy, beside the catalog's own of the
/// last two kinds.
Catalog translate_volcano_queues(const Catalog& catalog, std::span<const Node> nodes, Warnings& warnings);

}  // namespace stowage
