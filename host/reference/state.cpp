#include "host/reference/state.h"

#include <algorithm>

#include "model/admission.h"
#include "model/tie_break.h"

namespace stowage::reference {

bool NodeState::has_clashing_port(const PodSpec& spec) const {
  return std::ranges::any_of(spec.ports, [&](const HostPort& wanted) {
    return std::ranges::any_of(ports, [&](const HostPort& held) { return wanted.clashes_with(held); });
  });
}

std::vector<const Mounts*> NodeState::mounts() const {
  std::vector<const Mounts*> all;
  for (const Occupant* resident : residents) {
    if (resident->mounts != nullptr) all.push_back(resident->mounts);
  }
  return all;
}

bool NodeState::is_making_way_for(const QueueEntry& entry) const {
  return std::ranges::any_of(
      residents, [&](const Occupant* each) { return each->pod->is_preempted && each->priority < entry.priority; });
}

void NodeState::add(const Occupant& occupant) {
  const PodSpec& spec = *occupant.pod->spec;
  residents.push_back(&occupant);
  used += spec.requests.held;
  used_scored += spec.requests.held_scored;
  ports.insert(spec.ports.begin(), spec.ports.end());
}

void NodeState::remove(const Occupant& occupant) {
  std::erase(residents, &occupant);
  for (const HostPort& port : occupant.pod->spec->ports) ports.erase(port);
  used = used_scored = {};
  for (const Occupant* each : residents) {
    used += each->pod->spec->requests.held;
    used_scored += each->pod->spec->requests.held_scored;
  }
}

State::State(const Backlog& of) : backlog(of) {
  for (const Node& node : cluster.nodes) nodes.push_back({.node = &node});
  const Priorities priorities(cluster);
  for (const Resident& resident : backlog.residents()) {
    nodes[resident.node].add(
        occupants.emplace_back(Occupant{resident, priorities.priority_of(*resident.pod->spec), std::nullopt,
                                        claims.look_up(resident), backlog.gang_of(*resident.pod)}));
    policy_counts.add(*resident.pod, cluster.nodes[resident.node], 1);
  }
  for (const NodeIndex by_name : tie_break_order(cluster.nodes, std::nullopt)) {
    for (const auto& [name, bytes] : cluster.nodes[by_name].images) {
      ++images.try_emplace(name, Image{.bytes = bytes}).first->second.nodes;
    }
  }
}

const Occupant& State::occupant_for(PodIndex pod, NodeIndex node) {
  const QueueEntry& entry = backlog.entry_of(pod);
  const Resident resident{.pod = entry.pod, .node = node, .arrival = kFirstPlacedArrival + occupants.size()};
  return occupants.emplace_back(Occupant{resident, entry.priority, pod, claims.mounts_of(pod), entry.gang});
}

const Occupant& State::place(PodIndex pod, NodeIndex node) {
  const Occupant& occupant = occupant_for(pod, node);
  if (occupant.mounts != nullptr) claims.bind(*occupant.mounts, *backlog.entry_of(pod).profile, *nodes[node].node);
  nodes[node].add(occupant);
  policy_counts.add(*occupant.pod, cluster.nodes[node], 1);
  return occupant;
}

void State::remove(const Occupant& occupant) {
  nodes[occupant.node].remove(occupant);
  policy_counts.add(*occupant.pod, cluster.nodes[occupant.node], -1);
}

const Occupant* State::victim_of(const Plan::Step& step, const Plan& plan) const {
  const Resident* evicted = step.kind == Plan::Step::Kind::kEvict ? &plan.evicted()[step.victim] : nullptr;
  const std::vector<const Occupant*>& on_node = nodes[step.node].residents;
  const auto found = std::ranges::find_if(on_node, [&](const Occupant* each) {
    return evicted == nullptr ? each->queued == step.victim
                              : !each->queued && each->pod == evicted->pod && each->name == evicted->name;
  });
  return found != on_node.end() ? *found : nullptr;
}

std::vector<const Occupant*> State::members_of(const Gang& gang) const {
  std::vector<const Occupant*> members;
  for (const NodeState& node : nodes) {
    std::ranges::copy_if(node.residents, std::back_inserter(members),
                         [&](const Occupant* each) { return each->gang == &gang; });
  }
  return members;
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
  return std::ranges::count_if(node.residents, [&](const Occupant* resident) {
    return resident->pod->ns == pod.ns && !resident->pod->terminating && selector->matches(resident->pod->labels);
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
