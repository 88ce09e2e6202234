// Nested topology: blocks that hold racks that hold hosts, or the like. docs/gangs.md has the rules.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

namespace stowage {

/// Kueue's kind Topology, or KAI's.
struct Topology {
  std::string key;
  std::vector<std::string> levels;  ///< Node labels, the widest first.

  bool operator==(const Topology&) const = default;
};

/// What a pod's annotations ask for. The members of a gang whose requests are equal are one pod set. With neither
/// level it is unconstrained.
struct TopologyRequest {
  std::string pod_set;
  std::string topology;  ///< Empty stands for the Topology that lists the level.
  std::string required;
  std::string preferred;

  bool operator==(const TopologyRequest&) const = default;
};

/// Divides nodes into domains. Two nodes share one if they agree in the first `depth` labels, so the racks of two
/// blocks may have the same name. A node that lacks any of the labels is in none. By default all nodes share one.
struct TopologyLevel {
  std::span<const std::string> labels;
  std::size_t depth = 0;

  /// The name of a node's domain. Names sort as their values do, and at depth 1 the name is the value.
  std::optional<std::string> domain_of(const Labels& node_labels) const;
  /// Such as "block=b1,rack=r2".
  std::string describe(std::string_view domain) const;
};

}  // namespace stowage
