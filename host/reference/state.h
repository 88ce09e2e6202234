// The reference scheduler: one pod at a time, one node at a time, each rule as kube-scheduler states it. It shares the
// model with the engine and nothing else, and it is the oracle of the property tests. Keep it obvious, not fast.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/backlog.h"

namespace stowage::reference {

struct NodeState {
  const Node* node = nullptr;
  std::vector<const Pod*> residents;
  Resources used;
  Resources used_scored;

  const std::string* label(std::string_view key) const { return node->labels.find(key); }
};

struct State {
  explicit State(const Backlog& backlog);

  void add(const Pod& pod, NodeIndex node);
  NodeIndex index_of(const NodeState& node) const { return static_cast<NodeIndex>(&node - nodes.data()); }

  /// Whether the term of `owner` selects `pod`. A pending owner's namespace selector is also tried on no labels.
  bool selects(const PodAffinityTerm& term, const Pod& owner, bool owner_is_pending, const Pod& pod) const;

  struct Image {
    std::int64_t bytes = 0;
    std::int64_t nodes = 0;
  };

  const Cluster& cluster;
  std::vector<NodeState> nodes;
  std::map<std::string, Image, std::less<>> images;
};

/// One attempt to place one pod.
struct Attempt {
  const State& state;
  const QueueEntry& entry;
  const Pod& pod;
  const PodSpec& spec = *pod.spec;
  const Profile& profile = *entry.profile;

  /// The node's residents that a spread constraint counts.
  std::int64_t peers(const SpreadConstraint& constraint, const NodeState& node) const;

  /// Whether a spread constraint takes the node into account.
  bool includes(const SpreadConstraint& constraint, const NodeState& node) const;

  /// Whether the node has the keys of all hard, or of all soft, spread constraints.
  bool has_spread_keys(bool hard, const NodeState& node) const;
};

/// A topology key and one of its values.
using Domain = std::pair<std::string, std::string>;

}  // namespace stowage::reference
