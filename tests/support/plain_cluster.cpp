#include "tests/support/plain_cluster.h"

#include <algorithm>

#include "host/reference/scheduler.h"
#include "model/ordinal_labels.h"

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
                        upsert_profiles, [&](Removal& removal) { remove(removal); },
                        [&](Reset) {
                          *this = {first_profiles_, seed_};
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
  pod.position = pods_.contains(name) && site(pods_[name]) == site(pod) ? pods_[name].position : position_++;
  pods_[name] = pod;
}

void PlainCluster::remove(const Removal& removal) {
  const auto& [kind, workload_kind, ns, name] = removal;
  using enum Removal::Kind;
  if (kind == kNode) nodes_.erase(name);
  if (kind == kPod) pods_.erase(ns + '/' + name), assumed_.erase(ns + '/' + name);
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
  const Backlog backlog(cluster, profiles_, warnings);
  const Plan plan = reference::schedule(backlog, seed_);

  std::vector<PodIndex> binds;
  for (PodIndex pod = 0; pod < plan.size(); ++pod) {
    decisions.push_back(backlog.qualified_name(pod) +
                        (plan.is_placed(pod) ? " " + cluster.nodes[plan.node(pod)].name : ": " + plan.reason(pod)));
    if (plan.is_placed(pod) && std::ranges::count(plan.placed_on_retry(), pod) == 0) binds.push_back(pod);
  }
  if (batch.is_dry_run) return decisions;
  binds.insert(binds.end(), plan.placed_on_retry().begin(), plan.placed_on_retry().end());
  for (const PodIndex pod : binds)
    assume(backlog.entry_of(pod), pod - backlog.entry_of(pod).first, cluster.nodes, plan.node(pod));
  return decisions;
}

void PlainCluster::assume(const Replicas& replicas, std::uint32_t replica, const std::vector<Node>& nodes,
                          NodeIndex node) {
  Pod pod = *replicas.pod;
  if (const Workload* workload = replicas.workload) {
    if (replicas.first_ordinal && has_ordinal_labels(*workload))
      pod = with_ordinal(pod, workload->kind, *replicas.first_ordinal + replica);
    pod.owner = {std::string(api_version_of(workload->kind)), std::string(name_of(workload->kind)), workload->pod.name};
  }
  pod.name = replicas.name(replica, nodes);
  pod.node_name = nodes[node].name;
  pod.position = position_++;
  const std::string name = pod.qualified_name();
  if (replicas.workload != nullptr && pods_.contains(name) && !pods_[name].finished) return;
  assumed_[name] = pods_.contains(name) ? std::optional(pods_[name]) : std::nullopt;
  pods_[name] = pod;
}

std::vector<std::string> PlainCluster::rank(const Pod& pod, std::size_t most) const {
  Cluster cluster = snapshot(false, false);
  cluster.pods.push_back(pod);
  Warnings warnings;
  const Ranking ranking = reference::rank(Backlog(cluster, profiles_, warnings), seed_, most);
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
  if (released.mapped()) pods_[name] = *released.mapped();
  return true;
}

std::vector<std::string> PlainCluster::pod_names() const {
  std::vector<std::string> names;
  for (const auto& [name, pod] : pods_) names.push_back(name);
  return names;
}

}  // namespace stowage::test
