#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/labels.h"
#include "model/policy_objects.h"
#include "model/taints.h"

namespace stowage {

inline constexpr std::string_view kNodePoolLabel = "karpenter.sh/nodepool";

/// Karpenter's kind: which nodes may be added. No scheduling rule reads it.
struct NodePool {
  /// The limit on the number of its nodes.
  static constexpr std::string_view kNodes = "nodes";

  std::string key;
  Labels labels;
  std::vector<Requirement> requirements;
  std::vector<Taint> taints;
  Amounts limits;
  Amounts used;  ///< By its status.
  std::int32_t weight = 0;
  bool is_static = false;  ///< It has `replicas`, and does not grow for pending pods.
  bool terminating = false;
  std::string node_class;
  std::vector<std::string> unhonoured_fields;

  /// A manifest equals its object in a dump, which has a status.
  bool operator==(const NodePool& other) const {
    const auto spec = [](const NodePool& of) {
      return std::tie(of.key, of.labels, of.requirements, of.taints, of.limits, of.weight, of.is_static, of.node_class,
                      of.unhonoured_fields);
    };
    return spec(*this) == spec(other);
  }
};

}  // namespace stowage
