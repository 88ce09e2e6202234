#include "whatif/explain.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "controlplane/claim_controller.h"
#include "controlplane/pod_owners.h"
#include "controlplane/pod_sets.h"
#include "model/errors.h"
#include "model/names.h"
#include "model/policy_outcome.h"
#include "model/spelling.h"
#include "model/usage.h"
#include "reference/gangs.h"
#include "reference/gpus.h"
#include "reference/scores.h"

namespace stowage::whatif {
namespace {

/// Finds a pod by the name that a user gives.
class PodSearch {
 public:
  PodSearch(const std::string& given, const Cluster& cluster)
      : given_(given), name_(name_in(given)), pod_sets_(cluster) {}

  bool matches(const Pod& pod, std::string_view name) const {
    return name == name_ && (given_ == name_ || given_ == pod.ns + '/' + name_);
  }

  bool matches(std::string_view qualified_name) const {
    return qualified_name == given_ || name_in(qualified_name) == given_;
  }

  /// The pod of this name, or else the first stranded one of such a workload. Null if there is neither.
  const DrainAnswer::Move* find_move(const DrainAnswer& drained) const {
    std::map<std::string_view, const DrainAnswer::Move*> by_name;
    std::map<std::string_view, const DrainAnswer::Move*> by_workload;
    for (const DrainAnswer::Move& move : drained.moves) {
      const std::string_view workload = std::string_view(move.workload).substr(move.workload.find(' ') + 1);
      if (matches(move.pod)) by_name.emplace(move.pod, &move);
      if (move.to.empty() && matches(workload)) by_workload.emplace(workload, &move);
    }
    const auto& found = by_name.empty() ? by_workload : by_name;
    require_at_most_one(found.size());
    return found.empty() ? nullptr : found.begin()->second;
  }

  /// A workload's name stands for its first pod that is not placed, or else its first.
  std::optional<PodIndex> find_queued(const host::Placement& placement, const PodOwners& owners) const {
    const Plan& plan = placement.plan;
    std::map<std::string_view, PodIndex> by_namespace;
    std::map<std::string_view, PodIndex> by_workload;
    for (const QueueEntry& entry : placement.backlog->queue()) {
      if (entry.workload != nullptr ? matches(*entry.workload) : owns(*entry.pod, owners)) {
        PodIndex& chosen = by_workload.emplace(entry.pod->ns, entry.first).first->second;
        const PodIndex unplaced = plan.next_unplaced(entry.first, entry.end());
        if (unplaced < entry.end() && plan.is_placed(chosen)) chosen = unplaced;
      }
      for (std::uint32_t i = 0; name_.starts_with(entry.pod->name) && i < entry.count; ++i) {
        if (matches(*entry.pod, entry.name(i, placement.backlog->nodes())))
          by_namespace[entry.pod->ns] = entry.first + i;
      }
    }
    const auto& found = by_namespace.empty() ? by_workload : by_namespace;
    require_at_most_one(found.size());
    return found.empty() ? std::nullopt : std::optional(found.begin()->second);
  }

  /// The first running pod of a workload of this name.
  std::optional<std::string> find_replica(const Cluster& cluster, const PodOwners& owners) const {
    std::map<std::string_view, std::string> by_namespace;
    for (const Pod& pod : cluster.pods) {
      if (!pod.node_name.empty() && !pod.finished && !pod.terminating && pod.name != name_ && owns(pod, owners))
        by_namespace.emplace(pod.ns, pod.qualified_name());
    }
    require_at_most_one(by_namespace.size());
    return by_namespace.empty() ? std::nullopt : std::optional(by_namespace.begin()->second);
  }

  [[noreturn]] void give_up(const Cluster& cluster, const host::Placement& placement) const {
    for (const BoundPod& each : placement.backlog->bound_pods()) {
      if (each.name.starts_with(name_))
        throw InputError(
            fmt::format("--pod: no pod is called {}; did you mean {}?", in_quotes(given_), each.qualified_name()));
    }
    NearestWord nearest(name_);
    const auto consider = [&](const Pod& pod) { nearest.consider(pod.name, pod.qualified_name()); };
    for (const Workload& workload : cluster.workloads) consider(workload.pod);
    std::ranges::for_each(cluster.pods, consider);
    const auto is_it = [&](const Pod& pod) { return matches(pod, pod.name); };
    const bool is_known =
        std::ranges::any_of(cluster.pods, is_it) || std::ranges::any_of(cluster.workloads, is_it, &Workload::pod);
    if (is_known)
      throw InputError(
          fmt::format("--pod: {} is in the input, but is neither running nor in the queue", in_quotes(given_)));
    std::string hint = nearest.hint();
    if (hint.empty() && placement.plan.size() > 0)
      hint = ", which starts with " + placement.backlog->qualified_name(PodIndex{0});
    throw InputError(fmt::format("--pod: {} is neither running nor in the queue{}", in_quotes(given_), hint));
  }

  void require_at_most_one(std::size_t found) const {
    if (found > 1)
      throw InputError(fmt::format("--pod: {} is in several namespaces; give NAMESPACE/NAME", in_quotes(given_)));
  }

 private:
  /// By its own name, or that of the operator's object that implies it.
  bool matches(const Workload& workload) const {
    const std::string_view maker = std::string_view(workload.made_by).substr(workload.made_by.find('/') + 1);
    return matches(workload.pod, workload.pod.name) || (!maker.empty() && matches(workload.pod, maker));
  }

  bool owns(const Pod& pod, const PodOwners& owners) const {
    if (name_.empty() || pod.is_static) return false;
    if (matches(pod, pod.owner.name) || matches(pod, owners.deployment_name_of(pod))) return true;
    std::vector<const Workload*> workloads;
    if (!pod_sets_.empty()) pod_sets_.find_sets_of(pod, workloads);
    if (const Workload* controller = owners.controller_of(pod)) workloads.push_back(controller);
    return std::ranges::any_of(workloads, [&](const Workload* each) { return matches(*each); });
  }

  std::string given_;
  std::string name_;
  PodSets pod_sets_;
};

/// If the pod is bound, leaves it as the only pending one, and returns its node.
std::string unbind_if_running(const PodSearch& search, Cluster& cluster) {
  const auto is_it = [&](const Pod& pod) { return !pod.finished && search.matches(pod, pod.name); };
  search.require_at_most_one(std::ranges::count_if(cluster.pods, is_it));
  const auto pod = std::ranges::find_if(cluster.pods, is_it);
  if (pod == cluster.pods.end() || pod->node_name.empty()) return "";
  ClaimController claims(cluster.catalog);
  claims.release(claims.reservation_of(*pod));
  std::string node = std::exchange(pod->node_name, {});
  pod->terminating = false;
  pod->nominated_node.clear();
  std::erase_if(cluster.pods, [&](const Pod& other) { return other.node_name.empty() && !is_it(other); });
  for (Workload& workload : cluster.workloads) workload.replicas = 0;
  return node;
}

std::size_t steps_before_turn(PodIndex pod, const Plan& plan) {
  std::size_t steps = plan.steps().size();
  if (!plan.is_placed(pod)) return steps;
  for (--steps; plan.steps()[steps].kind != Plan::Step::Kind::kPlace || plan.steps()[steps].pod != pod;) --steps;
  return steps;
}

reference::Attempts::GangDomain domain_at_turn(PodIndex pod, const Plan& plan, const reference::State& state) {
  const QueueEntry& entry = state.backlog.entry_of(pod);
  const auto settled = reference::settled_domain(entry, state);
  if (!settled || !plan.is_placed(pod)) return settled && settled->name ? settled : std::nullopt;
  const TopologyLevel narrowest{settled->level.labels, settled->level.labels.size()};
  return reference::HeldDomain{narrowest, narrowest.domain_of(state.cluster.nodes[plan.node(pod)].labels)};
}

/// Bookings are not replayed, but the pod's reason says which of them stood in its way.
std::map<NodeIndex, Objection> booked_against(PodIndex pod, const Plan& plan) {
  std::map<NodeIndex, Objection> nodes;
  if (plan.is_placed(pod) || !plan.policy_outcome) return nodes;
  const auto& objections = plan.reasons()[plan.reason_id(pod)].nodes_by_objection;
  for (const Booking& booking : plan.policy_outcome->bookings) {
    if (std::ranges::none_of(objections, [&](const auto& each) { return each.first == booking.objection; })) continue;
    for (const auto& [booked, node] : booking.seats) nodes.emplace(node, booking.objection);
  }
  return nodes;
}

void score(const reference::Attempt& attempt, const std::vector<const reference::NodeState*>& nodes,
           PodAnswer& answer) {
  for (const reference::NodeState* node : nodes) answer.feasible.push_back({node->node->name});
  if (nodes.empty()) return;
  const auto add = [&](std::string name, std::int64_t weight, const std::vector<std::int64_t>& scores) {
    answer.weights.emplace_back(std::move(name), weight);
    for (std::size_t i = 0; i < nodes.size(); ++i)
      answer.feasible[i].total += weight * answer.feasible[i].scores.emplace_back(scores[i]);
  };
  if (const GpuPolicy policy = attempt.state.cluster.gpu_policy; is_scored_by(policy, attempt.entry)) {
    std::vector<std::int64_t> scores(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i)
      scores[i] = reference::choose_gpus(attempt.spec, *nodes[i], attempt.state).score;
    add(std::string(kGpuPolicyNames.at(static_cast<std::size_t>(policy))), 1, scores);
  } else if (!scoring_error(attempt.spec, attempt.profile)) {
    for (const Plugin plugin : attempt.profile.plugins(Stage::kScore))
      add(std::string(name_of(plugin)), attempt.profile.weight(plugin), reference::scores(plugin, attempt, nodes));
  }
  std::ranges::stable_sort(answer.feasible, std::greater(), &PodAnswer::Scored::total);
}

/// The scheduler does not have the last word in a drain: a pod may never be replaced, or return to a drained node.
void take_outcome_of(const DrainAnswer::Move& move, PodAnswer& answer) {
  answer.pod = move.pod;
  answer.drained_from = move.from;
  answer.node = move.to;
  answer.reason = move.reason;
}

double distance_of(const PodAnswer::Refused& node) {
  return std::accumulate(node.findings.begin(), node.findings.end(), 0.0,
                         [](double sum, const Finding& each) { return sum + each.distance; });
}

}  // namespace

PodAnswer explain(Input input, const std::string& name, const host::PlaceOptions& options, Warnings& warnings,
                  const Drain* drain) {
  const PodSearch search(name, input.cluster);
  const bool is_drained = drain != nullptr && std::ranges::any_of(drain->pods(), [&](const std::string& pod) {
                            return search.matches(pod);
                          });
  PodAnswer answer{.runs_on = is_drained ? "" : unbind_if_running(search, input.cluster)};
  const Warnings earlier = warnings;
  const host::Placement placement = host::place(input.cluster, input.profiles, options, warnings);
  const Backlog& backlog = *placement.backlog;
  const Plan& plan = placement.plan;
  const PodOwners owners(input.cluster);
  answer.held = Usage(backlog, plan).held;
  const DrainAnswer drained = drain != nullptr && answer.runs_on.empty() ? drain->answer(placement) : DrainAnswer();
  warn_of_templates(drained, warnings);
  const DrainAnswer::Move* move = search.find_move(drained);
  const std::optional<PodIndex> queued = move != nullptr
                                             ? PodSearch(move->pod, input.cluster).find_queued(placement, owners)
                                             : search.find_queued(placement, owners);
  if (!queued && move != nullptr) {
    take_outcome_of(*move, answer);
    return answer;
  }
  if (!queued) {
    const std::optional<std::string> replica = search.find_replica(input.cluster, owners);
    if (!replica) search.give_up(input.cluster, placement);
    warnings = earlier;
    return explain(std::move(input), *replica, options, warnings, drain);
  }
  const PodIndex pod = *queued;
  answer.pod = backlog.qualified_name(pod);
  (plan.is_placed(pod) ? answer.node : answer.reason) =
      plan.is_placed(pod) ? backlog.nodes()[plan.node(pod)].name : plan.reason(pod);
  if (const auto prerequisites = plan.prerequisites(pod)) {
    answer.victims = prerequisites->victims;
    if (prerequisites->gpus) answer.gpus = prerequisites->gpus->cards();
  }
  if (const DrainAnswer::Move* own = drained.move_of(answer.pod)) take_outcome_of(*own, answer);

  reference::Attempts attempts(backlog, options.seed);
  const QueueEntry& entry = backlog.entry_of(pod);
  attempts.replay(plan, steps_before_turn(pod, plan));
  if (reference::find_rejection(attempts.state, entry, pod) || entry.profile->first_broken(Stage::kFilter))
    return answer;  // No node is looked at.

  const Pod spelt = entry.spell_out(pod - entry.first, backlog.nodes());
  const reference::Attempt attempt = attempts.attempt_for(pod, spelt, domain_at_turn(pod, plan, attempts.state));
  const std::map<NodeIndex, Objection> booked = booked_against(pod, plan);
  NodeExaminer examiner(attempt);
  std::vector<const reference::NodeState*> feasible;
  for (const NodeIndex node : attempts.tie_order()) {
    std::vector<Finding> findings = examiner.examine(node);
    if (booked.contains(node)) findings.push_back({booked.at(node), "is booked for " + booked.at(node).resource});
    if (findings.empty()) {
      feasible.push_back(&attempts.state.nodes[node]);
    } else {
      answer.refused.push_back({backlog.nodes()[node].name, std::move(findings)});
    }
  }
  std::ranges::stable_sort(answer.refused, {}, distance_of);
  score(attempt, feasible, answer);
  return answer;
}

}  // namespace stowage::whatif
