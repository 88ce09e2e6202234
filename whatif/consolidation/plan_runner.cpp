#include "whatif/consolidation/plan_runner.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "model/stable_hash.h"
#include "whatif/consolidation/blockers.h"
#include "whatif/outages.h"
#include "whatif/seeds.h"

namespace stowage::whatif::consolidation {
namespace {

/// In pods that a drain would evict. Up to this size, many trials are cheap, and so is a run for each pod.
constexpr std::size_t kLargestSmallCluster = 2000;
/// The margin is one more pod, and another for so many nodes that the pod may use.
constexpr std::size_t kNodesPerSparePod = 20;
/// A pod that shares no node with its like may have few nodes left, however many it may use.
constexpr std::size_t kMostSpareExclusivePods = 2;
/// The scheduler keeps nodes level, so many are just large enough for a pod until, in another order, none is. Room
/// counts toward the margin only beyond this fraction of the pod.
constexpr double kOddFraction = 0.1;

}  // namespace

PlanRunner::PlanRunner(Rehearsal& cluster, const Census& census, const Substitutes& substitutes,
                       const ConsolidationSettings& settings, const DisruptionOptions& options)
    : cluster_(cluster),
      census_(census),
      substitutes_(substitutes),
      settings_(settings),
      options_(options),
      start_(cluster.mark()),
      is_small_cluster_(census.movers() <= kLargestSmallCluster) {
  for (const Node& node : cluster.nodes()) was_cordoned_.push_back(node.unschedulable);
}

Trial PlanRunner::run(const Moves& moves, std::uint32_t trial, Manner manner) {
  rewind();
  cluster_.reseed(seed_of_trial(options_.rehearsal.place.seed, trial_ = trial));
  is_leaving_.assign(census_.machines.size(), false);
  added_.clear();
  const bool checks_outages = !settings_.survive.empty() && !moves.empty();
  if (checks_outages && !harm_at_start_.contains(trial)) harm_at_start_[trial] = find_harm();

  Trial outcome;
  for (const Move& move : moves) {
    for (const std::uint32_t each : move.substitutes) outcome.additions.push_back(add(each, outcome.warnings));
  }
  for (const Move& move : moves) set_leaving(move, true);
  for (std::size_t position = 0; position < moves.size(); ++position) {
    const Rehearsal::Mark before = cluster_.mark();
    std::optional<Stay> why;
    for (const NodeIndex node : moves[position].nodes) {
      why = drain(node, manner.wants_margin, trial == 0 ? &outcome.removals.emplace_back() : nullptr, outcome.warnings);
      if (why) break;
    }
    if (options_.report_progress) options_.report_progress(position + 1, moves.size());
    if (!why) continue;
    outcome.failures.emplace_back(position, *std::move(why));
    if (manner.stops_at_failure) break;
    cluster_.roll_back(before);
    set_leaving(moves[position], false);
  }
  if (outcome.passes() && checks_outages)
    blame_for_outages(moves, harm_at_start_[trial], manner.blames_for_outage, outcome);
  if (outcome.passes() && trial == 0) {
    outcome.after = cluster_.use();
    for (NodeIndex node{}; node < is_leaving_.size(); ++node) outcome.after[node].is_lost = is_leaving_[node];
  }
  return outcome;
}

std::optional<Stay> PlanRunner::extend(const Move& move, Extension how) {
  std::optional<Stay> why = move.substitutes.empty() ? lack_of_room(move.nodes.front()) : std::nullopt;
  if (why) return why;
  const Rehearsal::Mark before = cluster_.mark();
  Warnings repeated;
  for (const std::uint32_t each : move.substitutes) add(each, repeated);
  set_leaving(move, true);
  for (const NodeIndex node : move.nodes) {
    if (!why) why = drain(node, how.wants_margin, nullptr, repeated);
  }
  if (!why && how.is_kept) return why;
  cluster_.roll_back(before);
  added_.resize(added_.size() - move.substitutes.size());
  for (const NodeIndex node : move.nodes) is_leaving_[node] = false;
  return why;
}

ConsolidationAnswer::Addition PlanRunner::add(std::uint32_t substitute, Warnings& warnings) {
  const Substitute& chosen = substitutes_[substitute];
  cluster_.add_node(chosen.pattern, name_of_copy({.name = chosen.offer->name}, std::ssize(added_)), warnings);
  added_.push_back(substitute);
  ConsolidationAnswer::Addition addition{cluster_.nodes().back(), chosen.offer->type, chosen.offer->price};
  for (const auto& [key, value] : addition.node.labels) {
    if ((chosen.inherited.contains(key) && key != kZoneLabel) || key == kNodePoolLabel ||
        (key == kCapacityTypeLabel && is_spot(addition.node)))
      addition.labels.set(key, value);
  }
  return addition;
}

void PlanRunner::set_leaving(const Move& move, bool is_leaving) {
  for (const NodeIndex node : move.nodes) {
    is_leaving_[node] = is_leaving;
    const std::string name = cluster_.nodes()[node].name;
    if (!was_cordoned_[node]) is_leaving ? cluster_.cordon(name) : cluster_.uncordon(name);
  }
}

/// `kubectl drain` evicts all pods at once, and their replacements reach the scheduler in no particular order. So only
/// the first trial queues them together, and the others shuffle them into lots.
std::optional<Stay> PlanRunner::drain(NodeIndex node, bool wants_margin, ConsolidationAnswer::Removal* record,
                                      Warnings& warnings) {
  const std::string name = cluster_.nodes()[node].name;
  std::vector<Rehearsal::Slot> pods = cluster_.movable_pods({&name, 1});
  const std::uint64_t shuffle = seed_of_trial(options_.rehearsal.place.seed, trial_).value_or(0);
  if (trial_ > 0)
    std::ranges::stable_sort(pods, {},
                             [&](auto slot) { return stable_hash(cluster_.bound_pods()[slot].name, shuffle); });
  const std::size_t lot = trial_ == 0 ? pods.size() : is_small_cluster_ && trial_ % 2 == 1 ? 1 : (pods.size() + 1) / 2;
  evictions_ += pods.size();

  Replacements replacements;
  for (std::size_t first = 0; first < pods.size(); first += lot) {
    const auto some = std::span(pods).subspan(first, std::min(lot, pods.size() - first));
    std::vector<Rehearsal::Slot> refused(some.begin(), some.end());
    const std::size_t known = replacements.size();
    cluster_.drain(refused, replacements, warnings);
    for (const Replacement& each : std::span(replacements).subspan(known)) {
      if (auto fault = fault_of(each)) return fault;
    }
    if (!refused.empty()) return refusal_of_budgets(cluster_, refused.front()).value_or(Stay());
  }
  for (const Replacement& each : replacements) {
    if (!wants_margin || !each.is_placed() || has_room(each.lineage.workload, cluster_.index_of(each.to), {})) continue;
    return Stay{Stay::Kind::kCloseCall,
                fmt::format("Pod {} would only just fit elsewhere, and might not in another order.",
                            each.pod.qualified_name())};
  }
  if (record == nullptr) return std::nullopt;
  *record = {name, std::string(instance_type_of(cluster_.nodes()[node])), census_.machines[node].cost, pods.size(),
             was_cordoned_[node]};
  for (const Replacement& each : replacements) {
    if (options_.lists_moves) record->moves.push_back(cluster_.describe(each));
    if (each.is_placed()) continue;
    record->has_bare_pods = true;
    warn_of_losses(each.pod, warnings);
  }
  return std::nullopt;
}

std::optional<Stay> PlanRunner::fault_of(const Replacement& replacement) const {
  using enum Stay::Kind;
  if (replacement.is_victim)
    return Stay{kNoRoom, fmt::format("Pod {} would be evicted to make room.", replacement.pod.qualified_name())};
  if (replacement.pod.owner.kind.empty()) return std::nullopt;
  if (!replacement.is_placed()) {
    return Stay{replacement.waits ? kNoRoom : kNotReplaced,
                fmt::format("Pod {} would {}. {}", replacement.pod.qualified_name(),
                            replacement.waits ? "stay pending" : "not come back", replacement.reason)};
  }
  const NodeIndex to = cluster_.index_of(replacement.to);
  if (to >= is_leaving_.size() || !is_leaving_[to]) return std::nullopt;
  return Stay{kComesBack, fmt::format("Pod {} is not kept off cordoned nodes, and its replacement would go to {}.",
                                      replacement.pod.qualified_name(), replacement.to)};
}

/// Saves a run that would fail.
std::optional<Stay> PlanRunner::lack_of_room(NodeIndex node) const {
  for (const Census::Mover& mover : census_.machines[node].movers) {
    if (has_room(cluster_.lineage_of(mover.slot).workload, {}, node)) continue;
    return Stay{Stay::Kind::kNoRoom, fmt::format("No other node that pod {} may use has room for it.",
                                                 cluster_.bound_pods()[mover.slot].qualified_name())};
  }
  return std::nullopt;
}

/// `odd_fraction` of a pod's cpu and memory is taken to be of no use.
static double copies_in_room(const Census& census, const Demand& demand, const Resources& allocatable,
                             const Resources& held, double odd_fraction) {
  double copies = HUGE_VAL;
  for (std::size_t column = 0; column < demand.request.size() && copies > 0; ++column) {
    const Census::Column& each = census.columns[column];
    if (demand.request[column] == 0 || !each.is_filtered) continue;
    const auto free = static_cast<double>(allocatable.amount(each.resource) - held.amount(each.resource));
    const bool is_fine_grained = each.resource == kCpu || each.resource == kMemory;
    copies = std::clamp(std::floor(free / demand.request[column] - (is_fine_grained ? odd_fraction : 0)), 0.0, copies);
  }
  return copies;
}

/// For the margin of a pod of the workload that has come to `own`, or else for one such pod outside `except`.
bool PlanRunner::has_room(Availability::WorkloadId workload, std::optional<NodeIndex> own,
                          std::optional<NodeIndex> except) const {
  if (workload >= census_.demand_of_workload.size() || !census_.demand_of_workload[workload]) return true;
  const Demand& demand = census_.demands[census_.demand_of_workload[workload].value_or(0)];
  const Territory& territory = census_.territories[demand.territory];
  const host::TrialPods& pods = cluster_.bound_pods();
  std::size_t wanted = own ? 1 + territory.nodes.size() / kNodesPerSparePod : 1;
  if (demand.excludes_its_like) wanted = std::min(wanted, kMostSpareExclusivePods);
  // Spreading may leave it no other domain than the one that it has come to.
  const std::string* domain = own ? cluster_.nodes()[*own].labels.find(demand.spread_key) : nullptr;
  const auto is_elsewhere = [&](NodeIndex node) {
    const std::string* other = cluster_.nodes()[node].labels.find(demand.spread_key);
    return other == nullptr || *other != *domain;
  };
  double found = 0;
  const auto is_enough_with = [&](NodeIndex node) {
    if (domain != nullptr && is_elsewhere(node)) return false;
    const double copies =
        std::min(static_cast<double>(wanted), copies_in_room(census_, demand, cluster_.nodes()[node].allocatable,
                                                             pods.held_on(node), own ? kOddFraction : 0));
    const auto is_its_like = [&](Rehearsal::Slot slot) {
      return cluster_.lineage_of(slot).workload == workload && moves_in_a_drain(*pods[slot].pod);
    };
    if (copies > 0 && demand.excludes_its_like && node != own && std::ranges::any_of(pods.on(node), is_its_like))
      return false;
    return (found += copies) >= static_cast<double>(wanted);
  };
  if (own && is_enough_with(*own)) return true;
  for (std::size_t i = 0; i < added_.size(); ++i) {
    const auto node = static_cast<NodeIndex>(is_leaving_.size() + i);
    if (node != own && std::ranges::binary_search(substitutes_[added_[i]].territories, demand.territory) &&
        is_enough_with(node))
      return true;
  }
  return std::ranges::any_of(territory.nodes, [&](NodeIndex node) {
    return !is_leaving_[node] && node != own && node != except && is_enough_with(node);
  });
}

/// With the drained nodes gone. Pods that are never replaced do not count, since no room would help them.
PlanRunner::Harm PlanRunner::find_harm() {
  const Rehearsal::Mark before = cluster_.mark();
  Warnings repeated;
  std::map<std::string, std::vector<std::string>> domains;
  std::vector<std::string> drained;
  for (NodeIndex index{}; index < cluster_.nodes().size(); ++index) {
    const Node& node = cluster_.nodes()[index];
    const std::string* domain = settings_.survive == kEachNode ? &node.name : node.labels.find(settings_.survive);
    if (index < is_leaving_.size() && is_leaving_[index]) {
      drained.push_back(node.name);
    } else if (domain != nullptr) {
      domains[*domain].push_back(node.name);
    }
  }
  Replacements none;
  for (const std::string& node : drained) cluster_.remove_node(node, none, repeated);
  Harm harm;
  for (const auto& [domain, nodes] : domains) {
    const Outage outage(cluster_, nodes, repeated);
    evictions_ += outage.replacements().size();
    for (const Replacement& each : outage.replacements()) {
      if (each.waits) harm[domain].push_back(each.lineage.workload);
    }
  }
  cluster_.roll_back(before);
  return harm;
}

/// Blames the last moves that take room from the stranded pods, or else the very last.
void PlanRunner::blame_for_outages(const Moves& moves, const Harm& before, std::size_t most, Trial& trial) {
  std::map<std::size_t, Stay> blamed;
  for (const auto& [domain, stranded] : find_harm()) {
    const std::size_t known = before.contains(domain) ? before.at(domain).size() : 0;
    if (stranded.size() <= known) continue;
    const Stay why{Stay::Kind::kSurvival,
                   fmt::format("Without it, the loss of {} would strand pods such as those of {}.", domain,
                               cluster_.availability().name_of(stranded.back()))};
    std::map<std::uint32_t, std::size_t> blames_by_territory;
    for (const Availability::WorkloadId workload : stranded) {
      if (const auto demand = census_.demand_of_workload[workload])
        blames_by_territory[census_.demands[*demand].territory];
    }
    bool has_blamed = false;
    for (std::size_t position = moves.size(); position-- > 0;) {
      const NodeIndex node = moves[position].nodes.front();
      const std::string* value = cluster_.nodes()[node].labels.find(settings_.survive);
      for (const std::uint32_t territory : census_.machines[node].territories) {
        const auto blames = blames_by_territory.find(territory);
        if ((value != nullptr && *value == domain) || blames == blames_by_territory.end() || blames->second++ >= most)
          continue;
        blamed.emplace(position, why);
        has_blamed = true;
      }
    }
    if (!has_blamed) blamed.emplace(moves.size() - 1, why);
  }
  trial.failures.assign(blamed.begin(), blamed.end());
}

}  // namespace stowage::whatif::consolidation
