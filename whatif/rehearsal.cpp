// The state of a rehearsal, and the steps on its nodes. rehearsal_pods.cpp replaces and places its pods.
#include "whatif/rehearsal.h"

#include <algorithm>

#include "controlplane/controllers.h"
#include "controlplane/ownership.h"
#include "host/run/caveats.h"
#include "model/usage.h"

namespace stowage::whatif {
namespace {

Input with_orphans_adopted(Input input) {
  adopt_orphan_pods(input.cluster);
  return input;
}

}  // namespace

Rehearsal::Rehearsal(Input input, RehearsalOptions options, Warnings& warnings)
    : input_(with_orphans_adopted(std::move(input))),
      options_(std::move(options)),
      trials_(input_.cluster, input_.profiles, options_.place, warnings) {
  for (NodeIndex index{}; index < nodes().size(); ++index) {
    states_[nodes()[index].name].index = index;
    host::add_node_caveats(nodes()[index], warnings);
  }
  note_bound_pods();
}

/// Returns a pod for each lot of missing replicas.
std::vector<Pod> Rehearsal::find_pending_pods() {
  for (const Pod& pod : cluster().pods) {
    if (pod.node_name.empty() && !pod.finished) pending_.push_back({.pod = &pod});
  }
  std::vector<Pod> uncreated;
  for (Replicas& each : missing_replicas(cluster(), cluster().nodes, derived_)) {
    if (!each.pod->node_name.empty()) continue;
    uncreated.emplace_back(*each.pod).owner = owner_reference_to(*each.workload);
    pending_.push_back(std::move(each));
  }
  return uncreated;
}

/// The first slots have the cluster's bound pods, in its order.
void Rehearsal::note_bound_pods() {
  residents_.resize(bound_pods().end());
  Slot slot = 0;
  const Pod* previous = nullptr;
  Availability::WorkloadId workload = 0;
  for (const Pod& pod : cluster().pods) {
    if (pod.node_name.empty() && !pod.finished) continue;
    if (pod.finished || !states_.contains(pod.node_name)) {
      unbound_users_of_quotas_.push_back(&pod);
      continue;
    }
    assert_that(slot < residents_.size() && bound_pods()[slot].name == pod.name, "bound pods keep their order");
    Resident& resident = residents_[slot++];
    resident.given = &pod;
    if (!moves_in_a_drain(pod)) continue;
    if (previous == nullptr || pod.owner.kind.empty() || pod.owner != previous->owner || pod.ns != previous->ns)
      workload = availability_.workload_of(pod);
    previous = &pod;
    availability_.count_initial(resident.lineage.workload = workload);
  }
  if (!cluster().catalog.has_any<ResourceQuota>()) unbound_users_of_quotas_.clear();
}

std::vector<Rehearsal::Slot> Rehearsal::movable_pods(std::span<const std::string> nodes) const {
  std::vector<Slot> pods;
  for (const std::string& node : nodes) {
    std::ranges::copy_if(bound_pods().on(index_of(node)), std::back_inserter(pods),
                         [&](Slot slot) { return moves_in_a_drain(*bound_pods()[slot].pod); });
  }
  std::ranges::sort(pods);
  return pods;
}

std::uint64_t Rehearsal::pending_pods() const {
  std::uint64_t pods = 0;
  for (const Replicas& each : pending_) pods += each.pod->terminating ? 0 : each.count;
  return pods;
}

std::vector<NodeUse> Rehearsal::use() const {
  std::vector<NodeUse> all;
  all.reserve(nodes().size());
  for (NodeIndex index{}; index < nodes().size(); ++index) {
    const Node& node = nodes()[index];
    all.push_back({node.name, node.labels, node.allocatable, bound_pods().held_on(index), is_lost(index)});
  }
  return all;
}

PodMove Rehearsal::describe(const Replacement& replacement) const {
  return {replacement.pod.qualified_name(),
          availability_.name_of(replacement.lineage.workload),
          replacement.from,
          replacement.to,
          replacement.reason,
          replacement.is_victim};
}

std::uint64_t Rehearsal::settle(bool counts_as_running, Warnings& warnings) {
  counts_pending_as_running_ = counts_as_running;
  Replacements victims;
  const std::uint64_t placed = schedule_with_pending(victims, warnings);
  counts_pending_as_running_ = false;
  trials_.journal().record([this, before = std::exchange(pending_, {})] { pending_ = before; });
  return placed;
}

void Rehearsal::set_state(const std::string& node, std::optional<NodeState> state) {
  const auto set = [this, node](std::optional<NodeState> to) {
    if (to) {
      states_[node] = *to;
    } else {
      states_.erase(node);
    }
  };
  const auto known = states_.find(node);
  const auto before = known == states_.end() ? std::nullopt : std::optional(known->second);
  trials_.journal().record([set, before] { set(before); });
  set(state);
}

std::string Rehearsal::add_node(const NodeTemplate& pattern, std::string name, Warnings& warnings) {
  while (states_.contains(name)) name += "-new";
  residents_.resize(bound_pods().end());
  const NodeIndex node = factory_.add(pattern, name, trials_);
  residents_.resize(bound_pods().end());
  set_state(name, NodeState{node});

  std::vector<Replicas> misfits = pattern.misfits;
  for (Replicas& each : misfits) each.pinned_to = {node};
  Replacements victims;
  schedule(misfits, victims, warnings);
  return name;
}

void Rehearsal::put_out_of_service(const std::string& node, NodeFate fate) {
  const NodeIndex index = index_of(node);
  Node changed = nodes()[index];
  take_out_of_service(changed, fate);
  trials_.change_node(index, std::move(changed));
}

void Rehearsal::cordon(const std::string& node) { put_out_of_service(node, NodeFate::kCordoned); }

void Rehearsal::uncordon(const std::string& node) {
  Node changed = nodes()[index_of(node)];
  changed.unschedulable = false;
  std::erase_if(changed.taints, [](const Taint& taint) { return taint.key == kCordonTaint; });
  trials_.change_node(index_of(node), std::move(changed));
}

void Rehearsal::lose(std::span<const std::string> nodes, Replacements& replacements, Warnings& warnings) {
  std::vector<Slot> pods = movable_pods(nodes);
  std::erase_if(pods, [&](Slot slot) { return !is_running(slot); });
  for (const Slot slot : pods) count(slot, -1);
  for (const std::string& node : nodes) {
    put_out_of_service(node, NodeFate::kUnreachable);
    set_state(node, NodeState{index_of(node), true});
  }
  replace(pods, Departure::kLost, replacements, warnings);
}

void Rehearsal::remove_node(const std::string& node, Replacements& replacements, Warnings& warnings) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `node` may be the Node's own name, which goes.
  const std::string name = node;
  delete_pods(movable_pods({&name, 1}), replacements, warnings);
  const NodeIndex index = index_of(name);
  for (const Slot slot : bound_pods().on(index)) claims_.devices().release(reservation_of(slot));
  set_state(nodes().back().name, NodeState{index, states_.at(nodes().back().name).is_lost});
  set_state(name, std::nullopt);
  trials_.remove_node(index);
}

bool Rehearsal::is_running(Slot pod) const {
  return moves_in_a_drain(*bound_pods()[pod].pod) && !is_lost(bound_pods()[pod].node);
}

void Rehearsal::count(Slot pod, int sign) {
  availability_.count(*bound_pods()[pod].pod, lineage_of(pod).workload, sign);
  trials_.journal().record(
      [this, pod, sign] { availability_.count(*bound_pods()[pod].pod, lineage_of(pod).workload, -sign); });
}

Rehearsal::Slot Rehearsal::bind(Pod pod, NodeIndex node, const Lineage& lineage) {
  pod.node_name = nodes()[node].name;
  made_.push_back(std::move(pod));
  trials_.journal().record([this] { made_.pop_back(); });
  const Slot slot = trials_.bind(made_.back(), node);
  const Resident resident{.lineage = lineage};  // `lineage` may be another resident's.
  residents_.resize(slot + 1);
  residents_[slot] = resident;
  if (is_running(slot)) count(slot, 1);
  return slot;
}

void Rehearsal::set_reservation(Slot pod, Reservation reservation) {
  if (!reservation.claims.empty()) residents_[pod].devices = std::make_shared<Reservation>(std::move(reservation));
}

Reservation Rehearsal::reservation_of(Slot pod) {
  const Resident& resident = residents_[pod];
  if (resident.given != nullptr) return claims_.devices().reservation_of(*resident.given);
  return resident.devices ? *resident.devices : Reservation();
}

void Rehearsal::depart(Slot pod) {
  claims_.devices().release(reservation_of(pod));
  if (is_running(pod)) count(pod, -1);
  trials_.depart(pod);
}

std::size_t Rehearsal::drain(std::vector<Slot>& pods, Replacements& replacements, Warnings& warnings) {
  std::size_t rounds = 0;
  for (schedule(replacements, warnings); evict(pods, replacements, warnings) > 0; ++rounds)
    schedule(replacements, warnings);
  return rounds;
}

std::size_t Rehearsal::evict(std::vector<Slot>& pods, Replacements& replacements, Warnings& warnings) {
  const EvictionApi& api = availability_.eviction_api();
  std::vector<Slot> evicted;
  for (const Slot slot : std::exchange(pods, {})) {
    if (!bound_pods().is_present(slot)) continue;  // It has been preempted.
    const Pod& pod = *bound_pods()[slot].pod;
    const std::vector<std::size_t> budgets = api.budgets_of(pod);
    for (const std::size_t i : budgets) {
      if (api.statuses()[i].has_guessed_scale) warnings.add(kGuessedScaleWarning, api.statuses()[i].budget->key);
    }
    const EvictionVerdict verdict = api.judge(pod, budgets);
    const bool is_allowed = verdict == EvictionVerdict::kFree || verdict == EvictionVerdict::kDisrupts;
    (is_allowed ? evicted : pods).push_back(slot);
    if (is_allowed) depart(slot);
  }
  replace(evicted, Departure::kEvicted, replacements, warnings);
  return evicted.size();
}

void Rehearsal::delete_pods(std::span<const Slot> pods, Replacements& replacements, Warnings& warnings) {
  for (const Slot slot : pods) depart(slot);
  replace(pods, Departure::kEvicted, replacements, warnings);
}

}  // namespace stowage::whatif
