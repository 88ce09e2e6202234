#include "reference/attempts.h"

#include <algorithm>

#include "model/admissions.h"
#include "model/policy_wording.h"
#include "model/tie_break.h"
#include "reference/gpus.h"
#include "reference/reclaim.h"
#include "reference/scores.h"

namespace stowage::reference {
namespace {

/// All of the feasible nodes, by falling total and then in the order given.
Ranking by_score(const Attempt& attempt, const std::vector<const NodeState*>& feasible) {
  Ranking ranking{.feasible_nodes = std::ssize(feasible)};
  for (const NodeState* node : feasible) ranking.best.push_back({attempt.state.index_of(*node)});
  if (feasible.size() == 1) return ranking;
  for (const Plugin plugin : attempt.profile.plugins(Stage::kScore)) {
    const std::vector<std::int64_t> each = scores(plugin, attempt, feasible);
    for (std::size_t i = 0; i < each.size(); ++i) ranking.best[i].score += attempt.profile.weight(plugin) * each[i];
  }
  std::ranges::stable_sort(ranking.best, std::greater(), &Ranking::Entry::score);
  return ranking;
}

Ranking by_gpu_policy(const Attempt& attempt, const std::vector<const NodeState*>& feasible) {
  Ranking ranking{.feasible_nodes = std::ssize(feasible)};
  for (const NodeState* node : feasible) {
    ranking.best.push_back({attempt.state.index_of(*node),
                            feasible.size() > 1 ? choose_gpus(attempt.spec, *node, attempt.state).score : 0});
  }
  std::ranges::stable_sort(ranking.best, std::greater(), &Ranking::Entry::score);
  return ranking;
}

Pod spell_out(const Backlog& backlog, PodIndex pod) {
  const QueueEntry& entry = backlog.entry_of(pod);
  return entry.spell_out(pod - entry.first, backlog.nodes());
}

}  // namespace

Attempts::Attempts(const Backlog& backlog, std::optional<std::uint64_t> seed)
    : state(backlog), plan(backlog.pod_count()), tie_order_(tie_break_order(backlog.nodes(), seed)) {
  for (const QueueEntry& entry : backlog.queue()) {
    const auto node = entry.holds_nomination() ? find_node(entry.pod->nominated_node) : std::nullopt;
    for (std::uint32_t i = 0; node && i < entry.count; ++i)
      nominees_.push_back(&state.pod_on_node(entry.first + i, *node));
  }
  for (const ForeignNominee& nominee : backlog.foreign_nominees()) {
    const auto node = find_node(nominee.pod->nominated_node);
    if (!node) continue;
    const BoundPod pod = nominee.on(*node);
    nominees_.push_back(
        &state.all_pods.emplace_back(PodOnNode{pod, nominee.priority, std::nullopt, state.claims.look_up(pod)}));
  }
}

std::optional<NodeIndex> Attempts::find_node(const std::string& name) const {
  const std::vector<Node>& nodes = state.cluster.nodes;
  const auto found = name.empty() ? nodes.end() : std::ranges::find(nodes, name, &Node::name);
  return found == nodes.end() ? std::nullopt : std::optional(static_cast<NodeIndex>(found - nodes.begin()));
}

Attempt Attempts::attempt_for(PodIndex index, const Pod& pod, const GangDomain& domain) const {
  Attempt attempt{state,  state.backlog.entry_of(index),   pod,  state.claims.mounts_of(index), {},
                  domain, bookings ? &*bookings : nullptr, index};
  std::ranges::copy_if(nominees_, std::back_inserter(attempt.nominees), [&](const PodOnNode* each) {
    const bool is_waiting = !each->queued || !plan.is_placed(*each->queued);
    return each->queued != index && is_waiting && each->priority >= attempt.entry.priority;
  });
  return attempt;
}

Ranking Attempts::decide(const Attempt& attempt, PodIndex pod, std::optional<NodeIndex> nominated) {
  if (attempt.entry.held_back != nullptr) return {.reason = *attempt.entry.held_back};
  if (auto rejection = find_rejection(attempt.state, attempt.entry, pod)) return {.reason = rejection};
  if (auto hold = find_hold(attempt.pod)) return {.reason = hold};
  Filters filters(attempt);
  if (nominated && !grants.has_forfeited(attempt.pod) &&
      filters.judge(state.nodes[*nominated], *nominated).is_feasible())
    return {{{*nominated}}, 1};

  std::vector<const NodeState*> feasible;
  RefusalTally tally;
  std::map<std::string_view, std::string> errors;  // By node.
  bool reached_broken_filter = false;
  for (const NodeIndex index : tie_order_) {
    const Verdict verdict = filters.judge(attempt.state.nodes[index], index);
    reached_broken_filter |= verdict.reached_broken_filter;
    if (!verdict.error.empty()) errors[state.cluster.nodes[index].name] = verdict.error;
    for (const Objection& objection : verdict.objections) tally.add(objection);
    if (verdict.is_feasible()) feasible.push_back(&attempt.state.nodes[index]);
  }

  if (!errors.empty()) return {.reason = explain_filter_error(Plugin::kDynamicResources, errors.begin()->second)};
  if (reached_broken_filter)
    return {.reason = explain_broken_plugin(*attempt.profile.first_broken(Stage::kFilter), Stage::kFilter)};
  if (feasible.empty()) return {.reason = tally.explain(tie_order_.size())};
  if (const Policy* rules = state.backlog.policy()) {
    const QueueId queue = rules->queue_of(attempt.pod);
    if (grants.has_forfeited(attempt.pod)) return {.reason = explain_forfeit(*rules, queue)};
    if (rules->queues()[queue].is_round_robin) return by_turn(attempt, feasible);
  }
  if (is_scored_by(state.cluster.gpu_policy, attempt.entry)) return by_gpu_policy(attempt, feasible);
  if (auto error = scoring_error(attempt.spec, attempt.profile); error && feasible.size() > 1) return {.reason = error};
  return by_score(attempt, feasible);
}

/// The limit, grant or booking that keeps the pod off all nodes alike.
std::optional<Explanation> Attempts::find_hold(const Pod& pod) const {
  if (auto limit = state.policy_counts.exceeded_limit(pod)) return limit;
  if (auto grant = state.policy_counts.exceeded_grant(pod, grants.limits())) return grant;
  return bookings ? bookings->hold(pod) : std::nullopt;
}

/// Those that took one of the queue's pods longest ago come first, and before them those that never have.
Ranking Attempts::by_turn(const Attempt& attempt, const std::vector<const NodeState*>& feasible) const {
  const Policy& rules = *state.backlog.policy();
  const QueueId queue = rules.queue_of(attempt.pod);
  const auto earlier = state.cluster.last_turns.find(rules.queues()[queue].key);
  std::vector<std::size_t> last_steps(state.nodes.size());
  for (std::size_t i = 0; i < plan.steps().size(); ++i) {
    const Plan::Step& step = plan.steps()[i];
    if (step.kind == Plan::Step::Kind::kPlace && rules.queue_of(*state.backlog.entry_of(step.pod).pod) == queue)
      last_steps[step.node] = i + 1;
  }
  Ranking ranking{.feasible_nodes = std::ssize(feasible)};
  for (const NodeState* node : feasible) ranking.best.push_back({state.index_of(*node)});
  std::ranges::sort(ranking.best, {}, [&](const Ranking::Entry& each) {
    const std::string& name = state.cluster.nodes[each.node].name;
    const bool had_turn = earlier != state.cluster.last_turns.end() && earlier->second.contains(name);
    return std::tuple(last_steps[each.node], had_turn ? earlier->second.at(name) : 0, name);
  });
  return ranking;
}

bool Attempts::has_feasible_node(PodIndex pod) const {
  const Pod spelt = spell_out(state.backlog, pod);
  const Attempt attempt = attempt_for(pod, spelt, {});
  Filters filters(attempt);
  return std::ranges::any_of(tie_order_,
                             [&](NodeIndex node) { return filters.judge(state.nodes[node], node).is_feasible(); });
}

bool Attempts::may_ever_start(PodIndex pod) const {
  const QueueEntry& entry = state.backlog.entry_of(pod);
  return entry.held_back == nullptr && !entry.profile->first_broken(Stage::kFilter) &&
         !find_rejection(state, entry, pod);
}

Ranking Attempts::rank(PodIndex pod, const GangDomain& domain) {
  return decide(attempt_for(pod, spell_out(state.backlog, pod), domain), pod, std::nullopt);
}

std::optional<Eviction> Attempts::best_eviction(PodIndex pod, const GangDomain& domain) const {
  if (!state.backlog.preempts() || !state.backlog.entry_of(pod).may_preempt) return std::nullopt;
  return find_eviction(attempt_for(pod, spell_out(state.backlog, pod), domain), tie_order_, std::nullopt);
}

/// The first that has kept the pod off a node, unless another pod has reserved it.
const ResourceClaim* Attempts::claim_to_deallocate(const Attempt& attempt) const {
  if (attempt.devices == nullptr) return nullptr;
  Filters filters(attempt);
  for (const PodDevices::Claim& claim : attempt.devices->claims) {
    const auto is_kept_off = [&](NodeIndex node) {
      return filters.judge(state.nodes[node], node).objections ==
                 std::vector<Objection>{{Refusal::kClaimUnavailable}} &&
             !claim.allocation()->reach.has(state.cluster.nodes[node]);
    };
    if (attempt.devices->may_deallocate(claim) && std::ranges::any_of(tie_order_, is_kept_off))
      return claim.state->claim;
  }
  return nullptr;
}

bool Attempts::try_to_place(PodIndex index, const GangDomain& domain, bool may_preempt) {
  const Pod pod = spell_out(state.backlog, index);
  std::optional<NodeIndex> nominated = find_node(pod.nominated_node);
  std::optional<Checkpoint> before;
  bool undoes_failure = false;
  while (true) {
    const Attempt attempt = attempt_for(index, pod, domain);
    const Ranking ranking = decide(attempt, index, nominated);
    if (!ranking.reason) {
      place(index, ranking.best.front().node);
      return true;
    }
    plan.refuse(index, plan.add_reason(*ranking.reason));
    if (grants.has_forfeited(attempt.pod) || ranking.reason->kind != Explanation::Kind::kNoFeasibleNode) break;
    if (const ResourceClaim* claim = claim_to_deallocate(attempt)) {
      if (!before) before = checkpoint();
      state.devices.claims.deallocate(*claim);
      plan.deallocate(*claim, index);
      continue;
    }
    const std::optional<Eviction> eviction =
        may_preempt ? make_room(attempt, index, nominated, undoes_failure) : std::nullopt;
    if (!eviction) break;
    if (!before) before = checkpoint();
    nominated = eviction->node;
    for (const PodOnNode* victim : eviction->victims) {
      undoes_failure |= victim->queued || victim->gang != nullptr || !state.backlog.may_evict_in_vain();
      remove(*victim, index);
    }
  }
  if (undoes_failure) {
    roll_back(*std::move(before));
    plan.refuse(index, plan.add_reason(*rank(index, domain).reason));
  }
  return false;
}

std::optional<Eviction> Attempts::make_room(const Attempt& attempt, PodIndex pod, std::optional<NodeIndex> nominated,
                                            bool& is_reclaim) const {
  if (attempt.entry.may_reclaim) {
    if (nominated && state.nodes[*nominated].is_making_way_for(INT32_MAX) &&
        Filters(attempt).judge(state.nodes[*nominated], *nominated).might_yield) {
      return std::nullopt;
    }
    Entitlements entitlements(state, grants);
    for (const QueueEntry& entry : state.backlog.queue()) {
      for (PodIndex other = entry.first; entry.holds_nomination() && other < entry.end(); ++other) {
        if (other != pod && !plan.is_placed(other)) entitlements.add_waiting(*entry.pod, 1);
      }
    }
    if (std::optional<Eviction> eviction = find_reclaim(attempt, tie_order_, entitlements)) {
      is_reclaim = true;
      return eviction;
    }
  }
  const bool preempts = state.backlog.preempts() && attempt.entry.may_preempt;
  return preempts ? find_eviction(attempt, tie_order_, nominated) : std::nullopt;
}

void Attempts::evict_for(const Admissions& admissions) {
  for (const Admissions::Trial& trial : admissions.trials) {
    for (const BoundPod& victim : trial.victims) {
      const auto is_it = [&](const PodOnNode* each) { return each->pod == victim.pod && each->name == victim.name; };
      remove(**std::ranges::find_if(state.nodes[victim.node].bound_pods, is_it), trial.entries.front()->first);
    }
  }
}

void Attempts::replay(const Plan& other, std::size_t steps) {
  state.devices.replay_deallocations(other, 0);
  for (const Plan::Step& step : std::span(other.steps()).first(steps)) {
    if (step.kind == Plan::Step::Kind::kPlace) {
      place(step.pod, step.node);
    } else {
      remove(*state.victim_of(step, other), step.pod);
    }
    state.devices.replay_deallocations(other, plan.steps().size());
  }
}

void Attempts::place(PodIndex pod, NodeIndex node) {
  const PodOnNode& placed = state.place(pod, node);
  plan.place(pod, node);
  if (bookings) bookings->note(placed, 1);
}

void Attempts::remove(const PodOnNode& victim, PodIndex preemptor) {
  state.remove(victim);
  if (bookings) bookings->note(victim, -1);
  if (victim.queued) {
    plan.displace(*victim.queued, victim.gang != nullptr, preemptor);
    if (!plan.is_placed(*victim.queued)) state.devices.withdraw(*victim.queued);
  } else {
    plan.evict(victim, preemptor);
  }
}

void Attempts::roll_back(Checkpoint to) {
  state.nodes = std::move(to.nodes);
  state.policy_counts = std::move(to.policy_counts);
  bookings = std::move(to.bookings);
  while (plan.steps().size() > to.steps) plan.undo_last_step();
  while (state.claims.changes().size() > to.claim_changes) state.claims.undo_last_change();
  while (plan.deallocations().size() > to.deallocations) plan.undo_last_deallocation();
  state.devices.claims.roll_back(to.device_changes);
}

}  // namespace stowage::reference
