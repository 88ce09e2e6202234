#include <fmt/format.h>

#include "controlplane/ordinal_labels.h"
#include "controlplane/queue.h"
#include "host/session/session.h"
#include "host/session/turns.h"

namespace stowage::host {

/// One call of `place`.
class Session::Round {
 public:
  Round(Session& session, Batch batch, Warnings& warnings)
      : session_(session), store_(session.store_), batch_(std::move(batch)), warnings_(warnings) {}
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { remove_stand_ins(); }

  StoredResult run() && {
    store_.require_room(0, batch_.size());
    for (Batch::Pods& pods : batch_.pods()) queue_unless_placed(pods);
    if (batch_.with_missing_replicas && store_.has_workloads()) queue_missing_replicas();
    if (batch_.with_stored_pods) queue_stored_pods();
    for (const Pod* nominee : batch_.foreign_nominees) queue({.pod = nominee});

    auto latest = std::make_shared<const Backlog>(session_.backlog_of(std::move(pending_), batch_, warnings_));
    if (latest->policy() != nullptr && !batch_.live_time) batch_.require_no_fault_under(*latest->policy());
    const auto start = std::chrono::steady_clock::now();
    Plan plan;
    if (latest->pod_count() > 0 || latest->policy() != nullptr)
      plan = session_.driver_.run({*latest, store_.bound()}, warnings_).plan;
    while (const auto next = admit_again(latest, plan, warnings_)) {
      undo(plan);
      plan = session_.driver_.run({*(latest = next), store_.bound()}, warnings_).plan;
    }
    const Backlog& backlog = *latest;
    if (batch_.improve) {
      undo(plan);
      plan =
          batch_.improve({backlog, store_.bound(), std::move(plan), session_.driver_.options().seed, start}, warnings_);
    }
    session_.add_caveats(backlog, plan, warnings_);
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
    const bool has_profile = find_profile(store_.profiles(), pods.pod.spec->scheduler_name) != nullptr;
    std::uint32_t first = 0;
    std::string name;
    for (std::uint32_t replica = 0; replica < all.count; ++replica) {
      all.append_name(replica, {}, name.assign(pods.pod.ns) += '/');
      const SessionPod* bound = store_.bound().find(name);
      if (bound == nullptr && has_profile) continue;
      if (bound == nullptr) {
        decisions_.add_not_queued(name, "no profile has the pod's schedulerName");
      } else if (uids_differ(bound->uid, pods.pod.uid)) {
        decisions_.add_not_queued(name, "a pod of this name with another uid is on a node, and must be removed first");
      } else {
        decisions_.add_earlier(name, *bound->site->name, bound->prerequisites);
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

    std::vector<Replicas> missing = missing_replicas(objects_, store_.nodes(), derived_, run_in_one_range, &warnings_);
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
    warnings_.inform(kBypassWarning, replicas.describe(store_.nodes()));
    if (auto admitted = admit(*replicas.pod, store_.surroundings().catalog).pod)
      replicas.pod = &derived_.pods.emplace_back(*std::move(admitted));
    store_.note_gpus_of(*replicas.pod);
    SessionPods& bound = store_.bound();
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
    for (const Plan::Step& step : plan.steps()) session_.driver_.pods_changed(step.node);
  }

  void commit(const Backlog& backlog, const Plan& plan) {
    remove_stand_ins();
    if (backlog.policy() != nullptr) note_turns(backlog, plan);
    const auto inherited = inherit_victims(plan);
    if (batch_.live_time) {
      undo(plan);  // The engine has let the victims go.
    } else {
      remove_victims(backlog, plan);
      for (const Plan::Deallocation& each : plan.deallocations()) store_.deallocate(each.claim->key);
    }
    store_.bound().make_room_for(plan.placed_count());
    for (const Replicas& replicas : bypassing_) {
      for (std::uint32_t replica = 0; replica < replicas.count; ++replica) {
        if (may_keep(replicas, replica)) assume(replicas, replica, store_.bound().site_named(replicas.pod->node_name));
      }
    }
    const QueueEntry* entry = nullptr;
    for (const PodIndex pod : plan.bind_order()) {
      if (entry == nullptr || pod - entry->first >= entry->count) entry = &backlog.entry_of(pod);
      if (may_keep(*entry, pod - entry->first)) {
        assume(*entry, pod - entry->first, store_.bound().site_of(plan.node(pod)),
               inherited.contains(pod) ? inherited.at(pod) : plan.prerequisites(pod));
      } else {
        session_.driver_.pods_changed(plan.node(pod));
      }
    }
  }

  void note_turns(const Backlog& backlog, const Plan& plan) {
    for_each_turn(backlog, plan, [&](const Queue& queue, NodeIndex node) { store_.note_turn(queue.key, node); });
  }

  /// The prerequisites of those preemptors whose victims had victims of their own. A client that has missed an answer
  /// would otherwise never hear of these.
  absl::flat_hash_map<PodIndex, std::shared_ptr<const Prerequisites>> inherit_victims(const Plan& plan) {
    absl::flat_hash_map<PodIndex, std::shared_ptr<const Prerequisites>> all;
    const auto prerequisites_of = [&](PodIndex pod) {
      return all.contains(pod) ? all.at(pod) : plan.prerequisites(pod);
    };
    for (const Plan::Step& step : std::span(plan.steps()).first(plan.victim_count() > 0 ? plan.steps().size() : 0)) {
      std::shared_ptr<const Prerequisites> owed;
      if (step.kind == Plan::Step::Kind::kOust) owed = prerequisites_of(step.displaced());
      if (step.kind == Plan::Step::Kind::kEvict && !batch_.live_time)
        owed = store_.bound().find(plan.evicted()[step.victim].qualified_name())->prerequisites;
      if (!owed || owed->victims.empty()) continue;
      auto joined =
          std::make_shared<Prerequisites>(prerequisites_of(step.pod) ? *prerequisites_of(step.pod) : Prerequisites());
      joined->victims.insert(joined->victims.end(), owed->victims.begin(), owed->victims.end());
      std::ranges::sort(joined->victims);
      all[step.pod] = std::move(joined);
    }
    return all;
  }

  void remove_victims(const Backlog& backlog, const Plan& plan) {
    std::vector<std::string> names;  // First, since the plan points to the pods.
    for (const BoundPod& victim : plan.evicted()) names.push_back(victim.qualified_name());
    for (const PodIndex pod : plan.ousted()) {
      if (backlog.entry_of(pod).workload == nullptr) names.push_back(backlog.qualified_name(pod));
    }
    for (const std::string& name : names) store_.remove_pod(name);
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

  void assume(const Replicas& replicas, std::uint32_t replica, Site& site,
              std::shared_ptr<const Prerequisites> prerequisites = {}) {
    const Workload* workload = replicas.workload;
    const bool has_own_labels = workload != nullptr && replicas.first_ordinal && has_ordinal_labels(*workload);
    if (std::exchange(last_assumed_, replicas.pod) != replicas.pod || has_own_labels) {
      std::optional<Pod> made;
      if (workload != nullptr) {
        made =
            has_own_labels ? with_ordinal(*replicas.pod, *workload, *replicas.first_ordinal + replica) : *replicas.pod;
        if (!workload->pod_set)
          made->owner = {std::string(api_version_of(workload->kind)), std::string(name_of(workload->kind)),
                         workload->pod.name};
      }
      cohort_ = &store_.bound().cohort_of(made ? *made : *replicas.pod);
      cohort_->members.reserve(has_own_labels ? 0 : replicas.count);
    }
    store_.assume(replicas.qualified_name(replica, store_.nodes()), *cohort_, site, *replicas.pod,
                  std::move(prerequisites));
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
  StoredResult decisions_;
};

StoredResult Session::place(Batch batch, Warnings& warnings) { return Round(*this, std::move(batch), warnings).run(); }

}  // namespace stowage::host
