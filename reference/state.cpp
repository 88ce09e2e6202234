#include "reference/state.h"

#include <algorithm>

#include "controlplane/admission.h"
#include "model/tie_break.h"
#include "reference/gpus.h"

namespace stowage::reference {

bool NodeState::has_clashing_port(const PodSpec& spec) const {
  return std::ranges::any_of(spec.ports, [&](const HostPort& wanted) {
    return std::ranges::any_of(ports, [&](const HostPort& held) { return wanted.clashes_with(held); });
  });
}

std::vector<const Mounts*> NodeState::mounts() const {
  std::vector<const Mounts*> all;
  for (const PodOnNode* each : bound_pods) {
    if (each->mounts != nullptr) all.push_back(each->mounts);
  }
  return all;
}

bool NodeState::is_making_way_for(std::int32_t priority) const {
  return std::ranges::any_of(
      bound_pods, [&](const PodOnNode* each) { return each->pod->is_preempted && each->priority < priority; });
}

void NodeState::add(const PodOnNode& on_node) {
  const PodSpec& spec = *on_node.pod->spec;
  bound_pods.push_back(&on_node);
  used += spec.requests.held;
  used_scored += spec.requests.held_scored;
  ports.insert(spec.ports.begin(), spec.ports.end());
}

void NodeState::remove(const PodOnNode& on_node) {
  std::erase(bound_pods, &on_node);
  for (const HostPort& port : on_node.pod->spec->ports) ports.erase(port);
  used = used_scored = {};
  for (const PodOnNode* each : bound_pods) {
    used += each->pod->spec->requests.held;
    used_scored += each->pod->spec->requests.held_scored;
  }
}

State::State(const Backlog& of) : backlog(of) {
  for (const Node& node : cluster.nodes) nodes.push_back({.node = &node});
  const Priorities priorities(cluster);
  for (const BoundPod& bound_pod : backlog.bound_pods()) {
    nodes[bound_pod.node].add(
        all_pods.emplace_back(PodOnNode{bound_pod, priorities.priority_of(*bound_pod.pod->spec), std::nullopt,
                                        claims.look_up(bound_pod), backlog.gang_of(*bound_pod.pod)}));
    policy_counts.add(*bound_pod.pod, cluster.nodes[bound_pod.node], 1);
  }
  for (const NodeIndex by_name : tie_break_order(cluster.nodes, std::nullopt)) {
    for (const auto& [name, bytes] : cluster.nodes[by_name].images) {
      ++images.try_emplace(name, Image{.bytes = bytes}).first->second.nodes;
    }
  }
  if (backlog.tracks_gpus()) seat_running_pods();
}

void State::seat_running_pods() {
  std::vector<std::vector<BoundPod>> by_node(nodes.size());
  for (const PodOnNode& pod : all_pods) by_node[pod.node].push_back(pod);
  for (NodeState& node : nodes) {
    node.gpus = &gpus_.emplace_back(gpus_of(*node.node));
    running_gpu_pods_.emplace_back(*node.node, *node.gpus, by_node[index_of(node)]);
  }
  std::vector<std::size_t> seated(nodes.size());
  for (PodOnNode& pod : all_pods) pod.gpus = running_gpu_pods_[pod.node].holdings[seated[pod.node]++];
  if (cluster.gpu_policy == GpuPolicy::kFgd) typical_shapes.emplace(backlog.queue(), backlog.bound_pods());
}

void State::add_gpu_shares(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const {
  const auto add = [&](const PodOnNode& pod) {
    if (!pod.queued || !pod.gpus || pod.gpus->seats.empty()) return;
    const SharedValue<GpuRequest>& request = pod.pod->spec->gpus;
    by_pod[*pod.queued].gpus =
        running_gpu_pods_[pod.node].shares_of(*pod.gpus, request ? request->scheme : GpuScheme::kHami);
  };
  for (const NodeState& node : nodes) {
    for (const PodOnNode* pod : node.bound_pods) add(*pod);
  }
  for (const auto& [index, pod] : last_removed_) {
    if (plan.ousted().contains(index)) add(*pod);
  }
}

PodOnNode& State::pod_on_node(PodIndex pod, NodeIndex node) {
  const QueueEntry& entry = backlog.entry_of(pod);
  const BoundPod bound_pod{.pod = entry.pod, .node = node, .arrival = kFirstPlacedArrival + all_pods.size()};
  return all_pods.emplace_back(PodOnNode{bound_pod, entry.priority, pod, claims.own_mounts_of(pod), entry.gang});
}

const PodOnNode& State::place(PodIndex pod, NodeIndex node) {
  PodOnNode& on_node = pod_on_node(pod, node);
  if (backlog.tracks_gpus()) on_node.gpus = choose_gpus(*on_node.pod->spec, nodes[node], *this).holding;
  if (on_node.mounts != nullptr) claims.bind(*on_node.mounts, *backlog.entry_of(pod).profile, *nodes[node].node);
  devices.place(pod, *nodes[node].node);
  nodes[node].add(on_node);
  policy_counts.add(*on_node.pod, cluster.nodes[node], 1);
  return on_node;
}

void State::remove(const PodOnNode& on_node) {
  nodes[on_node.node].remove(on_node);
  if (on_node.queued) last_removed_[*on_node.queued] = &on_node;
  policy_counts.add(*on_node.pod, cluster.nodes[on_node.node], -1);
}

const PodOnNode* State::victim_of(const Plan::Step& step, const Plan& plan) const {
  const BoundPod* evicted = step.kind == Plan::Step::Kind::kEvict ? &plan.evicted()[step.victim] : nullptr;
  const std::vector<const PodOnNode*>& on_node = nodes[step.node].bound_pods;
  const auto found = std::ranges::find_if(on_node, [&](const PodOnNode* each) {
    return evicted == nullptr ? each->queued == step.victim
                              : !each->queued && each->pod == evicted->pod && each->name == evicted->name;
  });
  return found != on_node.end() ? *found : nullptr;
}

std::vector<const PodOnNode*> State::members_of(const Gang& gang) const {
  std::vector<const PodOnNode*> members;
  for (const NodeState& node : nodes) {
    std::ranges::copy_if(node.bound_pods, std::back_inserter(members),
                         [&](const PodOnNode* each) { return each->gang == &gang; });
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
  return std::ranges::count_if(node.bound_pods, [&](const PodOnNode* each) {
    return each->pod->ns == pod.ns && !each->pod->terminating && selector->matches(each->pod->labels);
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
