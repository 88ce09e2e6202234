#include "whatif/pool_rollover.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

namespace stowage::whatif {
namespace {

std::string successor_name(const NodeTemplate& node) { return node.shape.name + "-new"; }

std::string why_eviction_is_refused(std::span<const std::size_t> budgets, const EvictionApi& api) {
  if (budgets.size() > 1) return "It is under several budgets, and cannot be evicted.";
  const BudgetStatus& status = api.statuses()[budgets.front()];
  if (status.has_unscalable_pod) return fmt::format("Its budget refuses: {}.", why_it_allows_nothing(status));
  return fmt::format("Its budget allows no disruption: it needs {} healthy, and has {}.", status.desired_healthy,
                     status.healthy);
}

}  // namespace

PoolRollover::PoolRollover(Rehearsal& cluster, std::span<const NodeTemplate> nodes, Options options)
    : cluster_(cluster), options_(std::move(options)) {
  const std::size_t at_once = options_.surge + options_.unavailable;
  for (std::size_t first = 0; first < nodes.size() && !must_stop(); first += at_once) {
    if (options_.report_progress) options_.report_progress(first);
    run_wave(nodes.subspan(first, std::min(at_once, nodes.size() - first)));
  }
}

void PoolRollover::run_wave(std::span<const NodeTemplate> nodes) {
  Wave& wave = waves.emplace_back();
  for (const NodeTemplate& node : nodes) wave.nodes.push_back(node.shape.name);
  wave.added.resize(nodes.size());
  for (std::size_t i = 0; i < std::min<std::size_t>(options_.surge, nodes.size()); ++i) bring_up(nodes, i);
  for (const std::string& node : wave.nodes) cluster_.cordon(node);

  std::vector<Rehearsal::Slot> pods = cluster_.movable_pods(wave.nodes);
  std::vector<std::size_t> draining(nodes.size());
  std::iota(draining.begin(), draining.end(), 0);
  while (true) {
    wave.rounds += cluster_.drain(pods, replacements_, warnings);
    note_obstacles(nodes);
    if (must_stop()) return;
    if (draining.empty()) break;
    absl::flat_hash_set<std::string> occupied;
    for (const Rehearsal::Slot pod : pods) occupied.insert(cluster_.nodes()[cluster_.bound_pods()[pod].node].name);
    if (occupied.size() == draining.size()) {
      force_out(pods);
      continue;
    }
    for (const std::size_t i : std::exchange(draining, {})) {
      if (occupied.contains(wave.nodes[i])) {
        draining.push_back(i);
        continue;
      }
      cluster_.remove_node(wave.nodes[i], replacements_, warnings);
      if (wave.added[i].empty()) bring_up(nodes, i);
    }
  }
  forget_settled_pods();
}

void PoolRollover::bring_up(std::span<const NodeTemplate> nodes, std::size_t position) {
  waves.back().added[position] = cluster_.add_node(nodes[position], successor_name(nodes[position]), warnings);
}

/// No node of the wave can be emptied, and nothing else is going to change.
void PoolRollover::force_out(std::vector<Rehearsal::Slot>& pods) {
  const EvictionApi& api = cluster_.availability().eviction_api();
  // After a pod has found no room, that may be the cause.
  const bool is_lasting = works() && std::ranges::none_of(replacements_, &Replacement::waits);
  for (const Rehearsal::Slot slot : pods) {
    const Lineage& lineage = cluster_.lineage_of(slot);
    if (lineage.was_pending) continue;
    const Pod& pod = *cluster_.bound_pods()[slot].pod;
    const std::vector<std::size_t> budgets = api.budgets_of(pod);
    std::string names;
    for (const std::size_t i : budgets) names += (names.empty() ? "" : ", ") + api.statuses()[i].budget->key;
    obstacles.push_back({Obstacle::Kind::kBudget,
                         std::move(names),
                         waves.size(),
                         {pod.qualified_name(), cluster_.availability().name_of(lineage.workload), pod.node_name, "",
                          why_eviction_is_refused(budgets, api)}});
    is_hopeless_ |= is_lasting;
  }
  cluster_.delete_pods(std::exchange(pods, {}), replacements_, warnings);
}

void PoolRollover::note_obstacles(std::span<const NodeTemplate> nodes) {
  for (std::size_t i = notes_.size(); i < replacements_.size(); ++i) {
    notes_.push_back({waves.size() - 1});
    ++(replacements_[i].is_victim ? waves.back().preempted : waves.back().evictions);
    Replacement& replacement = replacements_[i];
    if (replacement.is_placed()) continue;
    Obstacle obstacle = obstacle_of(replacement, nodes);
    replacement.waits &= obstacle.kind == Obstacle::Kind::kNoRoom;
    if (replacement.is_excused) continue;
    is_hopeless_ |= obstacle.kind != Obstacle::Kind::kNoRoom && !replacement.is_victim;
    notes_.back().obstacle = obstacles.size();
    obstacles.push_back(std::move(obstacle));
  }
}

Obstacle PoolRollover::obstacle_of(const Replacement& replacement, std::span<const NodeTemplate> nodes) const {
  using enum Obstacle::Kind;
  const Pod& pod = replacement.pod;
  Obstacle obstacle{.wave = waves.size(), .move = cluster_.describe(replacement)};
  obstacle.subject = obstacle.move.workload;
  if (!replacement.waits) {
    obstacle.kind = pod.owner.kind.empty() ? kBarePod : kNotReplaced;
    return obstacle;
  }
  const auto old = std::ranges::find_if(nodes, [&](const auto& each) { return each.shape.name == replacement.from; });
  if (old == nodes.end()) return obstacle;
  const Node successor = old->copy_named(successor_name(*old));
  const auto has_other_node = [&](const auto& admits) {
    return admits(successor) || std::ranges::any_of(cluster_.nodes(), [&](const Node& node) {
             return node.name != replacement.from && admits(node);
           });
  };
  for (const ClaimUse& use : pod.volumes ? std::span(pod.volumes->claims) : std::span<const ClaimUse>()) {
    const Volume* volume = volume_of(use, pod, cluster_.cluster().catalog);
    if (volume == nullptr || has_other_node([&](const Node& node) { return volume->reaches(node); })) continue;
    obstacle.kind = kLocalVolume;
    obstacle.subject = use.claim_key(pod.ns, pod.name);
    obstacle.move.reason = fmt::format("Its volume {} can be reached from no other node.", volume->key);
    return obstacle;
  }
  if (!has_other_node([&](const Node& node) { return pod.spec->node_affinity.allows(node); })) {
    obstacle.kind = kPinnedPod;
    obstacle.move.reason = "Its node selector or affinity matches no other node, and not the new one.";
  }
  return obstacle;
}

void PoolRollover::forget_settled_pods() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < replacements_.size(); ++i) {
    Replacement& each = replacements_[i];
    if (each.waits) {
      notes_[kept] = notes_[i];
      if (kept++ != i) replacements_[kept - 1] = std::move(each);
      continue;
    }
    if (notes_[i].obstacle) obstacles[*notes_[i].obstacle].move.to = each.to;
    if (options_.lists_moves && each.is_placed()) waves[notes_[i].wave].moves.push_back(cluster_.describe(each));
  }
  replacements_.resize(kept);
  notes_.resize(kept);
}

}  // namespace stowage::whatif
