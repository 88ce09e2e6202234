#include "controlplane/kueue/admit.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "controlplane/kueue/lines.h"
#include "controlplane/queue_order.h"
#include "controlplane/quota_ledger.h"

namespace stowage::kueue {
namespace {

constexpr int kMostRounds = 16;

/// Whether the nodes that have no room for one have none for the other.
bool are_placed_alike(const Unit& a, const Unit& b) {
  const auto are_alike = [&](const PodSet& x, const PodSet& y) {
    const PodSpec& spec = *x.pod->spec;
    const auto has_own_needs = [](const Pod& pod) { return pod.volumes || (pod.group && !pod.group->is_implied()); };
    const auto levels = [](const Pod& pod) {
      const TopologyRequest request = pod.group ? pod.group->topology.value_or(TopologyRequest()) : TopologyRequest();
      return std::tuple(request.topology, request.required, request.preferred);
    };
    return (a.is_divisible() || x.count == y.count) && spec == *y.pod->spec && spec.affinity.empty() &&
           spec.spread.empty() && !has_own_needs(*x.pod) && !has_own_needs(*y.pod) && levels(*x.pod) == levels(*y.pod);
  };
  return a.queue == b.queue && a.priority == b.priority && a.is_divisible() == b.is_divisible() &&
         std::ranges::equal(a.pod_sets, b.pod_sets, are_alike);
}

void hand_out_setbacks(const std::vector<Admissions::Setback>& setbacks, std::deque<Unit>& units) {
  if (setbacks.empty()) return;
  absl::flat_hash_map<std::uint32_t, Unit*> by_entry;
  for (Unit& unit : units) {
    if (unit.state == Unit::State::kWaiting) by_entry[unit.id().first] = &unit;
  }
  absl::flat_hash_map<const Member*, std::vector<std::pair<const Unit*, const Admissions::Setback*>>> samples;
  for (const Admissions::Setback& setback : setbacks) {
    Unit& unit = *by_entry.at(setback.entry);
    unit.setbacks.push_back(&setback);
    const auto repeats = [&](const auto& each) {
      return each.second->flavors == setback.flavors && are_placed_alike(*each.first, unit);
    };
    if (are_placed_alike(unit, unit) && std::ranges::none_of(samples[unit.queue], repeats))
      samples[unit.queue].emplace_back(&unit, &setback);
  }
  for (const auto& [entry, unit] : by_entry) {
    for (const auto& [sample, setback] : samples[unit->queue]) {
      if (sample != unit && are_placed_alike(*sample, *unit)) unit->setbacks.push_back(setback);
    }
  }
}

void add_flavors(const Offers& offers, Pod& pod) {
  const auto is_plain = [](const Offer* each) {
    return each->flavor->node_labels.empty() && each->flavor->tolerations.empty();
  };
  if (std::ranges::all_of(offers, is_plain)) return;
  const auto spec = std::make_shared<PodSpec>(*pod.spec);
  for (const Offer* offer : offers) {
    for (const auto& [key, value] : offer->flavor->node_labels) spec->node_affinity.selector.set(key, value);
    for (const Toleration& each : offer->flavor->tolerations) {
      if (std::ranges::count(spec->tolerations, each) == 0) spec->tolerations.push_back(each);
    }
  }
  pod.spec = spec;
}

/// Empty if none of them has one.
std::string_view topology_among(const Offers& offers) {
  const auto* found = std::ranges::find_if(offers, [](const Offer* each) { return !each->flavor->topology.empty(); });
  return found != offers.end() ? std::string_view((*found)->flavor->topology) : "";
}

/// Makes the pods of a unit one gang, unless they name a group object. In a flavor with a topology, a pod set that asks
/// for no level is unconstrained.
std::shared_ptr<const GroupRef> gang_of_pod_set(const Unit& unit, const PodSet& set, const Pod& pod) {
  const bool has_topology = unit.state == Unit::State::kAdmitted && !topology_among(set.offers).empty();
  if (!has_topology && unit.pending_pods() == 1) return pod.group;
  GroupRef ref = pod.group ? *pod.group : GroupRef();
  if (has_topology && !ref.topology)
    ref.topology = TopologyRequest{.pod_set = std::to_string(&set - unit.pod_sets.data())};
  if (!pod.group || ref.is_implied()) {
    ref.name = unit.name;
    ref.implied_by = unit.kind.empty() ? "pod group" : unit.kind;
    ref.minimum = unit.pending_pods();
    ref.is_whole = true;
  }
  return std::make_shared<GroupRef>(std::move(ref));
}

/// Turns the units back into entries of the queue.
class QueueWriter {
 public:
  QueueWriter(Admissions& admissions, DerivedObjects& derived, std::deque<Explanation>& reasons)
      : admissions_(admissions), derived_(derived), reasons_(reasons) {}

  std::vector<QueueEntry> run(const std::deque<Unit>& units, Waits waits) && {
    std::vector<Outcome> outcomes(units.size());
    std::vector<bool> is_in_unit(submitted_.size());
    for (std::size_t i = 0; i < units.size(); ++i) {
      outcomes[i] = outcome_of(units[i], waits);
      for (const PodSet& set : units[i].pod_sets) {
        for (const Part& part : set.parts) {
          pieces_.push_back({part, &outcomes[i], &set});
          is_in_unit[part.entry] = true;
        }
      }
    }
    order_by_admission(outcomes);
    for (std::uint32_t entry = 0; entry < submitted_.size(); ++entry) {
      if (!is_in_unit[entry]) pieces_.push_back({{entry, 0, submitted_[entry].count}});
    }
    std::ranges::sort(pieces_, {}, [](const Piece& each) { return std::pair(each.part.entry, each.part.first); });
    queue_.reserve(pieces_.size());
    std::vector<std::pair<PlaceInLine, std::size_t>> places;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      Piece piece = pieces_[i];
      for (; i + 1 < pieces_.size() && continues(piece, pieces_[i + 1]); ++i)
        piece.part.count += pieces_[i + 1].part.count;
      write(piece);
      const QueueEntry& entry = queue_.back();
      const std::optional<std::uint64_t> position = piece.outcome != nullptr ? piece.outcome->position : std::nullopt;
      places.emplace_back(stowage::place_in_line(entry, position.value_or(entry.pod->position)), places.size());
    }
    std::ranges::sort(places);
    std::vector<QueueEntry> sorted;
    sorted.reserve(places.size());
    for (const auto& [place, index] : places) sorted.push_back(std::move(queue_[index]));
    return sorted;
  }

 private:
  /// What the entries of one unit have in common.
  struct Outcome {
    const Unit* unit = nullptr;
    const Explanation* held_back = nullptr;
    bool is_gang = false;
    std::optional<std::size_t> trial;
    std::optional<std::uint64_t> position;
  };

  struct Piece {
    Part part;
    const Outcome* outcome = nullptr;  ///< Null if Kueue has no say.
    const PodSet* set = nullptr;
  };

  const Explanation* keep_reason(std::string text) {
    if (reasons_.empty() || reasons_.back().text != text)
      reasons_.push_back({Explanation::Kind::kPolicy, std::move(text)});
    return &reasons_.back();
  }

  Outcome outcome_of(const Unit& unit, Waits& waits) {
    Outcome outcome{&unit};
    if (unit.state == Unit::State::kWaiting) {
      outcome.held_back = keep_reason(unit.refusal.empty() ? std::move(waits.at(&unit))
                                                           : fmt::format("Waiting for admission: {}.", unit.refusal));
    } else if (unit.state == Unit::State::kEvicted && !unit.pod_sets.empty()) {
      outcome.held_back = keep_reason("Waiting for admission: its workload is evicted to free its quota.");
    }
    const bool is_new = unit.state == Unit::State::kAdmitted;
    outcome.is_gang = (is_new || !unit.setbacks.empty()) && !unit.is_divisible();
    if (is_new) outcome.trial = add_trial(unit);
    return outcome;
  }

  std::optional<std::size_t> add_trial(const Unit& unit) {
    Admissions::Trial trial{unit.id()};
    for (const PodSet& set : unit.pod_sets) {
      for (const Offer* offer : set.offers) {
        if (!offer->flavor->topology.empty()) trial.topology_flavors.push_back(offer->flavor);
      }
    }
    for (const Unit* victim : unit.victims) {
      for (const RunningPod& each : victim->running) trial.victims.push_back(*each.pod);
    }
    if (trial.topology_flavors.empty() && unit.victims.empty()) return std::nullopt;
    admissions_.trials.push_back(std::move(trial));
    return admissions_.trials.size() - 1;
  }

  /// Pods are created as their workloads are admitted, so those take each other's places in the input in that order.
  void order_by_admission(std::vector<Outcome>& outcomes) const {
    std::vector<Outcome*> admitted;
    std::vector<std::uint64_t> positions;
    for (Outcome& each : outcomes) {
      if (each.unit->state != Unit::State::kAdmitted || each.unit->priority == kNeverEvicts) continue;
      admitted.push_back(&each);
      positions.push_back(each.unit->pod_sets.front().pod->position);
    }
    std::ranges::sort(admitted, {}, [](const Outcome* each) { return each->unit->sequence; });
    std::ranges::sort(positions);
    for (std::size_t i = 0; i < admitted.size(); ++i) admitted[i]->position = positions[i];
  }

  /// Replicas that were admitted one by one are one entry again, as far as they have fared alike.
  static bool continues(const Piece& piece, const Piece& next) {
    return next.part.entry == piece.part.entry && piece.outcome->held_back == next.outcome->held_back &&
           !piece.outcome->trial && !next.outcome->trial && piece.set->offers == next.set->offers;
  }

  void write(const Piece& piece) {
    const QueueEntry& source = submitted_[piece.part.entry];
    QueueEntry& entry = queue_.emplace_back(source);
    if (piece.outcome == nullptr) return;
    const Outcome& outcome = *piece.outcome;
    if (piece.part.count < source.count)
      static_cast<Replicas&>(entry) = source.slice(piece.part.first, piece.part.first + piece.part.count);
    if (entry.held_back == nullptr) entry.held_back = outcome.held_back;
    const bool gets_flavors =
        outcome.held_back == nullptr && (outcome.unit->state == Unit::State::kAdmitted || source.pod->awaits_admission);
    if (!gets_flavors && !outcome.is_gang) return;

    Pod& pod = derived_.pods.emplace_back(*source.pod);
    entry.pod = &pod;
    if (outcome.is_gang) pod.group = gang_of_pod_set(*outcome.unit, *piece.set, pod);
    if (gets_flavors) add_flavors(piece.set->offers, pod);
    if (const std::string_view topology = topology_among(piece.set->offers); gets_flavors && !topology.empty())
      admissions_.topologies[&pod] = topology;
    if (outcome.trial) admissions_.trials[*outcome.trial].pods.push_back(&pod);
  }

  Admissions& admissions_;
  const std::vector<QueueEntry>& submitted_ = admissions_.submitted;
  DerivedObjects& derived_;
  std::deque<Explanation>& reasons_;
  std::vector<Piece> pieces_;
  std::vector<QueueEntry> queue_;
};

void list_holdings(const Unit& unit, std::vector<Admissions::Holding>& holdings) {
  using enum Admissions::Holding::State;
  const auto state = unit.state == Unit::State::kAdmitted  ? kNew
                     : unit.state == Unit::State::kEvicted ? kEvicted
                                                           : kEarlier;
  const auto add = [&](const Pod* pod, std::uint32_t count, const Offers& offers) {
    holdings.push_back({pod, count, state, unit.queue->queue});
    for (const Offer* offer : offers) holdings.back().flavors.push_back(offer->name);
  };
  for (const RunningPod& each : unit.running) add(each.pod->pod, 1, each.offers);
  for (const PodSet& set : unit.pod_sets) add(set.pod, set.count, set.offers);
}

PolicyReport::ClusterQueue report_on_quotas(const Member& queue) {
  PolicyReport::ClusterQueue row{queue.queue->key, queue.queue->cohort};
  for (const std::vector<Offer>& group : queue.groups) {
    for (const Offer& offer : group) {
      for (const Quota* quota : offer.quotas) {
        const auto scaled = [&](Amount amount) {
          return static_cast<double>(amount) / (quota->resource == kCpu ? 1000 : 1);
        };
        row.quotas.push_back({std::string(offer.name), std::string(quota->resource), scaled(quota->nominal),
                              scaled(quota->used), scaled(std::max<Amount>(0, quota->used - quota->nominal))});
      }
    }
  }
  return row;
}

void report_on_units(const std::deque<Unit>& units, Cohorts& cohorts, Admissions& admissions) {
  for (const Member& queue : cohorts.queues()) admissions.report.push_back(report_on_quotas(queue));
  for (const Unit& unit : units) {
    if (unit.queue == nullptr) continue;
    PolicyReport::ClusterQueue& row = admissions.report[unit.queue->index];
    if (unit.state != Unit::State::kWaiting) list_holdings(unit, admissions.holdings);
    if (unit.state == Unit::State::kAdmittedBefore) {
      row.running += unit.running.size() + unit.pending_pods();
    } else {
      (unit.state == Unit::State::kAdmitted ? row.admitted : row.waiting) += unit.pending_pods();
    }
  }
}

void warn_of_resource_quotas(const Backlog& backlog, const Admissions& admissions, Warnings& warnings) {
  for (const QueueEntry& entry : admissions.submitted) {
    if (entry.held_back == nullptr || exceeded_quota_in(entry.held_back->text).empty()) continue;
    const auto competes = [&](const Workload* each) {
      return each->pod.awaits_admission && each->pod.ns == entry.pod->ns;
    };
    if (std::ranges::none_of(admissions.workloads, competes)) continue;
    warnings.add("these pods exceed a ResourceQuota that is charged for workloads which may still wait for admission",
                 entry.describe(backlog.nodes()));
  }
}

}  // namespace

bool is_in(const Catalog& catalog) { return catalog.has_any<ClusterQueue>() || catalog.has_any<LocalQueue>(); }

std::vector<QueueEntry> admit_workloads(const Backlog& backlog, Admissions& admissions, DerivedObjects& derived,
                                        std::deque<Explanation>& reasons, Warnings& warnings) {
  Cohorts cohorts(backlog.cluster().catalog);
  std::deque<Unit> units = find_units(backlog, admissions, cohorts, warnings);
  hand_out_setbacks(admissions.round.setbacks, units);
  Waits waits = admit_in_turn(backlog, admissions, cohorts.queues().size(), units, warnings);
  report_on_units(units, cohorts, admissions);
  warn_of_resource_quotas(backlog, admissions, warnings);
  return QueueWriter(admissions, derived, reasons).run(units, std::move(waits));
}

void find_entries_of_trials(const std::vector<QueueEntry>& queue, Admissions& admissions) {
  absl::flat_hash_map<const Pod*, Admissions::Trial*> by_pod;
  for (Admissions::Trial& trial : admissions.trials) {
    for (const Pod* pod : trial.pods) by_pod[pod] = &trial;
  }
  for (const QueueEntry& entry : queue) {
    if (const auto trial = by_pod.find(entry.pod); trial != by_pod.end()) trial->second->entries.push_back(&entry);
  }
}

bool has_evicted(const Backlog& backlog, const BoundPod& victim) {
  const auto evicts_it = [&](const Admissions::Trial& trial) {
    return std::ranges::count(trial.victims, victim.pod, &BoundPod::pod) > 0;
  };
  return backlog.admissions() != nullptr && std::ranges::any_of(backlog.admissions()->trials, evicts_it);
}

std::optional<Admissions::Round> review_trials(const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  const Admissions& admissions = *backlog.admissions();
  Admissions::Round next{admissions.round.number + 1, admissions.round.setbacks};
  for (const Admissions::Trial& trial : admissions.trials) {
    const auto first_unplaced = [&](const QueueEntry* entry) { return plan.next_unplaced(entry->first, entry->end()); };
    const auto failed =
        std::ranges::find_if(trial.entries, [&](const QueueEntry* each) { return first_unplaced(each) < each->end(); });
    if (failed == trial.entries.end()) {
      next.proven.insert(trial.workload);
    } else if (next.number > kMostRounds) {
      warnings.add("these pods do not fit, but keep their admission and any victims, since the rounds have run out",
                   (*failed)->describe(backlog.nodes()));
    } else {
      std::string reason = plan.reason(first_unplaced(*failed));
      if (reason.ends_with('.')) reason.pop_back();
      next.setbacks.push_back({trial.workload.first, trial.topology_flavors, std::move(reason)});
    }
  }
  return next.setbacks.size() > admissions.round.setbacks.size() ? std::optional(std::move(next)) : std::nullopt;
}

}  // namespace stowage::kueue
