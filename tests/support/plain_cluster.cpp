#include "tests/support/plain_cluster.h"

#include <algorithm>

#include "controlplane/default_spread.h"
#include "controlplane/ordinal_labels.h"
#include "controlplane/queue.h"
#include "reference/scheduler.h"

namespace stowage::test {

void PlainCluster::apply(Change change) {
  const auto upsert_workload = [&](Workload& workload) {
    const std::tuple key(workload.kind, workload.pod.ns, workload.pod.name);
    workload.pod.position = workloads_.contains(key) ? workloads_[key].pod.position : position_++;
    workloads_[key] = workload;
  };
  const auto upsert_profiles = [&](Profiles& given) {
    std::erase_if(profiles_, [&](const Profile& each) {
      return given.replace_all || std::ranges::count(given.profiles, each.name, &Profile::name) > 0;
    });
    profiles_.insert(profiles_.end(), given.profiles.begin(), given.profiles.end());
  };
  std::visit(Overloaded{[&](Node& node) { nodes_[node.name] = node; }, [&](Pod& pod) { upsert(pod); }, upsert_workload,
                        [&](Service& service) {
                          services_[{service.ns, service.name}] = service;
                        },
                        [&](Namespace& each) { rest_.namespaces[each.name] = each.labels; },
                        [&](NamedPriorityClass& each) { rest_.priority_classes[each.name] = each.definition; },
                        [&](Record& record) { rest_.put(record); }, upsert_profiles,
                        [&](Removal& removal) { remove(removal); },
                        [&](Reset) {
                          *this = {first_profiles_, seed_, rest_.gpu_policy};
                        }},
             change);
}

void PlainCluster::upsert(Pod pod) {
  const std::string name = pod.qualified_name();
  const auto site = [](const Pod& each) { return each.finished ? "" : each.node_name; };
  if (assumed_.contains(name) && pod.node_name.empty() && !pod.finished) {
    pod.position = assumed_[name] ? assumed_[name]->position : position_++;
    assumed_[name] = pod;
    return;
  }
  assumed_.erase(name);
  if (site(pod).empty()) drop_assumptions(name);
  if (!pod.gpu_shares && pods_.contains(name) && !site(pod).empty() && site(pods_[name]) == site(pod))
    pod.gpu_shares = pods_[name].gpu_shares;
  pod.position = pods_.contains(name) && site(pods_[name]) == site(pod) ? pods_[name].position : position_++;
  pods_[name] = pod;
}

void PlainCluster::drop_assumptions(const std::string& pod) {
  rest_.assumed_claims.release(pod);
  rest_.assumed_devices.release(pod);
}

void PlainCluster::remove(const Removal& removal) {
  const auto& [kind, workload_kind, ns, name, record_kind] = removal;
  using enum Removal::Kind;
  if (kind == kNode) {
    nodes_.erase(name);
    for (auto& [queue, turns] : rest_.last_turns) turns.erase(name);
  }
  if (kind == kPod) {
    pods_.erase(removal.key());
    assumed_.erase(removal.key());
    drop_assumptions(removal.key());
  }
  if (kind == kRecord) rest_.erase(record_kind, removal.key());
  if (kind == kWorkload) workloads_.erase({workload_kind, ns, name});
  if (kind == kService) services_.erase({ns, name});
  if (kind == kNamespace) rest_.namespaces.erase(name);
  if (kind == kPriorityClass) rest_.priority_classes.erase(name);
  if (kind == kProfile) std::erase_if(profiles_, [&](const Profile& each) { return each.name == removal.name; });
}

Cluster PlainCluster::snapshot(bool with_pending_pods, bool with_replicas) const {
  Cluster cluster = rest_;
  for (const auto& [name, node] : nodes_) cluster.nodes.push_back(node);
  for (const auto& [name, pod] : pods_) {
    if (with_pending_pods || !pod.node_name.empty()) cluster.pods.push_back(pod);
  }
  for (const auto& [key, workload] : workloads_)
    cluster.workloads.emplace_back(workload).replicas *= with_replicas ? 1 : 0;
  for (const auto& [key, service] : services_) cluster.services.push_back(service);
  std::ranges::sort(cluster.pods, {}, &Pod::position);
  std::ranges::sort(cluster.workloads, {}, [](const Workload& each) { return each.pod.position; });
  return cluster;
}

Decisions PlainCluster::place(host::Batch batch) {
  Cluster cluster = snapshot(batch.with_stored_pods, batch.with_missing_replicas);
  Decisions decisions;
  for (const host::Batch::Pods& pods : batch.pods()) {
    for (std::uint32_t i = 0; i < pods.count; ++i) {
      Pod& pod = cluster.pods.emplace_back(pods.slice(0, pods.count).spell_out(i, {}));
      pod.position = position_++;
      if (std::ranges::count(profiles_, pod.spec->scheduler_name, &Profile::name) > 0) continue;
      decisions.push_back(pod.qualified_name() + ": no profile has the pod's schedulerName");
      cluster.pods.pop_back();
    }
  }
  Warnings warnings;
  std::optional<Time> latest_start;
  for (const auto& [name, pod] : pods_) note_start(pod.started, latest_start);
  const Backlog as_a_file = make_backlog(cluster, profiles_, warnings);
  cluster.may_share_gpus = as_a_file.shares_gpus();
  // A file's bound pods arrive in order of name, and these in the order that they were sent.
  std::vector<BoundPod> bound_pods = as_a_file.bound_pods();
  for (BoundPod& bound_pod : bound_pods) bound_pod.arrival = bound_pod.pod->position;
  std::vector<Replicas> pending(as_a_file.queue().begin(), as_a_file.queue().end());
  for (const ForeignNominee& nominee : as_a_file.foreign_nominees()) pending.push_back({.pod = nominee.pod});
  const Backlog backlog = make_backlog(cluster, profiles_, SelectorOwners(cluster), {pending, bound_pods, latest_start},
                                       warnings, batch.preemption);
  const Plan plan = reference::schedule(backlog, seed_);
  std::ranges::copy(as_text(backlog, plan), std::back_inserter(decisions));
  if (batch.is_dry_run) return decisions;

  for (const Plan::Step& step : plan.steps()) {
    const std::string* name = backlog.entry_of(step.pod).pod->labels.find(kQueueLabel);
    if (step.kind == Plan::Step::Kind::kPlace && name != nullptr && rest_.catalog.find<Queue>(*name)->is_round_robin)
      rest_.last_turns[*name][cluster.nodes[step.node].name] = ++position_;
  }
  for (const BoundPod& victim : plan.evicted()) remove(Removal::of("Pod", victim.qualified_name()));
  for (const PodIndex pod : plan.ousted()) {
    if (backlog.entry_of(pod).workload == nullptr) remove(Removal::of("Pod", backlog.qualified_name(pod)));
  }
  for (const Plan::Deallocation& each : plan.deallocations()) rest_.deallocate(each.claim->key);
  for (const PodIndex pod : plan.bind_order()) {
    const QueueEntry& entry = backlog.entry_of(pod);
    assume(entry, pod - entry.first, cluster.nodes, plan.node(pod),
           plan.prerequisites(pod) ? *plan.prerequisites(pod) : Prerequisites());
  }
  return decisions;
}

void PlainCluster::assume(const Replicas& replicas, std::uint32_t replica, const std::vector<Node>& nodes,
                          NodeIndex node, const Prerequisites& prerequisites) {
  Pod pod = *replicas.pod;
  if (const Workload* workload = replicas.workload) {
    if (replicas.first_ordinal && has_ordinal_labels(*workload))
      pod = with_ordinal(pod, *workload, *replicas.first_ordinal + replica);
    pod.owner = {std::string(api_version_of(workload->kind)), std::string(name_of(workload->kind)), workload->pod.name};
  }
  pod.name = replicas.name(replica, nodes);
  pod.node_name = nodes[node].name;
  pod.position = position_++;
  pod.started = kNotStarted;
  pod.gpu_shares = prerequisites.gpus;
  const std::string name = pod.qualified_name();
  if (replicas.workload != nullptr && pods_.contains(name) && !pods_[name].finished) return;
  assumed_[name] = pods_.contains(name) ? std::optional(pods_[name]) : std::nullopt;
  for (const ClaimBinding& binding : prerequisites.claims) rest_.assumed_claims.assume(binding, name, pod.node_name);
  rest_.assumed_devices.assume(prerequisites.devices, name);
  pods_[name] = pod;
}

std::vector<std::string> PlainCluster::rank(const Pod& pod, std::size_t most) const {
  Cluster cluster = snapshot(false, false);
  cluster.pods.push_back(pod);
  Warnings warnings;
  const Ranking ranking = reference::rank(make_backlog(cluster, profiles_, warnings), seed_, most);
  std::vector<std::string> lines;
  for (const auto& [node, score] : ranking.best)
    lines.push_back(cluster.nodes[node].name + ' ' + std::to_string(score));
  lines.push_back(std::to_string(ranking.feasible_nodes));
  if (ranking.reason) lines.push_back(ranking.reason->text);
  return lines;
}

bool PlainCluster::release(const std::string& name) {
  const auto released = assumed_.extract(name);
  if (!released) return false;
  pods_.erase(name);
  drop_assumptions(name);
  if (released.mapped()) pods_[name] = *released.mapped();
  return true;
}

std::vector<std::string> PlainCluster::pod_names() const {
  std::vector<std::string> names;
  for (const auto& [name, pod] : pods_) names.push_back(name);
  return names;
}

}  // namespace stowage::test
