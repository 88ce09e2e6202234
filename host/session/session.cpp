#include "host/session/session.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/kueue/admit.h"
#include "controlplane/queue.h"
#include "host/run/caveats.h"

namespace stowage::host {

static std::vector<const Pod*> other_users_of_quotas(const Store& store, const std::vector<Replicas>& pending) {
  std::vector<const Pod*> pods;
  if (!store.surroundings().catalog.has_any<ResourceQuota>()) return pods;
  for (const auto& [name, pod] : store.bound().by_name()) pods.push_back(&pod.cohort->pod);
  if (store.unbound().empty()) return pods;
  std::set<std::string> queued;
  for (const Replicas& each : pending) {
    for (std::uint32_t replica = 0; each.workload == nullptr && replica < each.count; ++replica)
      queued.insert(each.qualified_name(replica, {}));
  }
  for (const auto& [name, pod] : store.unbound()) {
    if (!awaits_creation(*pod) && !queued.contains(name)) pods.push_back(pod.get());
  }
  return pods;
}

void Session::apply(std::vector<Change> changes, Warnings& warnings, const Batch* to_follow) {
  std::size_t nodes = 0;
  std::size_t pods = to_follow != nullptr ? to_follow->size() : 0;
  for (const Change& change : changes) {
    nodes += std::holds_alternative<Node>(change) ? 1 : 0;
    pods += std::holds_alternative<Pod>(change) ? 1 : 0;
  }
  store_.require_room(nodes, pods);
  if (to_follow != nullptr) require_sound_policy(changes, *to_follow);
  for (Change& change : changes) store_.apply(std::move(change), warnings);
}

void Session::require_sound_policy(const std::vector<Change>& changes, const Batch& batch) const {
  Catalog future;
  const auto keep = [&](const auto& record) { future.put(record); };
  store_.surroundings().catalog.for_each<Queue>(keep);
  store_.surroundings().catalog.for_each<VolcanoQueue>(keep);
  store_.surroundings().catalog.for_each<QueuePolicy>(keep);
  store_.surroundings().catalog.for_each<LimitSet>(keep);
  for (const Change& change : changes) {
    const auto* removal = std::get_if<Removal>(&change);
    if (removal != nullptr && removal->kind == Removal::Kind::kRecord)
      future.erase(removal->record_kind, removal->key());
    if (const auto* record = std::get_if<Record>(&change)) keep(*record);
    if (std::holds_alternative<Reset>(change)) future = {};
  }
  Warnings repeated;
  if (Policy::is_in(future)) batch.require_no_fault_under(Policy(future, repeated));
}

NamedRanking Session::rank(const Pod& pod, std::size_t most, Warnings& warnings) {
  if (find_profile(store_.profiles(), pod.spec->scheduler_name) == nullptr) {
    throw InputError(fmt::format("Pod {}: spec.schedulerName: no profile has this name", pod.qualified_name()));
  }
  const Backlog backlog =
      backlog_of({{.pod = &pod, .owner_selector = store_.owners().selector_of_owner(pod)}}, Batch(), warnings);
  Ranking ranking = driver_.rank({backlog, store_.bound()}, most, warnings);
  Plan plan(1);
  if (ranking.reason) {
    plan.refuse(PodIndex{0}, plan.add_reason(*ranking.reason));
  } else {
    plan.place(PodIndex{0}, ranking.best.front().node);
  }
  add_caveats(backlog, plan, warnings);
  if (backlog.queue().front().gang != nullptr || !pod.nominated_node.empty()) {
    warnings.add("these pods are ranked without regard to their gangs and nominated nodes", pod.qualified_name());
  }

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

StoredResult Session::unconfirmed() const {
  std::vector<const SessionPods::ByName::value_type*> assumed;
  for (const auto& each : store_.bound().by_name()) {
    if (each.second.is_assumed) assumed.push_back(&each);
  }
  std::ranges::sort(assumed, {}, [](const auto* each) { return each->second.position; });
  StoredResult decisions;
  for (const auto* each : assumed)
    decisions.add_earlier(each->first, *each->second.site->name, each->second.prerequisites);
  return decisions;
}

void Session::add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) const {
  add_pod_caveats(backlog, plan, warnings);
  if (backlog.policy() != nullptr) warn_of_pods_outside(*backlog.policy(), warnings);
  if (backlog.preempts() || plan.placed_count() == plan.size()) return;
  warn_of_preemption(backlog, plan, store_.bound().lowest_priority(Priorities(backlog.cluster())), warnings);
}

void Session::warn_of_pods_outside(const Policy& policy, Warnings& warnings) const {
  std::set<std::string_view> names;
  for (const auto& [name, pod] : store_.bound().by_name()) {
    if (policy.fault_in(pod.cohort->pod)) names.insert(name);
  }
  for (const std::string_view name : names) warnings.add(kOutsidePolicyWarning, std::string(name));
}

std::optional<Time> Session::latest_start() const {
  std::optional<Time> latest;
  if (!Policy::is_in(store_.surroundings().catalog)) return latest;
  for (const auto& [name, pod] : store_.bound().by_name()) note_start(pod.started, latest);
  for (const auto& [name, pod] : store_.unbound()) note_start(pod->started, latest);
  return latest;
}

Backlog Session::backlog_of(std::vector<Replicas> pending, const Batch& batch, Warnings& warnings) const {
  if (const std::size_t count = store_.bound().count_without_node()) {
    warnings.add(fmt::format("bound pods are left out while their nodes are unknown; there are {}", count));
  }
  GivenPods pods{.latest_start = batch.live_time ? batch.live_time : latest_start(),
                 .users_of_quotas = other_users_of_quotas(store_, pending),
                 .reclaims = batch.reclaims};
  pods.pending = std::move(pending);
  const bool has_kueue = kueue::is_in(store_.surroundings().catalog);
  if (has_kueue || driver_.backend() == BackendKind::kReference)
    pods.bound = store_.bound().list(store_.nodes().size());
  if (has_kueue) {
    pods.submitted_to_kueue = store_.workloads();
    std::erase_if(pods.submitted_to_kueue, [](const Workload* each) { return !kueue::is_submitted(*each); });
  }
  return make_backlog(store_.surroundings(), store_.profiles(), store_.owners(), std::move(pods), warnings,
                      batch.preemption);
}

}  // namespace stowage::host
