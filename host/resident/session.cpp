#include "host/resident/session.h"

#include <algorithm>

#include <fmt/format.h>

#include "host/caveats.h"
#include "model/ordinal_labels.h"

namespace stowage::host {

/// One call of `place`.
class Session::Round {
 public:
  Round(Session& session, Batch batch, Warnings& warnings)
      : session_(session), store_(session.store_), batch_(std::move(batch)), warnings_(warnings) {}
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { remove_stand_ins(); }

  Decisions run() && {
    store_.require_room(0, batch_.size());
    for (Batch::Pods& pods : batch_.pods()) queue_unless_placed(pods);
    if (batch_.with_missing_replicas && store_.has_workloads()) queue_missing_replicas();
    if (batch_.with_stored_pods) queue_stored_pods();

    const Backlog backlog = session_.backlog_of(std::move(pending_), warnings_);
    const Plan plan = session_.engine_.run(backlog, store_.bound(), warnings_);
    add_pod_caveats(backlog, plan, store_.bound().lowest_priority(Priorities(backlog.cluster())), warnings_);
    decisions_.add_plan(backlog, plan);
    if (batch_.is_dry_run) {
      undo(plan);
    } else {
      commit(backlog, plan);
    }
    return std::move(decisions_);
  }

 private:
  void queue(Replicas replicas) {
    if (replicas.count == 0) return;
    replicas.owner_selector = store_.owners().selector_of_owner(*replicas.pod);
    pending_.push_back(std::move(replicas));
  }

  void queue_unless_placed(Batch::Pods& pods) {
    pods.pod.position = store_.take_position();
    const Replicas all = pods.slice(0, pods.count);
    const bool has_profile = store_.has_profile(pods.pod.spec->scheduler_name);
    std::uint32_t first = 0;
    std::string name;
    for (std::uint32_t replica = 0; replica < all.count; ++replica) {
      all.append_name(replica, {}, name.assign(pods.pod.ns) += '/');
      const BoundPod* bound = store_.bound().find(name);
      if (bound == nullptr && has_profile) continue;
      if (bound == nullptr) {
        decisions_.add_not_queued(name, "no profile has the pod's schedulerName");
      } else if (uids_differ(bound->uid, pods.pod.uid)) {
        decisions_.add_not_queued(name, "a pod of this name with another uid is on a node, and must be removed first");
      } else {
        decisions_.add_earlier(name, *bound->site->name);
      }
      queue(pods.slice(std::exchange(first, replica + 1), replica));
    }
    if (first < all.count) queue(pods.slice(first, all.count));
  }

  void queue_stored_pods() {
    for (const auto& [name, pod] : store_.unbound()) {
      if (!pod->finished && !batch_.has(name)) queue({.pod = pod.get()});
    }
  }

  void queue_missing_replicas() {
    objects_ = store_.copy_objects();
    if (batch_.size() > 0) {
      std::erase_if(objects_.pods, [&](const Pod& pod) {
        return (pod.node_name.empty() || pod.finished) && batch_.has(pod.qualified_name());
      });
    }
    for (const Replicas& own : pending_) {
      for (std::uint32_t replica = 0; replica < own.count; ++replica)
        objects_.pods.push_back(own.spell_out(replica, {}));
    }

    std::vector<Replicas> missing = missing_replicas(objects_, store_.nodes(), derived_);
    std::size_t count = 0;
    for (const Replicas& replicas : missing) count += replicas.count;
    if (batch_.size() + count > kMostPodsInABatch) {
      throw InputError(fmt::format("the workloads lack {} replicas, which is past the limit of {} pods in a request",
                                   count, kMostPodsInABatch));
    }
    store_.require_room(0, batch_.size() + count);
    for (Replicas& replicas : missing) {
      if (replicas.pod->node_name.empty()) {
        pending_.push_back(std::move(replicas));
      } else {
        add_stand_ins(std::move(replicas));
      }
    }
  }

  /// Pods that bypass the scheduler must be there during the run, and must not replace a namesake before the commit.
  void add_stand_ins(Replicas replicas) {
    warnings_.add(kBypassWarning, replicas.describe(store_.nodes()));
    if (auto merged = merge_label_keys(*replicas.pod)) replicas.pod = &derived_.pods.emplace_back(*std::move(merged));
    BoundPods& bound = store_.bound();
    for (std::uint32_t replica = 0; replica < replicas.count; ++replica) {
      bound.put('/' + std::to_string(stand_ins_++), bound.cohort_of(*replicas.pod),
                bound.site_named(replicas.pod->node_name), 0);
    }
    bypassing_.push_back(std::move(replicas));
  }

  void remove_stand_ins() {
    while (stand_ins_ > 0) store_.bound().erase('/' + std::to_string(--stand_ins_));
  }

  void undo(const Plan& plan) {
    for (PodIndex pod = 0; pod < plan.size(); ++pod) {
      if (plan.is_placed(pod)) session_.engine_.residents_changed(plan.node(pod));
    }
  }

  void commit(const Backlog& backlog, const Plan& plan) {
    remove_stand_ins();
    store_.bound().make_room_for(plan.placed_count());
    for (const Replicas& replicas : bypassing_) {
      for (std::uint32_t replica = 0; replica < replicas.count; ++replica) {
        if (may_keep(replicas, replica)) assume(replicas, replica, store_.bound().site_named(replicas.pod->node_name));
      }
    }
    std::vector<bool> was_retried(plan.size());
    for (const PodIndex pod : plan.placed_on_retry()) was_retried[pod] = true;
    const auto keep = [&](const QueueEntry& entry, PodIndex pod) {
      if (may_keep(entry, pod - entry.first)) {
        assume(entry, pod - entry.first, store_.bound().site_of(plan.node(pod)));
      } else {
        session_.engine_.residents_changed(plan.node(pod));
      }
    };
    for (const QueueEntry& entry : backlog.queue()) {
      for (PodIndex pod = entry.first; pod < entry.first + entry.count; ++pod) {
        if (plan.is_placed(pod) && !was_retried[pod]) keep(entry, pod);
      }
    }
    for (const PodIndex pod : plan.placed_on_retry()) keep(backlog.entry_of(pod), pod);
  }

  /// A missing replica's name may be taken, as a StatefulSet's is by a pod that is still terminating.
  bool may_keep(const Replicas& replicas, std::uint32_t replica) {
    if (replicas.workload == nullptr) return true;
    std::string name = replicas.qualified_name(replica, store_.nodes());
    const auto stored = store_.unbound().find(name);
    const bool is_pending = batch_.has(name) || (stored != store_.unbound().end() && !stored->second->finished);
    if (!is_pending && store_.bound().find(name) == nullptr) return true;
    warnings_.add("these replicas are not kept on their nodes, since other pods have their names", std::move(name));
    return false;
  }

  void assume(const Replicas& replicas, std::uint32_t replica, Site& site) {
    const Workload* workload = replicas.workload;
    const bool has_own_labels = workload != nullptr && replicas.first_ordinal && has_ordinal_labels(*workload);
    if (std::exchange(last_assumed_, replicas.pod) != replicas.pod || has_own_labels) {
      std::optional<Pod> made;
      if (workload != nullptr) {
        made = has_own_labels ? with_ordinal(*replicas.pod, workload->kind, *replicas.first_ordinal + replica)
                              : *replicas.pod;
        made->owner = {std::string(api_version_of(workload->kind)), std::string(name_of(workload->kind)),
                       workload->pod.name};
      }
      cohort_ = &store_.bound().cohort_of(made ? *made : *replicas.pod);
      cohort_->members.reserve(has_own_labels ? 0 : replicas.count);
    }
    store_.assume(replicas.qualified_name(replica, store_.nodes()), *cohort_, site, *replicas.pod);
  }

  Session& session_;
  Store& store_;
  Batch batch_;
  Warnings& warnings_;
  Cluster objects_;
  DerivedObjects derived_;
  std::vector<Replicas> pending_;
  std::vector<Replicas> bypassing_;
  std::size_t stand_ins_ = 0;
  const Pod* last_assumed_ = nullptr;
  Cohort* cohort_ = nullptr;  ///< Of `last_assumed_`.
  Decisions decisions_;
};

void Session::apply(std::vector<Change> changes, Warnings& warnings, std::size_t pods_to_follow) {
  std::size_t nodes = 0;
  std::size_t pods = pods_to_follow;
  for (const Change& change : changes) {
    nodes += std::holds_alternative<Node>(change) ? 1 : 0;
    pods += std::holds_alternative<Pod>(change) ? 1 : 0;
  }
  store_.require_room(nodes, pods);
  for (Change& change : changes) store_.apply(std::move(change), warnings);
}

Decisions Session::place(Batch batch, Warnings& warnings) { return Round(*this, std::move(batch), warnings).run(); }

NamedRanking Session::rank(const Pod& pod, std::size_t most, Warnings& warnings) {
  if (!store_.has_profile(pod.spec->scheduler_name)) {
    throw InputError(fmt::format("Pod {}: spec.schedulerName: no profile has this name", pod.qualified_name()));
  }
  const Backlog backlog =
      backlog_of({{.pod = &pod, .owner_selector = store_.owners().selector_of_owner(pod)}}, warnings);
  Ranking ranking = engine_.rank(backlog, store_.bound(), most, warnings);
  Plan plan(1);
  if (!ranking.best.empty()) plan.place(0, ranking.best.front().node, false);
  add_pod_caveats(backlog, plan, store_.bound().lowest_priority(Priorities(backlog.cluster())), warnings);

  NamedRanking named{.feasible_nodes = ranking.feasible_nodes, .reason = std::move(ranking.reason)};
  for (const auto& [node, score] : ranking.best) named.best.emplace_back(store_.nodes()[node].name, score);
  return named;
}

std::size_t Session::release(const std::vector<std::string>& pods, Warnings& warnings) {
  std::size_t released = 0;
  for (const std::string& name : pods) {
    if (store_.release(name)) {
      ++released;
    } else {
      warnings.add("these pods are not released, since they are unknown, pending or confirmed", name);
    }
  }
  return released;
}

Decisions Session::unconfirmed() const {
  std::vector<const BoundPods::ByName::value_type*> assumed;
  for (const auto& each : store_.bound().by_name()) {
    if (each.second.is_assumed) assumed.push_back(&each);
  }
  std::ranges::sort(assumed, {}, [](const auto* each) { return each->second.position; });
  Decisions decisions;
  for (const auto* each : assumed) decisions.add_earlier(each->first, *each->second.site->name);
  return decisions;
}

Backlog Session::backlog_of(std::vector<Replicas> pending, Warnings& warnings) const {
  if (const std::size_t count = store_.bound().count_without_node()) {
    warnings.add(fmt::format("bound pods are left out while their nodes are unknown; there are {}", count));
  }
  std::vector<Resident> residents;
  for (NodeIndex node = 0; engine_.backend() == BackendKind::kReference && node < store_.nodes().size(); ++node) {
    store_.bound().for_each_on(node, [&](const Resident& each) { residents.push_back(each); });
  }
  return {store_.surroundings(), store_.profiles(),    store_.owners(),
          std::move(pending),    std::move(residents), warnings};
}

}  // namespace stowage::host
