// What the controllers and the scheduler do in a rehearsal.
#include <algorithm>
#include <tuple>

#include "controlplane/admission.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/ownership.h"
#include "controlplane/replacement.h"
#include "model/usage.h"
#include "whatif/rehearsal.h"

namespace stowage::whatif {
namespace {

/// By preemptor and then by name, since the backends need not evict one pod's victims in the same order.
std::vector<Plan::Step> evictions_in_order(const Plan& plan) {
  std::vector<Plan::Step> steps;
  for (const Plan::Step& step : plan.steps()) {
    if (step.kind == Plan::Step::Kind::kEvict) steps.push_back(step);
  }
  std::ranges::sort(steps, {}, [&](const Plan::Step& step) {
    const BoundPod& victim = plan.evicted()[step.victim];
    return std::tuple(step.pod, std::string_view(victim.pod->ns), victim.name, victim.node);
  });
  return steps;
}

}  // namespace

/// The pods have departed already, unless they are lost.
void Rehearsal::replace(std::span<const Slot> pods, Departure departure, Replacements& replacements,
                        Warnings& warnings) {
  const std::size_t first = replacements.size();
  std::vector<const Pod*> leaving;
  std::vector<std::size_t> positions;
  for (const Slot slot : pods) {
    const BoundPod bound = bound_pods()[slot];
    const Pod& pod = residents_[slot].given != nullptr ? *residents_[slot].given : *bound.pod;
    Replacement& replacement = replacements.emplace_back(Replacement{.pod = pod,
                                                                     .lineage = lineage_of(slot),
                                                                     .spec_before = bound.pod->spec,
                                                                     .from = nodes()[bound.node].name,
                                                                     .is_victim = departure == Departure::kPreempted,
                                                                     .is_excused = lineage_of(slot).was_pending});
    replacement.reason = why_not_replaced(pod, departure);
    if (!replacement.reason.empty()) continue;
    leaving.push_back(&pod);
    positions.push_back(replacements.size() - 1);
  }

  for (const auto& [job, lost] : obstacles_.assess(leaving, warnings)) {
    job_losses_[job] += lost;
    trials_.journal().record([this, of = job, these = lost] { job_losses_[of] -= these; });
  }
  for (const std::size_t position : positions) {
    Replacement& replacement = replacements[position];
    if (departure == Departure::kLost) {
      const Slot slot = pods[position - first];
      Pod left = *bound_pods()[slot].pod;
      left.terminating = left.is_overdue = true;  // No kubelet confirms that it has stopped.
      Reservation kept = reservation_of(slot);
      trials_.depart(slot);
      set_reservation(bind(std::move(left), bound_pods()[slot].node, replacement.lineage), std::move(kept));
    }
    warn_of_losses(replacement.pod, warnings);
    replacement.reason = obstacles_.why_not_replaced(replacement.pod, job_losses_);
    if (replacement.reason.empty()) create_replacement(replacement);
  }
}

std::string_view Rehearsal::why_not_replaced(const Pod& pod, Departure departure) const {
  if (departure == Departure::kLost) return why_stuck_when_unreachable(pod, owners_);
  if (pod.owner.kind.empty()) return "It has no controller, so nothing creates it again.";
  return belongs_to_its_node(pod) ? "It is a DaemonSet's pod, and can go to no other node." : "";
}

void Rehearsal::create_replacement(Replacement& replacement) {
  Pod& pod = replacement.pod;
  const Workload* workload = template_for(pod, owners_);
  if (const auto& volumes = workload != nullptr ? workload->pod.volumes : pod.volumes)
    claims_.expect_creation(*volumes, pod);
  const std::pair readiness(pod.is_unready, pod.is_starting);
  replace_pod(pod, owners_, input_.cluster);
  std::tie(pod.is_unready, pod.is_starting) = readiness;
  replacement.waits = pod.node_name.empty();
  if (!replacement.waits) follow_node_name(replacement);
}

/// Its kubelet judges whether there is room, in the resources that it requests.
void Rehearsal::follow_node_name(Replacement& replacement) {
  Pod pod = admit(replacement.pod, cluster().catalog).pod.value_or(replacement.pod);
  const auto state = states_.find(pod.node_name);
  const bool stays = state != states_.end() && !state->second.is_lost && pod.node_name != replacement.from;
  bool fits = stays;
  pod.spec->requests.held.for_each([&](std::string_view name, std::int64_t amount) {
    fits = fits && amount <= nodes()[state->second.index].allocatable.amount(name) -
                                 bound_pods().held_on(state->second.index).amount(name);
  });
  if (!fits) {
    replacement.reason = explain_node_name(pod.node_name, stays);
    return;
  }
  replacement.to = pod.node_name;
  bind(std::move(pod), state->second.index, replacement.lineage);
}

std::uint64_t Rehearsal::schedule(std::span<const Replicas> pending, Replacements& replacements, Warnings& warnings) {
  std::size_t tried = replacements.size();
  const std::uint64_t placed = run(pending, 0, replacements, warnings);
  while (tried < replacements.size()) run({}, std::exchange(tried, replacements.size()), replacements, warnings);
  return placed;
}

/// One run of the scheduler, with the replacements from `first` on.
std::uint64_t Rehearsal::run(std::span<const Replicas> pending, std::size_t first, Replacements& replacements,
                             Warnings& warnings) {
  GivenPods pods{.pending = {pending.begin(), pending.end()}};
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Replacement*> by_name;
  for (Replacement& each : std::span(replacements).subspan(first)) {
    if (!std::exchange(each.waits, false)) continue;
    each.reason = kNoProfileReason;
    by_name[{each.pod.ns, each.pod.name}] = &each;
    pods.pending.push_back({.pod = &each.pod, .owner_selector = each.lineage.owner_selector});
  }
  if (pods.pending.empty()) return 0;
  pods.users_of_quotas = unbound_users_of_quotas_;
  const host::Placement placement = trials_.run_only(std::move(pods), options_.check != nullptr, warnings);
  if (options_.check) options_.check(placement);
  claims_.devices().deallocate_as_in(placement.plan);

  std::uint64_t placed = 0;
  std::vector<bool> excused_entries;
  for (const QueueEntry& entry : placement.backlog->queue()) {
    const auto named = entry.workload != nullptr ? by_name.end() : by_name.find({entry.pod->ns, entry.pod->name});
    excused_entries.push_back(named == by_name.end() || named->second->is_excused);
    if (named == by_name.end()) {
      placed += carry_out_pending(placement, entry);
      continue;
    }
    if (asks_for_something_else(*entry.pod->spec, *named->second->spec_before))
      warnings.add(kOtherTemplateWarning, entry.pod->qualified_name());
    carry_out(placement, entry, *named->second);
  }
  replace_victims(placement, excused_entries, replacements, warnings);
  return placed;
}

void Rehearsal::carry_out(const host::Placement& placement, PodIndex index, Pod pod, const Lineage& lineage) {
  const NodeIndex node = placement.plan.node(index);
  const auto prerequisites = placement.plan.prerequisites(index);
  pod.gpu_shares = prerequisites ? prerequisites->gpus : nullptr;
  if (prerequisites) {
    for (const ClaimBinding& binding : prerequisites->claims) claims_.bind(binding, nodes()[node]);
  }
  pod.draft.reset();
  pod.nominated_node.clear();
  Reservation devices = claims_.devices().reserve(pod, prerequisites.get());
  set_reservation(bind(std::move(pod), node, lineage), std::move(devices));
}

void Rehearsal::carry_out(const host::Placement& placement, const QueueEntry& entry, Replacement& replacement) {
  const Plan& plan = placement.plan;
  replacement.waits = !plan.is_placed(entry.first) || plan.ousted().contains(entry.first);
  if (replacement.waits) {
    replacement.reason = plan.is_placed(entry.first) ? kOustedReason : plan.reason(entry.first);
    return;
  }
  carry_out(placement, entry.first, *entry.pod, replacement.lineage);
  const std::string& node = nodes()[plan.node(entry.first)].name;
  if (is_lost(plan.node(entry.first))) {
    replacement.reason = explain_return_to(node, NodeFate::kUnreachable);
  } else {
    replacement.reason.clear();
    replacement.to = node;
  }
}

std::uint64_t Rehearsal::carry_out_pending(const host::Placement& placement, const QueueEntry& entry) {
  const Plan& plan = placement.plan;
  std::uint64_t placed = 0;
  std::optional<Lineage> lineage;
  for (PodIndex index = entry.first; (index = plan.next_placed(index, entry.end())) < entry.end(); ++index) {
    if (plan.ousted().contains(index)) continue;
    Pod pod = entry.spell_out(index - entry.first, nodes());
    pod.is_unready = pod.is_starting = false;
    if (entry.workload != nullptr) pod.owner = owner_reference_to(*entry.workload);
    if (!lineage) {
      lineage = {availability_.workload_of(pod), entry.workload != nullptr ? entry.owner_selector : nullptr,
                 !counts_pending_as_running_};
    }
    carry_out(placement, index, std::move(pod), *lineage);
    ++placed;
  }
  return placed;
}

/// It may move `replacements`, into which the placement's queue points.
void Rehearsal::replace_victims(const host::Placement& placement, const std::vector<bool>& excused_entries,
                                Replacements& replacements, Warnings& warnings) {
  if (placement.plan.evicted().empty()) return;
  const Priorities priorities(cluster());
  std::vector<Slot> victims;
  std::vector<bool> are_excused;
  std::vector<bool> await_admission;
  for (const Plan::Step& step : evictions_in_order(placement.plan)) {
    const BoundPod& victim = placement.plan.evicted()[step.victim];
    const Slot slot = *std::ranges::find_if(bound_pods().on(victim.node), [&](Slot each) {
      return bound_pods()[each].pod == victim.pod && bound_pods()[each].name == victim.name;
    });
    depart(slot);
    if (victim.pod->terminating || is_lost(victim.node)) continue;
    if (belongs_to_its_node(*victim.pod)) residents_[slot].lineage.workload = availability_.workload_of(*victim.pod);
    victims.push_back(slot);
    await_admission.push_back(kueue::has_evicted(*placement.backlog, victim));
    are_excused.push_back(priorities.priority_of(*victim.pod->spec) < 0 ||
                          excused_entries[&placement.backlog->entry_of(step.pod) - placement.backlog->queue().data()]);
  }
  const std::size_t first = replacements.size();
  replace(victims, Departure::kPreempted, replacements, warnings);
  for (std::size_t i = 0; i < victims.size(); ++i) {
    replacements[first + i].is_excused |= are_excused[i];
    replacements[first + i].pod.awaits_admission |= await_admission[i];
  }
}

}  // namespace stowage::whatif
