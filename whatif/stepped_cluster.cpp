#include "whatif/stepped_cluster.h"

#include <algorithm>
#include <tuple>

#include "controlplane/claim_lookup.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/replacement.h"
#include "controlplane/rollout/rollout.h"
#include "host/run/caveats.h"
#include "reference/verify/verify.h"

namespace stowage::whatif {
namespace {

bool has_hard_default_spread(const Profile& profile) {
  return std::ranges::any_of(profile.default_spread, &SpreadConstraint::hard);
}

bool has_queues(const Catalog& catalog) { return Policy::is_in(catalog) || kueue::is_in(catalog); }

}  // namespace

SteppedCluster::SteppedCluster(Cluster& cluster, const std::vector<Profile>& profiles,
                               const host::PlaceOptions& options, const Ownerships& ownerships, bool verifies,
                               Warnings& warnings)
    : cluster_(cluster),
      profiles_(profiles),
      options_(options),
      verifies_(verifies),
      warnings_(warnings),
      owners_(cluster),
      selector_owners_(cluster),
      priorities_(cluster),
      pods_(cluster, warnings, [this](const LivePod& pod, LivePod::Phase before) { note_change(pod, before); }),
      trials_(cluster, profiles, options, warnings),
      any_move_may_help_(has_queues(cluster.catalog) || std::ranges::any_of(profiles, has_hard_default_spread)) {
  const std::vector<BoundPod>& bound = trials_.original().bound_pods();
  for (Slot slot = 0; slot < bound.size(); ++slot) {
    if (const auto owned = ownerships.find(bound[slot].pod->position); owned != ownerships.end())
      follow_bound(slot, owned->second);
  }
  place_backlog(ownerships);
  while (advance()) {
  }
}

rollout::LivePod& SteppedCluster::follow_bound(Slot slot, rollout::OwnedPods* owned) {
  const BoundPod& bound = trials_.bound_pods()[slot];
  LivePod& pod = pods_.follow({.pod = *bound.pod,
                               .owner_selector = selector_owners_.selector_of_owner(*bound.pod),
                               .owned = owned,
                               .node = bound.node});
  slots_[&pod] = slot;
  followed_[slot] = &pod;
  return pod;
}

void SteppedCluster::place_backlog(const Ownerships& ownerships) {
  const host::Placement placement = trials_.run({}, warnings_);
  verify(placement.backlog->admissions() != nullptr ? *placement.backlog : trials_.original(), placement.plan);
  std::vector<LivePod*> queued(placement.plan.size());
  for (const QueueEntry& entry : placement.backlog->queue()) {
    if (entry.held_back != nullptr && entry.held_back->kind == Explanation::Kind::kRejected) continue;
    const auto owned = ownerships.find(entry.pod->position);
    for (std::uint32_t replica = 0; replica < entry.count; ++replica) {
      LivePod pod{.pod = *entry.pod, .owner_selector = entry.owner_selector};
      pod.pod.name = entry.name(replica, cluster_.nodes);
      if (entry.workload != nullptr) pod.pod.owner = rollout::as_owner(*entry.workload);
      if (entry.workload != nullptr) forget_generated_claims(pod.pod);
      if (!entry.pinned_to.empty()) pod.pinned_to = entry.pinned_to[replica];
      if (owned != ownerships.end()) pod.owned = owned->second;
      LivePod& kept = pods_.follow(std::move(pod));
      if (entry.workload != nullptr) pods_.create_claims_of(kept.pod);
      pending_.emplace_hint(pending_.end(), kept.number, kept.pod.volumes != nullptr);  // It may have its claims now.
      queued[entry.first + replica] = &kept;
    }
  }
  carry_out(*placement.backlog, placement.plan, queued);
  moves_.clear();
}

std::vector<rollout::AppliedObject> SteppedCluster::apply(const std::vector<Change>& objects) {
  std::vector<rollout::AppliedObject> applied = rollout::apply_objects(objects, cluster_, selector_owners_);
  const auto has_effect = [](const auto& each) { return each.effect != rollout::AppliedObject::Effect::kNone; };
  if (std::ranges::none_of(applied, has_effect)) return applied;
  priorities_ = Priorities(cluster_);
  any_move_may_help_ |= has_queues(cluster_.catalog);
  trials_.forget_classes();
  for (auto& [number, is_untried] : pending_) is_untried = true;
  return applied;
}

void SteppedCluster::start_watching() {
  is_watching_ = true;
  pods_.enforce_quotas();
  if (cluster_.catalog.has_any<DisruptionBudget>()) budgets_.emplace(cluster_, owners_, pods_);
}

void SteppedCluster::note_change(const LivePod& pod, LivePod::Phase before) {
  using enum LivePod::Phase;
  if (budgets_ && (pod.is_ready() || before == kReady)) budgets_->count(pod.pod, pod.is_ready() ? 1 : -1);
  if (pod.phase == kPending) pending_[pod.number] = true;
  if (before == kPending) pending_.erase(pod.number);
  if (!pod.node || pod.is_ready()) return;

  moves_.push_back({&pod.pod, *pod.node, pod.is_gone()});
  if (pod.phase == kStarting) {
    slots_[&pod] =
        trials_.bind({&pod.pod, *pod.node, pod.pod.name, kNotStarted, ++arrivals_, pod.pod.gpu_shares.get()});
    return;
  }
  Slot& slot = slots_.at(&pod);
  BoundPod bound = trials_.bound_pods()[slot];
  trials_.depart(slot);
  if (pod.is_gone()) return free_devices_of(pod);
  // It still holds its room, but spreading no longer counts it.
  Pod& copy = terminating_copies_.emplace_back(pod.pod);
  copy.terminating = true;
  bound.pod = &copy;
  slot = trials_.bind(bound);
}

void SteppedCluster::free_devices_of(const LivePod& pod) {
  const auto placed = reservations_.extract(&pod);
  const Reservation reservation = placed ? placed.mapped() : devices_.reservation_of(pod.pod);
  if (reservation.claims.empty()) return;
  devices_.release(reservation);
  for (auto& [number, is_untried] : pending_) is_untried |= asks_for_devices(pods_[number].pod, cluster_.catalog);
}

bool SteppedCluster::advance() { return schedule() || pods_.end_terminations() || pods_.finish_starts(); }

/// As kube-scheduler does, it tries a pod again only after a change that may have helped that pod.
std::vector<rollout::LivePod*> SteppedCluster::take_due_pods() {
  const std::vector<Move> moves = std::exchange(moves_, {});
  std::vector<LivePod*> due;
  bool has_cause = false;
  for (auto& [number, is_untried] : pending_) {
    LivePod& pod = pods_[number];
    const auto helps = [&](const Move& move) { return pod.is_new || any_move_may_help_ || may_gain_from(move, pod); };
    const bool is_due = std::exchange(is_untried, false) || std::ranges::any_of(moves, helps);
    has_cause |= is_due;
    // These bear on other pods even while they wait.
    if (is_due || any_move_may_help_ || pod.pod.group || !pod.pod.nominated_node.empty()) due.push_back(&pod);
  }
  return has_cause ? due : std::vector<LivePod*>();
}

bool SteppedCluster::may_gain_from(const Move& move, const LivePod& waiting) const {
  const PodSpec& spec = *waiting.pod.spec;
  const auto selects = [](const auto& rule, const Pod& pod) {
    return rule.selector && rule.selector->matches(pod.labels);
  };
  const auto spreads_with_it = [&](const SpreadConstraint& each) { return each.hard && selects(each, *move.pod); };
  const auto depends_on_it = [&](const PodAffinityTerm& each) {
    return !each.is_preferred() && selects(each, *move.pod);
  };
  const auto keeps_it_away = [&](const PodAffinityTerm& each) {
    return each.kind == PodAffinityTerm::Kind::kRequiredAnti && selects(each, waiting.pod);
  };
  if (std::ranges::any_of(spec.spread, spreads_with_it) || std::ranges::any_of(spec.affinity, depends_on_it))
    return true;
  if (!move.has_left) return false;
  if ((waiting.pod.volumes && move.pod->volumes) || waiting.pod.group) return true;
  if (std::ranges::any_of(move.pod->spec->affinity, keeps_it_away)) return true;
  return waiting.pinned_to.value_or(move.node) == move.node && spec.node_affinity.allows(cluster_.nodes[move.node]) &&
         might_have_room(move.node, spec);
}

/// With all the pods evicted that it may preempt.
bool SteppedCluster::might_have_room(NodeIndex node, const PodSpec& spec) const {
  const auto profile = std::ranges::find(profiles_, spec.scheduler_name, &Profile::name);
  if (profile == profiles_.end() || !profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter)) return true;
  const Resources& ask = spec.requests.ask;
  Resources needed{.cpu = ask.cpu, .memory = ask.memory};
  const std::int32_t priority = priorities_.priority_of(spec);
  trials_.bound_pods().for_each_on(node, [&](const BoundPod& other) {
    if (priorities_.priority_of(*other.pod->spec) >= priority) needed += other.pod->spec->requests.held;
  });
  const Resources& offered = cluster_.nodes[node].allocatable;
  return (ask.cpu == 0 || needed.cpu <= offered.cpu) && (ask.memory == 0 || needed.memory <= offered.memory);
}

bool SteppedCluster::schedule() {
  const std::vector<LivePod*> due = take_due_pods();
  if (due.empty()) return false;
  GivenPods given{.reclaims = cluster_.reclaims};
  for (LivePod* pod : due) {
    pod->obstacle = "No profile has the pod's schedulerName.";
    Replicas& one = given.pending.emplace_back(
        Replicas{.pod = &pod->pod, .names = &pod->pod.name, .owner_selector = pod->owner_selector});
    if (pod->pinned_to) one.pinned_to = {*pod->pinned_to};
  }
  for (const ForeignNominee& nominee : trials_.original().foreign_nominees())
    given.pending.push_back({.pod = nominee.pod});
  if (trials_.original().policy() != nullptr) given.latest_start = trials_.original().now();
  if (verifies_ || options_.backend == BackendKind::kReference || kueue::is_in(cluster_.catalog))
    given.bound = trials_.bound_pods().list(cluster_.nodes.size());
  if (const Admissions* admissions = trials_.original().admissions()) given.submitted_to_kueue = admissions->workloads;

  // A victim of an eviction in vain would come back, and be evicted again without end.
  const Preemption preemption = options_.preemption == Preemption::kOff ? Preemption::kOff : Preemption::kNeverInVain;
  auto backlog = std::make_shared<const Backlog>(
      make_backlog(cluster_, profiles_, selector_owners_, std::move(given), warnings_, preemption));
  Plan plan = trials_.run_instead(backlog, warnings_);
  while (const auto next = admit_again(backlog, plan, warnings_)) plan = trials_.run_instead(backlog = next, warnings_);
  host::add_pod_caveats(*backlog, plan, warnings_);
  verify(*backlog, plan);
  std::vector<LivePod*> queued;
  for (const QueueEntry& entry : backlog->queue()) queued.push_back(pods_.find(*entry.pod));
  const bool has_tried_all = due.size() == pending_.size();
  const bool has_evicted = carry_out(*backlog, plan, queued);
  if (has_tried_all) moves_.clear();
  return has_evicted;
}

/// `queued` has a pod for each of the plan's, or null for one that does not exist.
bool SteppedCluster::carry_out(const Backlog& backlog, const Plan& plan, const std::vector<LivePod*>& queued) {
  devices_.deallocate_as_in(plan);
  std::vector<std::pair<const LivePod*, const LivePod*>> victims;
  for (const Plan::Step& step : plan.steps()) {
    if (step.kind != Plan::Step::Kind::kEvict) continue;
    LivePod& victim = victim_in(plan.evicted()[step.victim]);
    victim.pod.awaits_admission |= kueue::has_evicted(backlog, plan.evicted()[step.victim]);
    if (victim.is_active()) victims.emplace_back(&victim, queued[step.pod]);
    pods_.evict(victim);
  }
  for (const PodIndex index : plan.bind_order()) {
    LivePod& pod = *queued[index];
    const std::string& node = cluster_.nodes[plan.node(index)].name;
    const auto prerequisites = plan.prerequisites(index);
    pod.pod.gpu_shares = prerequisites ? prerequisites->gpus : nullptr;
    pods_.bind(pod, plan.node(index));
    if (prerequisites) {
      for (const ClaimBinding& binding : prerequisites->claims)
        cluster_.assumed_claims.assume(binding, pod.pod.qualified_name(), node);
      if (!prerequisites->devices.empty()) reservations_[&pod] = devices_.reserve(pod.pod, prerequisites.get());
    }
    if (const Policy* policy = backlog.policy()) {
      const Queue& queue = policy->queues()[policy->queue_of(pod.pod)];
      if (queue.is_round_robin) cluster_.last_turns[queue.key][node] = arrivals_;
    }
  }
  for (PodIndex index{}; (index = plan.next_unplaced(index, plan.end())) < plan.end(); ++index) {
    if (queued[index] != nullptr) queued[index]->obstacle = plan.reason(index);
  }
  for (const PodIndex index : plan.ousted()) pending_[queued[index]->number] = true;
  // The backends need not evict one pod's victims in the same order.
  std::ranges::sort(victims, {}, [](const auto& each) {
    return std::tie(each.second->number, each.first->pod.ns, each.first->pod.name, each.first->node);
  });
  for (const auto& [victim, preemptor] : victims) {
    Eviction eviction = replace(*victim);
    eviction.preemptor = preemptor;
    if (is_watching_) evictions_.push_back(std::move(eviction));
  }
  return plan.victim_count() > 0;
}

rollout::LivePod& SteppedCluster::victim_in(const BoundPod& evicted) {
  if (LivePod* known = pods_.find(*evicted.pod)) return *known;
  const host::TrialPods& bound = trials_.bound_pods();
  const Slot slot =
      *std::ranges::find_if(bound.on(evicted.node), [&](Slot each) { return bound[each].pod == evicted.pod; });
  const auto followed = followed_.find(slot);
  return followed != followed_.end() ? *followed->second : follow_bound(slot, nullptr);
}

SteppedCluster::Eviction SteppedCluster::replace(const LivePod& victim) {
  if (victim.owned != nullptr && victim.owned->is_played) return {.victim = &victim};
  if (victim.pod.owner.kind.empty()) return {.victim = &victim, .why_not_replaced = "It has no controller."};
  const Workload* controller = owners_.controller_of(victim.pod);
  if (controller != nullptr && controller->evictions_left == 0)
    return {.victim = &victim, .why_not_replaced = "Its Job fails when one of its pods is evicted."};

  LivePod fresh{.pod = victim.pod, .owner_selector = victim.owner_selector, .owned = victim.owned};
  if (is_of_kind(victim.pod.owner, Workload::Kind::kDaemonSet)) {
    const auto spec = std::make_shared<PodSpec>(*victim.pod.spec);
    spec->node_affinity.required.clear();
    fresh.pod.spec = spec;
    fresh.pod.node_name.clear();
    fresh.pinned_to = victim.node;
  } else if (!victim.pod.node_name.empty()) {  // Any other has just been made from its template.
    replace_pod(fresh.pod, owners_, cluster_);
    fresh.pod.awaits_admission |= victim.pod.awaits_admission;
  }
  rollout::LivePods::Creation creation = pods_.create(std::move(fresh), nullptr);
  return {.victim = &victim, .replacement = creation.pod, .why_not_replaced = std::move(creation.refusal)};
}

void SteppedCluster::verify(const Backlog& backlog, const Plan& plan) {
  if (!verifies_ || plan.steps().empty()) return;
  verification_.placements += plan.placed_count();
  std::ranges::move(reference::verify(backlog, plan), std::back_inserter(verification_.violations));
}

std::vector<Resources> SteppedCluster::use_of_nodes() const {
  std::vector<Resources> use;
  use.reserve(cluster_.nodes.size());
  for (NodeIndex node{}; node < cluster_.nodes.size(); ++node) {
    const Requests* total = trials_.bound_pods().total_on(node);
    use.push_back(total != nullptr ? total->held : cluster_.nodes[node].allocatable);
  }
  return use;
}

std::vector<rollout::BudgetBreach> SteppedCluster::breaches() const {
  return budgets_ ? budgets_->breaches() : std::vector<rollout::BudgetBreach>();
}

}  // namespace stowage::whatif
