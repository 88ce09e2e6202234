#include "controlplane/controllers.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "controlplane/daemon_set.h"
#include "controlplane/ordinal_labels.h"
#include "controlplane/ordinals.h"
#include "controlplane/ownership.h"
#include "controlplane/stateful_set.h"
#include "model/stable_hash.h"

namespace stowage {
namespace {

using Kind = Workload::Kind;
using Name = std::pair<std::string_view, std::string_view>;  // Namespace, name.

/// A stand-in for a value that a controller would generate: that of the newest of its pods, or else one of its own.
std::string generated_label(const Workload& workload, std::span<const Pod* const> pods, std::string_view key) {
  const auto newest =
      std::ranges::max_element(pods, {}, [](const Pod* each) { return std::tie(each->created, each->name); });
  if (const std::string* known = newest == pods.end() ? nullptr : (*newest)->labels.find(key)) return *known;
  return fmt::format("{:010x}", stable_hash(workload.pod.name, stable_hash(workload.pod.ns)) >> 24);
}

/// Those that `matchLabelKeys` commonly names. A Deployment's come from its ReplicaSet.
void add_controller_labels(const Workload& workload, std::span<const Pod* const> active, Labels& labels) {
  if (workload.kind == Kind::kStatefulSet || workload.kind == Kind::kDaemonSet) {
    labels.set(kRevisionHash, generated_label(workload, active, kRevisionHash));
  }
  if (workload.kind != Kind::kJob) return;
  for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
    const std::string uid = prefix + "controller-uid";
    if (!labels.contains(uid)) labels.set(uid, generated_label(workload, active, uid));
    if (!labels.contains(prefix + "job-name")) labels.set(prefix + "job-name", workload.pod.name);
  }
}

/// The end of the ordinals that a workload with so many replicas may use.
std::uint32_t end_of_ordinals(const Workload& workload, std::uint32_t replicas) {
  if (workload.indexed) return workload.completions;
  return has_fixed_ordinals(workload) ? workload.first_ordinal + replicas : UINT32_MAX;
}

/// The ReplicaSet that has the Deployment's template, or null.
const Workload* current_replica_set(const Workload& deployment, std::span<const Workload* const> replica_sets) {
  const auto has_template_labels = [&](const Pod& other) {
    Labels expected = deployment.pod.labels;
    if (const std::string* hash = other.labels.find(kTemplateHash)) expected.set(kTemplateHash, *hash);
    return other.labels == expected;
  };
  const Workload* current = nullptr;
  for (const Workload* set : replica_sets) {
    if (*set->pod.spec != *deployment.pod.spec || !has_template_labels(set->pod)) continue;
    // Templates can differ in what scheduling does not read. A rollout then moves toward the newest in use.
    const auto rank = [](const Workload* each) { return std::pair(each->replicas > 0, each->pod.created); };
    if (current == nullptr || rank(set) > rank(current)) current = set;
  }
  return current;
}

class Controllers {
 public:
  Controllers(const Cluster& cluster, const std::vector<Node>& nodes, DerivedObjects& derived, RangeRunner run,
              Warnings& warnings)
      : cluster_(cluster),
        nodes_(nodes),
        derived_(derived),
        run_(run),
        warnings_(warnings),
        ownership_(cluster, run),
        states_(cluster.workloads.size()) {
    for (const Workload& workload : cluster.workloads)
      state_of(workload).wanted = creates_its_own_pods(workload) ? workload.replicas : 0;
    if (cluster.catalog.has_any<Autoscaler>()) apply_autoscalers();
    for (const Workload& workload : cluster.workloads) {
      if (workload.kind != Kind::kDeployment || state_of(workload).wanted == 0) continue;
      workload.paused ? scale_paused(workload) : find_current_revision(workload);
    }
  }

  std::vector<Replicas> run() && {
    make_templates();
    std::vector<std::vector<Replicas>> by_workload(cluster_.workloads.size());
    // The ordinals of a StatefulSet and of an indexed Job are fixed, so they have the first claim on names.
    for (const bool are_fixed : {true, false}) {
      for (std::size_t i = 0; i < by_workload.size(); ++i) {
        const Workload& workload = cluster_.workloads[i];
        if (states_[i].pod != nullptr && has_fixed_ordinals(workload) == are_fixed) by_workload[i] = yield(workload);
      }
    }
    std::vector<Replicas> missing;
    missing.reserve(by_workload.size());
    for (auto& some : by_workload) std::ranges::move(some, std::back_inserter(missing));
    return missing;
  }

 private:
  static constexpr std::size_t kWorkloadsPerPart = 512;

  struct State {
    std::uint32_t wanted = 0;
    std::uint32_t lacking = 0;
    const Workload* current_set = nullptr;  ///< Of a Deployment.
    Pod* pod = nullptr;                     ///< What the missing replicas would be. Null if there are none.
    LabelSelector* new_selector = nullptr;  ///< Room for that of a ReplicaSet which is yet to be made.
    const LabelSelector* selector = nullptr;
  };

  /// The uses of the names that are one stem and an ordinal.
  struct NamesInUse {
    std::vector<std::pair<std::uint32_t, const Pod*>> by_pods;
    Ordinals by_new_replicas;
  };

  State& state_of(const Workload& workload) { return states_[&workload - cluster_.workloads.data()]; }

  bool creates_its_own_pods(const Workload& workload) {
    if (workload.pod_set && !workload.pod_set->template_name.empty()) {
      warnings_.add(
          "no pods are added for these objects, since the workloads with their templates are not in the input",
          title_of(workload));
      return false;
    }
    return ownership_.deployment_of(workload) == nullptr && !ownership_.is_superseded(workload);
  }

  void apply_autoscalers() {
    std::vector<const Autoscaler*> autoscalers;
    cluster_.catalog.for_each<Autoscaler>([&](const Autoscaler& each) { autoscalers.push_back(&each); });
    std::ranges::sort(autoscalers, {}, &Autoscaler::key);
    for (const Autoscaler* each : autoscalers) {
      const Workload* target = ownership_.find(each->ns(), each->target_kind, each->target_name);
      if (target == nullptr && !each->target_kind.empty())
        warnings_.add("these HorizontalPodAutoscalers are not applied, since their targets are not in the input",
                      each->key);
      if (target == nullptr || target->kind == Kind::kJob || target->kind == Kind::kDaemonSet) continue;
      std::uint32_t& wanted = state_of(*target).wanted;
      wanted = each->bound(wanted);
    }
  }

  void find_current_revision(const Workload& deployment) {
    const auto sets = ownership_.replica_sets_of(deployment);
    state_of(deployment).current_set = current_replica_set(deployment, sets);
    if (!sets.empty() && state_of(deployment).current_set == nullptr) {
      warnings_.add("these Deployments would roll out a new template, but their existing pods are kept",
                    title_of(deployment));
    }
  }

  /// A paused Deployment makes no ReplicaSet, and scales the one that is in use, whatever its template.
  void scale_paused(const Workload& deployment) {
    const auto sets = ownership_.replica_sets_of(deployment);
    if (sets.empty() && !ownership_.pods_of(deployment).empty()) return;  // The input has left its ReplicaSet out.
    const std::uint32_t wanted = std::exchange(state_of(deployment).wanted, 0);
    if (sets.empty()) {
      return warnings_.inform("these Deployments create no pods, since they are paused and have no ReplicaSet",
                              title_of(deployment));
    }
    const auto is_in_use = [](const Workload* set) { return set->replicas > 0; };
    if (std::ranges::count_if(sets, is_in_use) > 1) {
      for (const Workload* set : sets) state_of(*set).wanted = set->replicas;
      return warnings_.add("these Deployments are paused during a rollout, and their ReplicaSets are not scaled",
                           title_of(deployment));
    }
    const Workload* current = current_replica_set(deployment, sets);
    const auto rank = [&](const Workload* set) {
      return std::tuple(is_in_use(set), set == current, set->pod.created, std::string_view(set->pod.name));
    };
    state_of(*std::ranges::max(sets, {}, rank)).wanted = wanted;
  }

  std::uint32_t count_lacking(const Workload& workload) {
    const std::uint32_t wanted = state_of(workload).wanted;
    const auto pods = ownership_.pods_of(workload);
    const auto has_wanted_ordinal = [&](const Pod* pod) {
      const auto ordinal = ordinal_of(*pod, workload);
      return !ordinal || (*ordinal >= workload.first_ordinal && *ordinal < end_of_ordinals(workload, wanted));
    };
    const std::size_t kept =
        has_fixed_ordinals(workload) ? std::ranges::count_if(pods, has_wanted_ordinal) : pods.size();
    const std::size_t needed = std::min<std::size_t>(kept, wanted);
    if (pods.size() > needed && std::cmp_greater(std::ranges::count(pods, false, &Pod::terminating), needed)) {
      warnings_.inform("these workloads have pods to spare, which hold their room until they are deleted",
                       title_of(workload));
    }
    const auto lacking = wanted - static_cast<std::uint32_t>(needed);
    if (!workload.pod_set) return lacking;
    // A snapshot has no finished pods, so only the status tells of those that have succeeded.
    const std::int64_t unseen =
        std::int64_t{workload.pod_set->succeeded} - std::ranges::count(pods, true, &Pod::finished);
    return lacking - static_cast<std::uint32_t>(std::clamp<std::int64_t>(unseen, 0, lacking));
  }

  void make_templates() {
    for (const Workload& workload : cluster_.workloads) {
      State& state = state_of(workload);
      if (state.wanted == 0) continue;
      if (workload.awaits_termination) warn_of_terminating_pods(workload);
      if (workload.kind == Kind::kJob && asks_for_topology(workload.pod)) warn_of_unmarked_pods(workload);
      if (workload.kind != Kind::kDaemonSet) {
        state.lacking = count_lacking(workload);
        if (state.lacking == 0) continue;
      }
      if (!workload.made_by.empty() && asks_for_topology(workload.pod)) warn_of_pods_outside_gang(workload);
      state.pod = &derived_.pods.emplace_back();
      if (workload.kind == Kind::kDeployment) state.new_selector = &derived_.selectors.emplace_back();
    }
    run_(states_.size(), kWorkloadsPerPart, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        if (states_[i].pod != nullptr) make_template(cluster_.workloads[i], states_[i]);
      }
    });
  }

  /// The queue warns of those that are pending.
  void warn_of_unmarked_pods(const Workload& job) {
    for (const Pod* pod : ownership_.pods_of(job)) {
      if (!pod->node_name.empty() && !asks_for_topology(*pod))
        warnings_.add(kUnmarkedPodsWarning, pod->qualified_name());
    }
  }

  /// A session keeps its pods as they were sent.
  void warn_of_pods_outside_gang(const Workload& workload) {
    for (const Pod* pod : ownership_.pods_of(workload)) {
      if (pod->finished || (pod->group && pod->group->name == workload.pod.group->name)) continue;
      return warnings_.add("the new pods of these workloads are not held to the topology domains of their other pods",
                           title_of(workload));
    }
  }

  void warn_of_terminating_pods(const Workload& workload) {
    for (const Pod* pod : ownership_.pods_of(workload)) {
      if (!pod->terminating) continue;
      warnings_.inform("these terminating pods are not replaced until they have ended", pod->qualified_name());
    }
  }

  void make_template(const Workload& workload, State& state) const {
    Pod& pod = *state.pod;
    pod.labels.reserve(workload.pod.labels.end() - workload.pod.labels.begin() + 1);
    pod = workload.pod;
    if (workload.pod_set) pod.name = workload.pod_name();
    pod.created.reset();
    pod.is_static = !pod.node_name.empty() && workload.kind != Kind::kDaemonSet;
    add_controller_labels(workload, ownership_.pods_of(workload), pod.labels);
    if (workload.pod_set ? !workload.pod_set->stands_for.empty() : workload.kind != Kind::kJob)
      state.selector = &workload.selector;
    if (workload.kind == Kind::kDeployment) state.selector = adopt_replica_set(workload, state);
  }

  std::vector<Replicas> yield(const Workload& workload) {
    const LabelSelector* selector = state_of(workload).selector;
    Pod& pod = *state_of(workload).pod;
    if (workload.kind == Kind::kDaemonSet) {
      Replicas daemons = missing_daemons(pod, ownership_.pods_of(workload), nodes_);
      daemons.workload = &workload;
      count_toward_limit(workload, daemons.count);
      if (daemons.count == 0) return {};
      return {std::move(daemons)};
    }

    count_toward_limit(workload, state_of(workload).lacking);
    if (workload.has_naming(PodSetRules::Naming::kExact))
      return {{.pod = &pod, .workload = &workload, .owner_selector = selector}};
    std::vector<Replicas> missing;
    for (const auto& [first, end] : claim_ordinals(workload)) {
      if (!labels_ordinals(workload)) {
        missing.push_back({.pod = &pod,
                           .count = end - first,
                           .first_ordinal = first,
                           .workload = &workload,
                           .owner_selector = selector});
        continue;
      }
      for (std::uint32_t ordinal = first; ordinal < end; ++ordinal) {
        missing.push_back({.pod = &derived_.pods.emplace_back(with_ordinal(pod, workload, ordinal)),
                           .workload = &workload,
                           .owner_selector = selector});
      }
    }
    return missing;
  }

  /// Gives the pod the labels of the Deployment's current ReplicaSet, real or yet to be made, and returns its selector.
  const LabelSelector* adopt_replica_set(const Workload& deployment, const State& state) const {
    Pod& pod = *state.pod;
    if (state.current_set != nullptr) {
      pod.labels = state.current_set->pod.labels;
      return &state.current_set->selector;
    }

    // If its ReplicaSets are known and none matches, this is a new revision.
    const auto active = ownership_.pods_of(deployment);
    std::string hash = generated_label(
        deployment, active.first(ownership_.replica_sets_of(deployment).empty() ? active.size() : 0), kTemplateHash);
    pod.labels.set(kTemplateHash, hash);
    LabelSelector& selector = *state.new_selector;
    selector.requirements.reserve(deployment.selector.requirements.size() + 1);
    selector = deployment.selector;
    selector.requirements.push_back({std::string(kTemplateHash), Operator::kIn, {std::move(hash)}});
    return &selector;
  }

  bool labels_ordinals(const Workload& workload) {
    if (!has_ordinal_labels(workload)) return false;
    if (!ordinal_labels_) ordinal_labels_.emplace(cluster_);
    return ordinal_labels_->matter_for(workload);
  }

  /// The lowest ordinals that the workload lacks, and that give names which no other pod has.
  Ordinals claim_ordinals(const Workload& workload) {
    if (names_.empty()) note_names_in_use();
    NamesInUse& names = names_.at(Name{workload.pod.ns, workload.pod_name()});
    Ordinals taken = names.by_new_replicas;
    taken.insert(taken.end(), workload.ended_indexes.begin(), workload.ended_indexes.end());
    for (const auto& [ordinal, pod] : names.by_pods) {
      const bool is_replaced = pod->finished || (pod->terminating && !workload.awaits_termination);
      if (!is_replaced || !has_fixed_ordinals(workload)) taken.emplace_back(ordinal, ordinal + 1);
    }
    if (workload.indexed || workload.pod_set) {
      for (const Pod* pod : ownership_.pods_of(workload)) {
        if (const auto index = ordinal_of(*pod, workload)) taken.emplace_back(*index, *index + 1);
      }
    }
    std::uint32_t end = end_of_ordinals(workload, state_of(workload).wanted);
    if (workload.kind == Kind::kStatefulSet) end = stop_at_obstacles(workload, names, end, taken);

    Ordinals claimed = lowest_free_ordinals(std::move(taken), workload.first_ordinal, end, state_of(workload).lacking);
    if (!claimed.empty() && claimed.front().first < workload.first_updated_ordinal) {
      warnings_.add(
          "these StatefulSets would create pods below their partition from an earlier template, which is unknown",
          title_of(workload));
    }
    if (!claimed.empty() && workload.ordered) warn_of_unready_pods(workload, claimed.back().second - 1);
    names.by_new_replicas.insert(names.by_new_replicas.end(), claimed.begin(), claimed.end());
    return claimed;
  }

  void warn_of_unready_pods(const Workload& set, std::uint32_t last_new_ordinal) {
    for (const Pod* pod : ownership_.pods_of(set)) {
      const auto ordinal = pod->is_unready && !pod->node_name.empty() ? ordinal_of(*pod, set) : std::nullopt;
      if (!ordinal || *ordinal < set.first_ordinal || *ordinal > last_new_ordinal) continue;
      warnings_.add(kUnreadyWarning, pod->qualified_name());
    }
  }

  /// Returns the ordinal before which the set stops creating pods.
  std::uint32_t stop_at_obstacles(const Workload& set, const NamesInUse& names, std::uint32_t end, Ordinals& taken) {
    std::uint32_t stop = end;
    for (const auto& [ordinal, pod] : names.by_pods) {
      if (ordinal < set.first_ordinal || ordinal >= end) continue;
      if (is_in_the_way(*pod, set)) {
        warnings_.inform("these pods have the names of a StatefulSet's pods, and keep it from creating all of them",
                         pod->qualified_name());
        taken.emplace_back(ordinal, ordinal + 1);
        stop = std::min(stop, end_of_attempts(set, ordinal));
      } else if (set.ordered && pod->terminating && !pod->finished) {
        stop = std::min(stop, ordinal);
      }
    }
    return stop;
  }

  void note_names_in_use() {
    names_.reserve(derived_.pods.size());
    for (const Workload& workload : cluster_.workloads) {
      if (state_of(workload).pod != nullptr) names_[{workload.pod.ns, workload.pod_name()}];
    }
    for (const Pod& pod : cluster_.pods) {
      const std::string_view stem = std::string_view(pod.name).substr(0, pod.name.rfind('-'));
      const auto ordinal = ordinal_in_name(pod.name, stem);
      const auto names = ordinal ? names_.find(Name{pod.ns, stem}) : names_.end();
      if (names != names_.end()) names->second.by_pods.emplace_back(*ordinal, &pod);
    }
  }

  void count_toward_limit(const Workload& workload, std::uint32_t pods) {
    yielded_ += pods;
    if (yielded_ <= kMostPendingPods) return;
    throw InputError(fmt::format("{}: its replicas take the input past the limit of {} pending pods",
                                 title_of(workload), kMostPendingPods));
  }

  const Cluster& cluster_;
  const std::vector<Node>& nodes_;
  DerivedObjects& derived_;
  RangeRunner run_;
  Warnings& warnings_;
  Ownership ownership_;
  std::vector<State> states_;  ///< By workload.
  absl::flat_hash_map<Name, NamesInUse> names_;
  std::optional<OrdinalLabels> ordinal_labels_;
  std::size_t yielded_ = 0;
};

}  // namespace

std::vector<Replicas> missing_replicas(const Cluster& cluster, const std::vector<Node>& nodes, DerivedObjects& derived,
                                       RangeRunner run, Warnings* warnings) {
  if (cluster.workloads.empty()) return {};
  Warnings unheard;
  return Controllers(cluster, nodes, derived, run, warnings != nullptr ? *warnings : unheard).run();
}

}  // namespace stowage
