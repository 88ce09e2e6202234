#include "host/run/run_state.h"

namespace stowage::host {

RunState::RunState(PackedCluster& cluster, NodeChanges& node_changes)
    : cluster_(cluster),
      node_changes_(node_changes),
      plan_(cluster.backlog().pod_count()),
      gangs_(cluster),
      node_pods_(cluster, plan_) {
  if (policy() != nullptr && std::ranges::any_of(cluster.backlog().queue(), &QueueEntry::may_reclaim))
    loans_.emplace(cluster.backlog(), *policy());
  for (const PodRange& range : cluster.ranges()) {
    const NodeId node = range.entry->holds_nomination() ? nominated_node(*range.entry) : kNoNode;
    if (node == kNoNode) continue;
    node_pods_.load(node);
    for (PodIndex pod = range.first; pod < range.end(); ++pod)
      nominees_[node].push_back(node_pods_.queued(pod, node, 0));
  }
  for (const ForeignNominee& nominee : cluster.backlog().foreign_nominees()) {
    const NodeId node = cluster.nodes().find(nominee.pod->nominated_node);
    if (node != kNoNode) nominees_[node].push_back(node_pods_.foreign(nominee, node));
  }
  for (const auto& [node, nominees] : nominees_) {
    for (const PodOnNode& nominee : nominees) waiting_nominees_.push_back(&nominee);
  }
}

PendingPod RunState::pending_pod(const PodRange& range, PodIndex pod, GangDomain domain) {
  const QueueEntry& entry = *range.entry;
  PendingPod pending{.pod = pod,
                     .entry = &entry,
                     .class_id = range.class_id,
                     .pod_class = &cluster_.pod_class(range.class_id),
                     .domain = domain,
                     .account = cluster_.account_of(entry)};
  if (Rules::vary_by_pod(entry)) pending.needs = cluster_.rules().needs_of(entry, pod);
  if (!entry.pinned_to.empty()) pending.pin = cluster_.nodes().id_of(entry.pinned_to[pod - entry.first]);
  return pending;
}

std::span<const NodeId> RunState::candidates(const PendingPod& pending) {
  if (const auto& only = pending.pin ? pending.pin : pending.pod_class->statics->only_node) {
    return {&*only, *only == kNoNode ? 0U : 1U};
  }
  std::span<const NodeId> nodes =
      pending.domain.key != nullptr ? pending.domain.nodes() : cluster_.nodes().occupied_rows();
  pending.needs.narrow(cluster_.nodes(), nodes);
  return nodes;
}

std::span<const NodeId> RunState::nodes_kept_from(const PendingPod& pending) {
  kept_.clear();
  std::erase_if(waiting_nominees_, [&](const PodOnNode* each) { return !is_waiting(*each); });
  for (const PodOnNode* nominee : waiting_nominees_) {
    if (counts_against(*nominee, pending)) kept_.push_back(cluster_.nodes().id_of(nominee->node));
  }
  return kept_;
}

bool RunState::may_preempt(const QueueEntry& entry) {
  if (!entry.may_preempt || !may_preempt_) return false;
  if (!lowest_bound_priority_) {
    lowest_bound_priority_ = cluster_.bound_pods().lowest_priority(Priorities(cluster_.backlog().cluster()));
  }
  return entry.priority > std::min(*lowest_bound_priority_, lowest_placed_priority_);
}

bool RunState::collect_policy_changes(const PendingPod& pending, Meters::Watermark& mark,
                                      std::vector<NodeId>& nodes) const {
  return !pending.pod_class->has_node_limits || policy()->collect_changes(*pending.account, mark, [&](NodeIndex node) {
    nodes.push_back(cluster_.nodes().id_of(node));
  });
}

std::span<const NodeId> RunState::touched() { return touched_ ? *touched_ : touched_.emplace(); }

void RunState::place(const PendingPod& pending, NodeId node) {
  const PodOnNode pod = node_pods_.queued(pending.pod, *pending.entry, *pending.pod_class, node, plan_.steps().size());
  assert_that(!plan_.is_placed(pending.pod), "a pod is placed once");
  cluster_.rules().before_bind({pod, node, [&] { return node_pods_.load(node); }}, journal_);
  if (pending.account != nullptr) policy()->take_turn(*pending.account, pod.node, journal_);
  lowest_placed_priority_ = std::min(lowest_placed_priority_, pod.priority);
  plan_.place(pending.pod, pod.node);
  count(pod, node, 1);
  journal_.record([this, placed = pending.pod, node] {
    plan_.undo_last_step();
    count(node_pods_.queued(placed, node, plan_.steps().size()), node, -1);
  });
}

void RunState::evict(PodOnNode victim, PodIndex preemptor) {
  const NodeId node = cluster_.nodes().id_of(victim.node);
  std::vector<PodOnNode> others;
  const auto list_others = [&] {
    others.clear();
    std::ranges::remove_copy_if(node_pods_.load(node), std::back_inserter(others),
                                [&](const PodOnNode& each) { return each.is_same_as(victim); });
    return std::span<const PodOnNode>(others);
  };
  node_pods_.load(node);
  cluster_.rules().before_eviction({victim, node, list_others}, journal_);
  victim.queued ? plan_.displace(*victim.queued, victim.gang != nullptr, preemptor) : plan_.evict(victim, preemptor);
  count(victim, node, -1);
  journal_.record([this, victim, node] {
    plan_.undo_last_step();
    count(victim, node, 1);
  });
  if (victim.queued && !plan_.is_placed(*victim.queued))
    cluster_.rules().after_withdrawal({victim, node, list_others}, journal_);
}

void RunState::evict_bound(const BoundPod& victim, PodIndex preemptor) {
  gangs_.load();
  const auto is_victim = [&](const PodOnNode& each) { return each.pod == victim.pod && each.name == victim.name; };
  evict(*std::ranges::find_if(node_pods_.load(cluster_.nodes().id_of(victim.node)), is_victim), preemptor);
}

/// All that follows from a pod's coming to a node or, with a negative sign, its leaving. The plan has the step already.
void RunState::count(const PodOnNode& pod, NodeId node, int sign) {
  node_pods_.count(pod, node, sign);
  node_changes_.record(node, [&] { cluster_.rules().count({pod, node, [&] { return node_pods_.load(node); }}, sign); });
  for (PodSet* set : pod.load->memberships) set->add(node, sign);
  if (pod.gang != nullptr) gangs_.move(*pod.gang, *pod.pod, pod.priority, node, sign);
  if (PolicyRun* run = policy())
    run->count(pod.queued ? run->account_of(*pod.entry) : run->account_of(*pod.pod), pod.node, pod.started, sign);
  if (loans_) loans_->count(pod, sign);
  if (touched_) touched_->push_back(node);
  if (pod.queued && has_nominations()) note_nominee(*pod.entry, *pod.queued);
}

/// The pod has been placed or taken off its node, and so may have ceased or begun to wait for its nominated one.
void RunState::note_nominee(const QueueEntry& entry, PodIndex pod) {
  const NodeId node = entry.holds_nomination() ? nominated_node(entry) : kNoNode;
  if (node == kNoNode) return;
  if (touched_) touched_->push_back(node);
  if (!plan_.is_placed(pod))
    waiting_nominees_.push_back(&*std::ranges::find(nominees_.at(node), pod, &PodOnNode::queued));
}

}  // namespace stowage::host
