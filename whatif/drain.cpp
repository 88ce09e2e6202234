#include "whatif/drain.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/admission.h"
#include "controlplane/claim_controller.h"
#include "controlplane/ownership.h"
#include "controlplane/replacement.h"
#include "controlplane/replacement_obstacles.h"
#include "model/usage.h"
#include "whatif/node_query.h"

namespace stowage::whatif {
namespace {

void add_taint_once(Node& node, const Taint& taint) {
  if (std::ranges::count(node.taints, taint) == 0) node.taints.push_back(taint);
}

/// Makes it a pending pod that can go to no other node.
void hold_to_its_node(Pod& pod) {
  const auto spec = std::make_shared<PodSpec>(*pod.spec);
  spec->node_affinity.required = {NodeAffinity::pin_to(pod.node_name)};
  pod.spec = spec;
  pod.node_name.clear();
}

/// As its kubelet judges, in the resources that `newcomer` requests. That is among the cluster's pods.
bool has_room_for_its_pods(const Node& node, const Pod& newcomer, const Cluster& cluster) {
  Resources used;
  std::int64_t pods = 0;
  for (const Pod& pod : cluster.pods) {
    if (pod.node_name != node.name || pod.finished) continue;
    used += admitted_spec_of(pod, cluster.catalog)->requests.held;
    ++pods;
  }
  bool fits = pods <= node.allocatable.pods;
  admitted_spec_of(newcomer, cluster.catalog)->requests.held.for_each([&](std::string_view name, std::int64_t) {
    fits &= used.amount(name) <= node.allocatable.amount(name);
  });
  return fits;
}

/// The pod ends, and its Job wants one pod fewer.
void abandon(Pod& pod, const PodOwners& owners, Cluster& cluster) {
  Workload& job = cluster.workloads[owners.controller_of(pod) - cluster.workloads.data()];
  job.replicas -= std::min(job.replicas, 1U);
  pod.finished = true;
}

}  // namespace

const DrainAnswer::Move* DrainAnswer::move_of(std::string_view pod) const {
  const auto move =
      std::ranges::lower_bound(moves, pod, {}, [](const Move& each) { return std::string_view(each.pod); });
  return move != moves.end() && move->pod == pod ? &*move : nullptr;
}

std::size_t DrainAnswer::stranded() const { return std::ranges::count(moves, "", &Move::to); }
std::size_t DrainAnswer::blocking_budgets() const {
  return budgets.size() - std::ranges::count(budgets, "", &Budget::obstacle);
}

NodeNames find_drained_nodes(const Cluster& cluster, const std::vector<std::string>& queries) {
  NodeNames drained;
  for (const std::string& query : queries) {
    for (const NodeIndex node : find_nodes(query, cluster.nodes)) drained.insert(cluster.nodes[node].name);
  }
  return drained;
}

std::string title_of_workload(const Pod& pod, const PodOwners& owners) {
  if (pod.owner.kind.empty()) return "Pod " + pod.qualified_name();
  const std::string_view deployment = owners.deployment_name_of(pod);
  if (deployment.empty()) return fmt::format("{} {}/{}", pod.owner.kind, pod.ns, pod.owner.name);
  return fmt::format("{} {}/{}", name_of(Workload::Kind::kDeployment), pod.ns, deployment);
}

bool moves_in_a_drain(const Pod& pod) { return !pod.finished && !pod.terminating && !belongs_to_its_node(pod); }

std::string_view why_stuck_when_unreachable(const Pod& pod, const PodOwners& owners) {
  const Taint taint{kUnreachableTaint, "", TaintEffect::kNoExecute};
  const std::vector<Toleration>& tolerations = pod.spec->tolerations;
  const auto first = std::ranges::find_if(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
  if (first != tolerations.end() && !first->expires)
    return "It tolerates an unreachable node with no tolerationSeconds, so it is never evicted.";
  if (is_of_kind(pod.owner, Workload::Kind::kStatefulSet))
    return "It stays Terminating while its node is unreachable, so its StatefulSet does not replace it.";
  const Workload* job = is_of_kind(pod.owner, Workload::Kind::kJob) ? owners.controller_of(pod) : nullptr;
  if (job != nullptr && job->awaits_termination)
    return "It stays Terminating while its node is unreachable, and its Job replaces only pods that have failed.";
  return {};
}

std::shared_ptr<const PodSpec> admitted_spec_of(const Pod& pod, const Catalog& catalog) {
  return pod.draft ? admit(pod, catalog).pod.value_or(pod).spec : pod.spec;
}

void warn_of_losses(const Pod& pod, Warnings& warnings) {
  if (pod.owner.kind.empty())
    warnings.inform("these pods have no controller, so nothing would create them again after a drain",
                    pod.qualified_name());
  if (pod.has_empty_dir)
    warnings.inform("these pods would lose the data in their emptyDir volumes", pod.qualified_name());
}

bool asks_for_something_else(const PodSpec& fresh, const PodSpec& evicted) {
  const auto is_lost = [&](const Toleration& each) {
    return !each.key.starts_with("node.kubernetes.io/") && std::ranges::count(fresh.tolerations, each) == 0;
  };
  return fresh.requests.held != evicted.requests.held || fresh.gpus != evicted.gpus ||
         fresh.node_affinity != evicted.node_affinity || fresh.spread.size() != evicted.spread.size() ||
         fresh.affinity.size() != evicted.affinity.size() || fresh.scheduler_name != evicted.scheduler_name ||
         std::ranges::any_of(evicted.tolerations, is_lost);
}

std::string why_it_allows_nothing(const BudgetStatus& status) {
  return status.has_unscalable_pod ? "it allows no disruption, since the controller of one of its pods has no scale"
                                   : "it allows no disruption";
}

void take_out_of_service(Node& node, NodeFate fate) {
  if (fate == NodeFate::kCordoned) {
    node.unschedulable = true;
    add_taint_once(node, {kCordonTaint, "", TaintEffect::kNoSchedule});
  } else {
    add_taint_once(node, {kUnreachableTaint, "", TaintEffect::kNoSchedule});
    add_taint_once(node, {kUnreachableTaint, "", TaintEffect::kNoExecute});
  }
}

std::string explain_node_name(std::string_view node, bool stays) {
  return fmt::format("Its template sets nodeName, so its replacement is bound to {}{}.", node,
                     stays ? ", which has no room for it" : "");
}

std::string explain_return_to(std::string_view node, NodeFate fate) {
  return fmt::format("Its replacement tolerates a node that is {}, and goes to {}.", name_of_fate(fate), node);
}

void warn_of_templates(const DrainAnswer& answer, Warnings& warnings) {
  for (const std::string& pod : answer.unlike_their_templates) warnings.add(kOtherTemplateWarning, pod);
}

Drain::Drain(Cluster& cluster, const std::vector<std::string>& queries, Warnings& warnings, NodeFate fate)
    : fate_(fate), drained_(find_drained_nodes(cluster, queries)) {
  adopt_orphan_pods(cluster);
  free_devices(cluster);
  move_pods(cluster, warnings);
  hold_templates_to_their_nodes(cluster, warnings);
  take_nodes_out(cluster);
}

/// The pods of an unreachable node keep theirs, since no kubelet confirms that they have stopped.
void Drain::free_devices(Cluster& cluster) const {
  if (fate_ == NodeFate::kUnreachable) return;
  ClaimController claims(cluster.catalog);
  for (const Pod& pod : cluster.pods) {
    if (drained_.contains(pod.node_name) && (fate_ == NodeFate::kRemoved || !belongs_to_its_node(pod)))
      claims.release(claims.reservation_of(pod));
  }
}

void Drain::move_pods(Cluster& cluster, Warnings& warnings) {
  const PodOwners owners(cluster);
  // The pods of an unreachable node are deleted without asking the eviction API.
  std::optional<EvictionApi> api;
  if (fate_ != NodeFate::kUnreachable) statuses_ = api.emplace(cluster, owners).statuses();
  for (const BudgetStatus& status : statuses_) budget_names_.push_back(status.budget->key);

  std::vector<Pod*> evicted;
  for (Pod& pod : cluster.pods) {
    if (drained_.contains(pod.node_name) && moves_in_a_drain(pod)) evicted.push_back(&pod);
  }
  const ReplacementObstacles obstacles(cluster, owners);
  const ReplacementObstacles::JobLosses losses = obstacles.assess(evicted, warnings);

  std::vector<Pod> terminating;
  absl::flat_hash_set<std::size_t> guessed;
  for (Pod* const each : evicted) {
    Pod& pod = *each;
    Departure& departure =
        departures_.emplace_back(Departure{.move = {pod.qualified_name(), pod.node_name, "", kNoProfileReason},
                                           .spec = admitted_spec_of(pod, cluster.catalog),
                                           .is_ready = !pod.is_unready});
    departure.move.workload = title_of_workload(pod, owners);
    if (api) {
      departure.budgets = api->budgets_of(pod);
      departure.verdict = api->judge(pod, departure.budgets);
    } else if (const std::string_view why = why_stuck_when_unreachable(pod, owners); !why.empty()) {
      departure.move.reason = why;
      continue;
    } else {
      Pod& left = terminating.emplace_back(pod);
      left.terminating = left.is_overdue = true;  // No kubelet confirms that it has stopped.
    }
    for (const std::size_t i : departure.budgets) {
      if (!statuses_[i].has_guessed_scale || !guessed.insert(i).second) continue;
      warnings.add(kGuessedScaleWarning, statuses_[i].budget->key);
    }
    warn_of_losses(pod, warnings);
    if (const std::string_view why = obstacles.why_not_replaced(pod, losses); !why.empty()) {
      departure.move.reason = why;
      abandon(pod, owners, cluster);
      continue;
    }
    replace_pod(pod, owners, cluster);
    if (!pod.node_name.empty()) follow_node_name(pod, cluster, departure);
  }
  std::ranges::move(terminating, std::back_inserter(cluster.pods));
  std::ranges::sort(departures_, {}, [](const Departure& each) -> const std::string& { return each.move.pod; });
}

/// If that node cannot take it, the replacement stays in the queue, held to the node, and so is reported as not placed.
void Drain::follow_node_name(Pod& replacement, const Cluster& cluster, Departure& departure) const {
  departure.is_settled = true;
  const std::string& node = replacement.node_name;
  const auto named = std::ranges::find(cluster.nodes, node, &Node::name);
  const bool stays = !drained_.contains(node) && named != cluster.nodes.end();
  if (stays && has_room_for_its_pods(*named, replacement, cluster)) {
    departure.move.to = node;
    departure.move.reason.clear();
    return;
  }
  departure.move.reason = explain_node_name(node, stays);
  hold_to_its_node(replacement);
}

/// Replicas that do not exist yet, and would be bound to a drained node, are then reported as not placed.
void Drain::hold_templates_to_their_nodes(Cluster& cluster, Warnings& warnings) const {
  for (Workload& workload : cluster.workloads) {
    if (workload.kind == Workload::Kind::kDaemonSet || !drained_.contains(workload.pod.node_name)) continue;
    warnings.inform("the templates of these workloads set nodeName to a drained node", workload.pod.qualified_name());
    hold_to_its_node(workload.pod);
  }
}

void Drain::take_nodes_out(Cluster& cluster) {
  std::erase_if(cluster.pods, [&](const Pod& pod) {
    if (moves_in_a_drain(pod)) return false;
    const bool is_own = belongs_to_its_node(pod);
    const auto named = is_own && pod.node_name.empty() ? pod.spec->node_affinity.named_nodes() : std::nullopt;
    if (!drained_.contains(named && named->size() == 1 ? named->front() : pod.node_name)) return false;
    if (fate_ == NodeFate::kCordoned) return !is_own;
    if (is_own && !pod.finished) gone_with_nodes_.push_back(pod.qualified_name());
    return fate_ == NodeFate::kRemoved;
  });
  if (fate_ == NodeFate::kRemoved) {
    std::erase_if(cluster.nodes, [&](const Node& node) { return drained_.contains(node.name); });
    return;
  }
  for (Node& node : cluster.nodes) {
    if (drained_.contains(node.name)) take_out_of_service(node, fate_);
  }
}

std::vector<std::string> Drain::nodes() const {
  std::vector<std::string> names(drained_.begin(), drained_.end());
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Drain::pods() const {
  std::vector<std::string> names;
  names.reserve(departures_.size());
  for (const Departure& departure : departures_) names.push_back(departure.move.pod);
  return names;
}

DrainAnswer Drain::answer(const host::Placement& placement) const {
  DrainAnswer answer{
      .fate = fate_, .nodes = nodes(), .gone_with_nodes = gone_with_nodes_, .victims = placement.plan.victim_count()};
  answer.moves.reserve(departures_.size());
  for (const Departure& departure : departures_) answer.moves.push_back(departure.move);
  for (const QueueEntry& entry : placement.backlog->queue()) {
    if (entry.workload != nullptr) continue;
    const std::string name = entry.pod->qualified_name();
    const auto move = std::ranges::lower_bound(answer.moves, name, {}, &DrainAnswer::Move::pod);
    if (move == answer.moves.end() || move->pod != name) continue;
    const Departure& departure = departures_[move - answer.moves.begin()];
    if (departure.is_settled) continue;
    *move = outcome_of(std::move(*move), entry.first, placement);
    if (asks_for_something_else(*entry.pod->spec, *departure.spec)) answer.unlike_their_templates.push_back(name);
  }
  for (std::size_t i = 0; i < departures_.size(); ++i) {
    const EvictionVerdict verdict = departures_[i].verdict;
    answer.moves[i].is_refused = verdict == EvictionVerdict::kOverBudget || verdict == EvictionVerdict::kSeveralBudgets;
  }
  answer.budgets = effects_on_budgets(answer.moves);
  return answer;
}

DrainAnswer::Move Drain::outcome_of(DrainAnswer::Move move, PodIndex pod, const host::Placement& placement) const {
  const Plan& plan = placement.plan;
  if (!plan.is_placed(pod)) {
    move.reason = plan.reason(pod);
  } else if (plan.ousted().contains(pod)) {
    move.reason = kOustedReason;
  } else if (const std::string& node = placement.backlog->nodes()[plan.node(pod)].name; drained_.contains(node)) {
    move.reason = explain_return_to(node, fate_);
  } else {
    move.to = node;
    move.reason.clear();
  }
  return move;
}

std::vector<DrainAnswer::Budget> Drain::effects_on_budgets(const std::vector<DrainAnswer::Move>& moves) const {
  std::vector<DrainAnswer::Budget> budgets;
  budgets.reserve(statuses_.size());
  for (std::size_t i = 0; i < statuses_.size(); ++i) budgets.push_back({budget_names_[i], statuses_[i].allowed});
  std::vector<std::int64_t> lost(budgets.size());  // A ready pod that lands elsewhere gives its disruption back.
  for (std::size_t pod = 0; pod < moves.size(); ++pod) {
    const Departure& departure = departures_[pod];
    const bool is_stranded = moves[pod].to.empty();
    for (const std::size_t i : departure.budgets) {
      DrainAnswer::Budget& budget = budgets[i];
      ++budget.evictions;
      budget.stranded += static_cast<int>(is_stranded);
      if (departure.verdict == EvictionVerdict::kFree) continue;
      ++budget.disruptions;
      if (departure.verdict == EvictionVerdict::kSeveralBudgets) {
        budget.obstacle = moves[pod].pod + " is under several budgets, and cannot be evicted";
      } else if (departure.verdict == EvictionVerdict::kOverBudget) {
        budget.obstacle = why_it_allows_nothing(statuses_[i]);
      } else if (is_stranded && departure.is_ready && ++lost[i] > budget.allowed) {
        budget.obstacle = "more pods are stranded than it allows";
      }
    }
  }
  std::erase_if(budgets, [](const DrainAnswer::Budget& budget) { return budget.evictions == 0; });
  return budgets;
}

}  // namespace stowage::whatif
