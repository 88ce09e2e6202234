// Every filter, on one node, on the host.
#pragma once

#include "host/packed_cluster.h"

namespace stowage::host {

struct NodeVerdict {
  enum class Kind { kFeasible, kRefused, kShortOfResources, kReachedBrokenFilter };

  Kind kind = Kind::kFeasible;
  Refusal refusal{};  ///< If refused.

  bool is_feasible() const { return kind == Kind::kFeasible; }
};

/// The verdict of the first filter that objects. The class's counts must have caught up.
NodeVerdict check_node(const kernels::Columns& columns, const PodClass& pod_class, NodeId node);

}  // namespace stowage::host
