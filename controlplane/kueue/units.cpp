#include "controlplane/kueue/units.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <fmt/format.h>

#include "controlplane/admission.h"
#include "controlplane/pod_sets.h"
#include "model/selector_index.h"

namespace stowage::kueue {
namespace {

using UnitKey = std::tuple<std::string_view, std::string_view, std::string_view>;  // Namespace, kind, name.

std::string_view label_in(const Labels& labels, std::string_view key) {
  const std::string* value = labels.find(key);
  return value != nullptr ? std::string_view(*value) : "";
}

std::string_view local_queue_in(const Labels& labels) {
  const std::string_view named = label_in(labels, kKueueQueueLabel);
  return named.empty() ? label_in(labels, kKueueAdmittedLabel) : named;
}

UnitKey unit_key_of(const Pod& pod) {
  const std::string_view group = label_in(pod.labels, kKueueGroupLabel);
  if (group.empty() && !pod.labels.contains(kKueueQueueLabel)) return {pod.ns, pod.owner.kind, pod.owner.name};
  const std::size_t slash = group.find('/');
  return {pod.ns, slash == std::string_view::npos ? "" : group.substr(0, slash), group.substr(slash + 1)};
}

bool includes(const Labels& all, const Labels& some) { return std::ranges::includes(all, some); }

std::optional<TopologyRequest> topology_request_of(const Pod& pod) {
  return pod.group ? pod.group->topology : std::nullopt;
}

class UnitFinder {
 public:
  UnitFinder(const Backlog& backlog, const Admissions& admissions, Cohorts& cohorts, Warnings& warnings)
      : backlog_(backlog), submitted_(admissions.submitted), cohorts_(cohorts), warnings_(warnings) {
    by_owner_.reserve(admissions.workloads.size());
    by_key_.reserve(admissions.workloads.size());
    for (const Workload* workload : admissions.workloads) {
      const Pod& pod = workload->pod;
      if (pod.labels.contains(kKueueGroupLabel))
        by_owner_.emplace(UnitKey{pod.ns, name_of(workload->kind), pod.name}, workload);
      if (workload->adopts) by_selector_.add(workload, pod.ns, workload->selector);
      pod_sets_.add(*workload);
    }
  }

  std::deque<Unit> run() && {
    for (const BoundPod& pod : backlog_.bound_pods()) add_running(pod);
    for (std::uint32_t index = 0; index < submitted_.size(); ++index) add_pending(index);
    std::vector<Unit*> admitted;
    for (Unit& unit : units_) {
      complete(unit);
      if (unit.state == Unit::State::kAdmittedBefore) admitted.push_back(&unit);
    }
    std::ranges::stable_sort(admitted, {}, [](const Unit* each) {
      return std::tuple(each->started, each->ns, each->running.empty() ? "" : each->running.front().pod->name);
    });
    for (std::int64_t sequence = 0; Unit * unit : admitted) {
      unit->sequence = sequence++;
      charge(*unit);
    }
    return std::move(units_);
  }

 private:
  /// Where a LocalQueue leads.
  struct Route {
    Member* queue = nullptr;
    std::string refusal;
    bool drains = false;
  };

  const Workload* submitter_of(const Pod& pod) {
    if (!pod_sets_.empty()) {
      pod_sets_.find_sets_of(pod, candidates_);
      if (!candidates_.empty()) return candidates_.front();
    }
    if (const auto owner = by_owner_.find({pod.ns, pod.owner.kind, pod.owner.name}); owner != by_owner_.end())
      return owner->second;
    if (pod.labels.contains(kKueueQueueLabel)) return nullptr;
    by_selector_.find_candidates(pod.ns, pod.labels, candidates_);
    const Workload* first = nullptr;
    for (const Workload* each : candidates_) {
      if (each->pod.ns != pod.ns || !each->selector.matches(pod.labels)) continue;
      if (first == nullptr || each->pod.position < first->pod.position) first = each;
    }
    return first;
  }

  /// Null if the pod is not Kueue's. `creator` is the workload that lacks it, if any.
  Unit* unit_of(const Pod& pod, const Workload* creator) {
    const Workload* workload = creator != nullptr ? creator : submitter_of(pod);
    const Pod& marked = creator != nullptr || workload == nullptr ? pod : workload->pod;
    if (local_queue_in(marked.labels).empty()) return nullptr;
    const UnitKey key = unit_key_of(marked);
    const auto& [ns, kind, name] = key;
    Unit* alone = nullptr;
    Unit*& unit = name.empty() ? alone : by_key_[key];
    if (unit == nullptr) {
      unit = &units_.emplace_back(Unit{ns, kind, name, &marked.labels});
      unit->priority = priorities_.priority_of(*pod.spec);
    }
    if (workload != nullptr && !kind.empty() && unit->priority != kNeverEvicts)
      unit->created = workload->pod.created.value_or(INT64_MAX);
    return unit;
  }

  void add_running(const BoundPod& bound) {
    const Pod& pod = *bound.pod;
    if (pod.terminating) return;
    Unit* unit = unit_of(pod, nullptr);
    if (const Gang* gang = backlog_.gang_of(pod)) note_gang(*gang, unit);
    if (unit == nullptr) return;
    unit->running.push_back({&bound});
    unit->started = std::min(unit->started, bound.started);
    unit->may_be_evicted &= !pod.is_static;
  }

  /// Evicting a unit must not split a gang that reaches beyond it.
  void note_gang(const Gang& gang, Unit* unit) {
    Unit* first = first_of_gang_.emplace(&gang, unit).first->second;
    for (Unit* each : {first, unit}) {
      if (each != nullptr && first != unit) each->may_be_evicted = false;
    }
  }

  void add_pending(std::uint32_t index) {
    const QueueEntry& entry = submitted_[index];
    const Pod& pod = *entry.pod;
    Unit* unit = unit_of(pod, entry.workload);
    if (unit == nullptr) return warn_of_default_queue(entry);
    if (unit->kind.empty()) unit->created = std::min(unit->created, pod.created.value_or(INT64_MAX));
    auto* set = std::ranges::find_if(unit->pod_sets, [&](const PodSet& each) {
      return each.pod->awaits_admission == pod.awaits_admission && *each.pod->spec == *pod.spec &&
             topology_request_of(*each.pod) == topology_request_of(pod);
    });
    if (set == unit->pod_sets.end()) set = &unit->pod_sets.emplace_back(PodSet{&pod});
    set->count += entry.count;
    set->parts.push_back({index, 0, entry.count});
  }

  void warn_of_default_queue(const QueueEntry& entry) {
    if (entry.workload == nullptr || entry.workload->kind != Workload::Kind::kJob) return;
    if (route_of(entry.pod->ns, "default").queue == nullptr) return;
    warnings_.add("these Jobs name no LocalQueue and are not held to one, though Kueue may put them in \"default\"",
                  entry.workload->pod.qualified_name());
  }

  const Route& route_of(std::string_view ns, std::string_view name) {
    const auto [entry, is_new] = routes_.try_emplace({ns, name});
    Route& route = entry->second;
    if (!is_new) return route;
    const std::string key = fmt::format("{}/{}", ns, name);
    const auto* local = backlog_.cluster().catalog.find<LocalQueue>(key);
    if (local == nullptr) return route = {.refusal = fmt::format("LocalQueue {} is not in the input", key)};
    route.queue = cohorts_.find_queue(local->cluster_queue);
    if (route.queue == nullptr)
      return route = {.refusal = fmt::format("ClusterQueue {} is not in the input", local->cluster_queue)};
    const ClusterQueue& queue = *route.queue->queue;
    route.drains = std::max(local->stop_policy, queue.stop_policy) == StopPolicy::kHoldAndDrain;
    if (local->stop_policy != StopPolicy::kNone) {
      route.refusal = fmt::format("LocalQueue {} is stopped", key);
    } else if (!route.queue->why_inactive.empty()) {
      route.refusal = fmt::format("ClusterQueue {} is inactive, since {}", queue.key, route.queue->why_inactive);
    } else if (!queue.namespaces) {
      route.refusal = fmt::format("ClusterQueue {} has no namespaceSelector, and so admits nothing", queue.key);
    } else if (!queue.namespaces->matches(backlog_.cluster().namespace_labels(ns))) {
      route.refusal = fmt::format("the namespaceSelector of ClusterQueue {} does not match {}", queue.key, ns);
    }
    return route;
  }

  void complete(Unit& unit) {
    const Route& route = route_of(unit.ns, local_queue_in(*unit.labels));
    unit.queue = route.queue;
    unit.refusal = route.refusal;
    std::ranges::sort(unit.running, {}, [](const RunningPod& each) { return each.pod->name; });
    if (!unit.running.empty()) unit.priority = priorities_.priority_of(*unit.running.front().pod->pod->spec);
    read_priority(unit);
    if (std::ranges::any_of(unit.pod_sets, [](const PodSet& set) { return set.pod->resource_claims != nullptr; }))
      warn("the devices that these workloads claim are charged to no quota, since Kueue's mappings are not read", unit);
    const auto awaits = [](const PodSet& set) { return set.pod->awaits_admission; };
    if (unit.running.empty() && std::ranges::any_of(unit.pod_sets, awaits)) return check_size(unit);

    unit.state = Unit::State::kAdmittedBefore;
    unit.created = std::min(unit.created, unit.started);
    if (unit.queue == nullptr)
      warn("these admitted workloads are charged to no quota, since their queues are not in the input", unit);
    if (route.drains) warn("these workloads are not evicted, though their queues have stopPolicy HoldAndDrain", unit);
  }

  void read_priority(Unit& unit) const {
    const std::string name(label_in(*unit.labels, kKueuePriorityLabel));
    if (name.empty()) return;
    if (const auto* known = backlog_.cluster().catalog.find<WorkloadPriorityClass>(name)) {
      unit.priority = known->value;
    } else if (unit.refusal.empty()) {
      unit.refusal = fmt::format("WorkloadPriorityClass {} is not in the input", name);
    }
  }

  static void check_size(Unit& unit) {
    if (unit.is_divisible() || !unit.kind.empty() || !unit.refusal.empty()) return;
    const std::optional<std::int64_t> size = parse_integer(label_in(*unit.labels, kKueueGroupSize));
    if (!size) {
      unit.refusal = fmt::format("pod group {}/{} lacks the annotation {}", unit.ns, unit.name, kKueueGroupSize);
    } else if (*size != unit.pending_pods()) {
      unit.refusal =
          fmt::format("pod group {}/{} has {} pods, and must have {}", unit.ns, unit.name, unit.pending_pods(), *size);
    }
  }

  void charge(Unit& unit) {
    if (unit.queue == nullptr) return;
    is_guess_ = false;
    for (auto& [bound, offers] : unit.running)
      offers = charge_pods(*bound->pod->spec, 1, *bound->pod->spec, bound, unit);
    for (PodSet& set : unit.pod_sets) {
      // A pod that Kueue has yet to see gets the flavors of those that are running.
      const BoundPod* sample = set.pod->awaits_admission ? unit.running.front().pod : nullptr;
      const PodSpec& spec = *set.pod->spec;
      set.offers = charge_pods(spec, set.count, sample != nullptr ? *sample->pod->spec : spec, sample, unit);
    }
    unit.charges.apply(1);
    if (is_guess_) warn("the flavors of these admitted workloads are guessed, since their pods do not tell them", unit);
  }

  Offers charge_pods(const PodSpec& spec, std::uint32_t count, const PodSpec& sample, const BoundPod* bound,
                     Unit& unit) {
    Offers offers;
    for (const std::vector<Offer>& group : unit.queue->groups) {
      if (!group.front().is_wanted_by(spec)) continue;
      const Offer* offer = group.size() == 1 ? &group.front() : flavor_shown_by(sample, bound, group, unit.charges);
      offers.emplace_back(offer)->charge(spec, count, unit.charges);
    }
    return offers;
  }

  /// Kueue has added the flavor's labels to the pod's node selector. Failing that, the pod's node may have them. Of
  /// flavors that tie, it takes the one that the unit has already, or else the first that is not used up.
  const Offer* flavor_shown_by(const PodSpec& spec, const BoundPod* bound, const std::vector<Offer>& group,
                               const Charges& charges) {
    const auto evidence = [&](const Offer& offer) {
      const Labels& labels = offer.flavor->node_labels;
      const int strength = includes(spec.node_affinity.selector, labels)                                ? 2
                           : bound != nullptr && includes(backlog_.nodes()[bound->node].labels, labels) ? 1
                                                                                                        : 0;
      return std::pair(strength, strength > 0 ? labels.end() - labels.begin() : 0);
    };
    const auto rank = [&](const Offer& offer) {
      const auto is_charged = [&](const Quota* each) { return charges.on(each) > 0; };
      const auto has_room = [&](const Quota* each) {
        return each->available() >= spec.requests.held.amount(each->resource);
      };
      return std::tuple(evidence(offer), std::ranges::any_of(offer.quotas, is_charged),
                        std::ranges::all_of(offer.quotas, has_room));
    };
    const Offer& best = *std::ranges::max_element(group, {}, rank);
    is_guess_ |= std::ranges::count(group, evidence(best), evidence) > 1;
    return &best;
  }

  void warn(std::string_view message, const Unit& unit) { warnings_.add(message, unit.describe(backlog_, submitted_)); }

  const Backlog& backlog_;
  std::span<const QueueEntry> submitted_;
  Cohorts& cohorts_;
  Warnings& warnings_;
  Priorities priorities_{backlog_.cluster()};
  absl::flat_hash_map<UnitKey, const Workload*> by_owner_;
  SelectorIndex<const Workload*> by_selector_;
  PodSets pod_sets_;
  std::vector<const Workload*> candidates_;
  absl::flat_hash_map<UnitKey, Unit*> by_key_;
  absl::flat_hash_map<const Gang*, Unit*> first_of_gang_;
  absl::node_hash_map<std::pair<std::string_view, std::string_view>, Route> routes_;
  std::deque<Unit> units_;
  bool is_guess_ = false;
};

}  // namespace

const Admissions::Setback* Unit::setback_on(const ResourceFlavor* flavor) const {
  const auto found = std::ranges::find_if(setbacks, [&](const Admissions::Setback* each) {
    return flavor == nullptr ? each->flavors.empty() : std::ranges::count(each->flavors, flavor) > 0;
  });
  return found != setbacks.end() && !is_proven ? *found : nullptr;
}

std::uint32_t Unit::pending_pods() const {
  std::uint32_t pods = 0;
  for (const PodSet& set : pod_sets) pods += set.count;
  return pods;
}

std::string Unit::describe(const Backlog& backlog, std::span<const QueueEntry> submitted) const {
  if (!is_divisible()) return fmt::format("{} {}/{}", kind.empty() ? "pod group" : kind, ns, name);
  if (!running.empty()) return "Pod " + running.front().pod->qualified_name();
  return "Pod " + submitted[id().first].qualified_name(id().second, backlog.nodes());
}

std::deque<Unit> find_units(const Backlog& backlog, const Admissions& admissions, Cohorts& cohorts,
                            Warnings& warnings) {
  return UnitFinder(backlog, admissions, cohorts, warnings).run();
}

}  // namespace stowage::kueue
