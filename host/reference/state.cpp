#include "host/reference/state.h"

#include <algorithm>

#include "model/tie_break.h"

namespace stowage::reference {

State::State(const Backlog& backlog) : cluster(backlog.cluster()) {
  for (const Node& node : cluster.nodes) nodes.push_back({.node = &node});
  for (const Resident& resident : backlog.residents()) add(*resident.pod, resident.node);
  for (const NodeIndex by_name : tie_break_order(cluster.nodes, std::nullopt)) {
    for (const auto& [name, bytes] : cluster.nodes[by_name].images) {
      ++images.try_emplace(name, Image{.bytes = bytes}).first->second.nodes;
    }
  }
}

void State::add(const Pod& pod, NodeIndex node) {
  nodes[node].residents.push_back(&pod);
  nodes[node].used += pod.spec->requests.held;
  nodes[node].used_scored += pod.spec->requests.held_scored;
}

bool State::selects(const PodAffinityTerm& term, const Pod& owner, bool owner_is_pending, const Pod& pod) const {
  if (!term.selector || !term.selector->matches(pod.labels)) return false;
  if (std::ranges::count(term.namespaces, pod.ns) > 0) return true;
  if (!term.namespace_selector) return term.namespaces.empty() && pod.ns == owner.ns;
  return term.namespace_selector->matches(cluster.namespace_labels(pod.ns)) ||
         (owner_is_pending && term.namespace_selector->matches({}));
}

std::int64_t Attempt::peers(const SpreadConstraint& constraint, const NodeState& node) const {
  const LabelSelector* selector = entry.selector_of(constraint);
  if (selector == nullptr || selector->empty()) return 0;
  return std::ranges::count_if(node.residents, [&](const Pod* resident) {
    return resident->ns == pod.ns && !resident->terminating && selector->matches(resident->labels);
  });
}

bool Attempt::includes(const SpreadConstraint& constraint, const NodeState& node) const {
  return (!constraint.honors_node_affinity || spec.node_affinity.allows(*node.node)) &&
         (!constraint.honors_taints || tolerates_hard_taints(spec.tolerations, node.node->taints));
}

bool Attempt::has_spread_keys(bool hard, const NodeState& node) const {
  return std::ranges::all_of(entry.spread(), [&](const SpreadConstraint& constraint) {
    return constraint.hard != hard || node.label(constraint.topology_key) != nullptr;
  });
}

}  // namespace stowage::reference
