#pragma once

#include <optional>
#include <set>

#include "model/refusal.h"
#include "reference/state.h"

namespace stowage::reference {

/// What the first filter to object says of a node.
struct Verdict {
  std::vector<Objection> objections;
  bool might_yield = false;  ///< To evictions.
  bool reached_broken_filter = false;
  std::string error;  ///< Of DynamicResources. It ends the attempt.

  bool is_feasible() const { return objections.empty() && !reached_broken_filter; }
};

/// What NodeUnschedulable, TaintToleration or NodeAffinity holds against a node. No other pod has a say in these.
std::optional<Refusal> lasting_refusal(Plugin plugin, const PodSpec& spec, const Profile& profile, const Node& node);

/// Whether the pod's host ports, or its anti-affinity to its own like by host name, allow one copy on the node.
bool fits_only_once(const QueueEntry& entry, const Node& node);

class Filters {
 public:
  struct HardSpread {
    const SpreadConstraint* constraint = nullptr;
    std::map<std::string, std::int64_t> counts;
    std::int64_t floor = 0;

    void find_floor();
  };

  /// The PreFilter stage: one look at the whole cluster.
  explicit Filters(const Attempt& attempt);

  /// The pod must pass with the node's nominees on it, and without them.
  Verdict judge(const NodeState& node, NodeIndex index);

  /// Why the plugin refuses the node. Empty if it does not.
  std::vector<Objection> objections(Plugin plugin, const NodeState& node) const;
  std::optional<Refusal> anti_affinity_refusal(const NodeState& node) const;

  const std::vector<HardSpread>& spreads() const { return spread_; }
  /// By how many the node's domain would exceed the emptiest. Nothing if the node is in none.
  std::optional<std::int64_t> skew_on(const NodeState& node, const HardSpread& spread) const;

  // These change a copy of a node for a trial. Each must be undone by the other before another node is judged.
  void add(const PodOnNode& on_node, NodeState& node);
  void remove(const PodOnNode& on_node, NodeState& node);

 private:
  using Counts = std::map<Domain, std::int64_t>;  ///< Has no zeros.

  Verdict first_objection(const NodeState& node, NodeIndex index) const;
  void count_spread(const SpreadConstraint& constraint);
  void count_affinity(const Pod& other, const NodeState& node, int sign);
  void count_exclusive_claims();
  void move(const PodOnNode& on_node, const NodeState& node, int sign);
  bool is_partner(const Pod& pod) const;

  std::optional<Refusal> refusal(Plugin plugin, const NodeState& node) const;
  std::vector<Objection> shortages(const NodeState& node) const;
  std::vector<Objection> volume_objections(Plugin plugin, const NodeState& node) const;
  std::optional<Refusal> spread_refusal(const NodeState& node) const;
  std::optional<Refusal> affinity_refusal(const NodeState& node) const;

  const Attempt& attempt_;
  std::optional<Plugin> broken_filter_ = attempt_.profile.first_broken(Stage::kFilter);
  std::vector<HardSpread> spread_;
  std::optional<std::vector<std::string>> named_nodes_;
  Counts with_partner_;
  Counts avoided_;
  Counts hostile_;
  int exclusive_claims_in_use_ = 0;
};

}  // namespace stowage::reference
