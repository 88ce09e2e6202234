#include "host/run/node_chooser.h"

#include "kernels/rules/block_rules.h"

namespace stowage::host {

bool NodeChooser::suits_view(const PendingPod& pending) {
  const PodClass& pod_class = *pending.pod_class;
  const auto splits_cells = [&](const LabelColumn* key) {
    return std::ranges::count(pod_class.confining_keys, key) > 0;
  };
  return pod_class.needs_scan() &&
         (!pending.needs.any() || ((!pending.needs.closes_nodes() || pod_class.closed_nodes != nullptr) &&
                                   std::ranges::all_of(pending.needs.keys(), splits_cells)));
}

NodeChooser::Choice NodeChooser::choose(const PendingPod& pending, NodeTrial& trial) {
  if (pending.needs.refuses_every_node()) return {Choice::Kind::kNoFeasibleNode};
  if (!suits_view(pending)) return choose_by_trial(pending);
  const Choice choice = choose_from_view(pending);
  if (choice.kind == Choice::Kind::kNode && !trial.is_feasible_on(choice.node)) {
    throw DeviceError("the backend offered a node that the pod does not fit");
  }
  return choice;
}

NodeChooser::Choice NodeChooser::choose_from_view(const PendingPod& pending) {
  if (pending.pod_class->closed_nodes != nullptr) update_closed_nodes(pending);
  return window_.view(pending.class_id).choose([&](NodeId node) {
    return pending.domain.admits(node) && pending.needs.admits(state_.cluster().nodes(), node);
  });
}

void NodeChooser::update_closed_nodes(const PendingPod& pending) {
  ClosedNodes& closed = *pending.pod_class->closed_nodes;
  const PackedCluster& cluster = state_.cluster();
  closed.is_closed.resize(cluster.nodes().rows());
  stale_.clear();
  Follower& follower = followers_[&closed];
  const bool follows = follower.stale_nodes.collect(state_, pending, stale_);
  const bool follows_policy = state_.collect_policy_changes(pending, follower.policy, stale_);
  const NeedsSignature before = std::exchange(closed.signature, Rules::signature_of(pending.needs));
  if (before != closed.signature || (!follows && pending.needs.closes_nodes()) || !follows_policy)
    stale_ = cluster.nodes().occupied_rows();

  std::optional<NodeTrial> trial;
  for (const NodeId node : stale_) {
    bool is_kept = false;
    state_.for_each_nominee(node, pending, [&](const PodOnNode&) { is_kept = true; });
    if (is_kept && !trial) trial.emplace(state_, pending);
    closed.close(node, is_kept ? !trial->verdict_on(node).is_feasible()
                               : state_.objection_on(node, pending) != nullptr ||
                                     cluster.rules().close(pending.needs, *pending.pod_class->pipeline, node));
  }
}

std::span<ScoredGroup> NodeChooser::try_candidates(const PendingPod& pending) {
  const PodClass& pod_class = *pending.pod_class;
  const kernels::Columns& columns = state_.cluster().columns();
  const std::span<const NodeId> candidates = state_.candidates(pending);
  pod_class.counts.catch_up();
  NodeTrial trial(state_, pending);
  scored_groups_.clear();
  for (const NodeId node : candidates) {
    if (!trial.verdict_on(node).is_feasible()) continue;
    if (candidates.size() == 1) return {&scored_groups_.emplace_back(ScoredGroup{.sample = node}), 1};
    const kernels::StaticVerdict statics = pod_class.statics->judge(columns, node);
    kernels::Merit merit = 0;
    kernels::score_block(columns.demand_tables(), *pod_class.demand, columns.resources.block(node), {&node, 1}, &merit);
    scored_groups_.push_back({.topology = pod_class.counts.around(node),
                              .key = kernels::make_key(merit, node),
                              .nodes = 1,
                              .sample = node,
                              .soft_taints = statics.soft_taints,
                              .preference = statics.preference});
  }
  if (scored_groups_.size() <= 1) return scored_groups_;
  pod_class.add_up_scores(scored_groups_, [](const LabelColumn& key, std::span<ScoredGroup* const> scored) {
    absl::flat_hash_set<ValueId> domains;
    for (const ScoredGroup* each : scored) domains.insert(key[each->sample]);
    return std::ssize(domains);
  });
  return scored_groups_;
}

bool NodeChooser::is_better(const ScoredGroup& a, const ScoredGroup& b) const {
  return a.total != b.total ? a.total > b.total : state_.cluster().nodes().wins_tie(a.sample, b.sample);
}

const Rotation* NodeChooser::rotation_of(const PendingPod& pending) {
  if (!pending.pod_class->has_node_limits || state_.candidates(pending).size() <= 1) return nullptr;
  return state_.policy()->rotation_of(*pending.account);
}

NodeChooser::Choice NodeChooser::choose_in_turn(const PendingPod& pending, const Rotation& rotation) {
  const bool stays_closed = !pending.pod_class->is_filtered_by_counts && !pending.needs.any() &&
                            pending.domain.key == nullptr && !state_.has_nominations();
  Bookmark unkept;
  Bookmark& bookmark = stays_closed ? bookmarks_[pending.class_id] : unkept;
  if (bookmark.openings != state_.policy()->openings()) bookmark = {0, state_.policy()->openings()};
  NodeTrial trial(state_, pending);
  for (auto turn = rotation.order().lower_bound(bookmark.place); turn != rotation.order().end(); ++turn) {
    bookmark.place = turn->first;
    const NodeId node = state_.cluster().nodes().id_of(turn->second);
    if (trial.verdict_on(node).is_feasible()) return {Choice::Kind::kNode, node};
  }
  return {Choice::Kind::kNoFeasibleNode};
}

bool NodeChooser::has_feasible_node(const PendingPod& pending) {
  NodeTrial trial(state_, pending);
  return std::ranges::any_of(state_.candidates(pending),
                             [&](NodeId node) { return trial.verdict_on(node).is_feasible(); });
}

NodeChooser::Choice NodeChooser::choose_by_trial(const PendingPod& pending) {
  if (const Rotation* rotation = rotation_of(pending)) return choose_in_turn(pending, *rotation);
  if (GpuChooser::is_for(pending)) {
    const NodeId node = gpu_chooser_.choose(pending);
    return {node != kNoNode ? Choice::Kind::kNode : Choice::Kind::kNoFeasibleNode, node};
  }
  const std::span<ScoredGroup> feasible = try_candidates(pending);
  if (feasible.empty()) return {Choice::Kind::kNoFeasibleNode};
  if (feasible.size() > 1 && pending.pod_class->scoring_error) return {Choice::Kind::kScoringError};
  return {Choice::Kind::kNode,
          std::ranges::min_element(feasible, std::bind_front(&NodeChooser::is_better, this))->sample};
}

Ranking NodeChooser::rank(const PendingPod& pending, std::size_t most) {
  const PodClass& pod_class = *pending.pod_class;
  if (pod_class.pipeline->broken_filter || pending.needs.refuses_every_node()) return {};
  if (const Rotation* rotation = rotation_of(pending)) {
    Ranking ranking;
    NodeTrial trial(state_, pending);
    for (const auto& [place, node] : rotation->order()) {
      if (!trial.verdict_on(state_.cluster().nodes().id_of(node)).is_feasible()) continue;
      if (std::cmp_less(ranking.feasible_nodes++, most)) ranking.best.push_back({node});
    }
    return ranking;
  }
  if (suits_view(pending)) {
    if (pod_class.closed_nodes != nullptr) update_closed_nodes(pending);
    window_.begin();
    window_.admit(pending.class_id, 1);
    window_.scan(most);
    return choose_from_view(pending).kind == Choice::Kind::kNode ? window_.view(pending.class_id).rank(most)
                                                                 : Ranking();
  }
  const std::span<ScoredGroup> feasible = try_candidates(pending);
  if (feasible.size() > 1 && GpuChooser::is_for(pending)) {
    for (ScoredGroup& each : feasible) each.total = gpu_chooser_.score(pending, each.sample);
  } else if (feasible.size() > 1 && pod_class.scoring_error) {
    return {};
  }
  std::ranges::sort(feasible, std::bind_front(&NodeChooser::is_better, this));
  Ranking ranking{.feasible_nodes = std::ssize(feasible)};
  for (const ScoredGroup& each : feasible.first(std::min(most, feasible.size()))) {
    ranking.best.push_back({state_.cluster().nodes().index_of(each.sample), each.total});
  }
  return ranking;
}

}  // namespace stowage::host
