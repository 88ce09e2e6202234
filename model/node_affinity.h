#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node.h"

namespace stowage {

struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> name;  ///< `matchFields`, all on `metadata.name`.

  /// A term without requirements matches nothing.
  bool matches(const Node& node) const;

  auto operator<=>(const NodeSelectorTerm&) const = default;
};

struct PreferredNodeTerm {
  int weight = 1;
  NodeSelectorTerm term;

  auto operator<=>(const PreferredNodeTerm&) const = default;
};

struct NodeAffinity {
  Labels selector;                         ///< A pod's `nodeSelector`.
  std::vector<NodeSelectorTerm> required;  ///< One must match, unless there are none.
  std::vector<PreferredNodeTerm> preferred;

  bool allows(const Node& node) const;

  /// The summed weights of the matching preferred terms.
  std::int64_t preference_for(const Node& node) const;

  /// If every required term names its node: the only nodes that the scheduler looks at, sorted.
  std::optional<std::vector<std::string>> named_nodes() const;
  /// Empty unless there is just one of those.
  std::string only_named_node() const;

  /// A preferred `Gt` or `Lt` whose operand is no integer, if there is one. It makes scoring fail.
  const Requirement* bad_preference() const;

  /// The required term by which the DaemonSet controller holds a pod to its node.
  static NodeSelectorTerm pin_to(const std::string& node_name);

  auto operator<=>(const NodeAffinity&) const = default;
};

}  // namespace stowage
