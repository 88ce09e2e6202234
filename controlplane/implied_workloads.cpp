#include "controlplane/implied_workloads.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "controlplane/kueue/admit.h"
#include "controlplane/pod_owners.h"
#include "controlplane/pod_sets.h"

namespace stowage {
namespace {

using WorkloadName = std::tuple<std::string_view, std::string_view, std::string_view>;  // Kind, namespace, name.

WorkloadName full_name_of(const Workload& workload) {
  return {name_of(workload.kind), workload.pod.ns, workload.pod.name};
}

bool has_implied_gang(const Workload& workload) {
  return !workload.made_by.empty() && workload.pod.group && workload.pod.group->is_implied();
}

/// Only the operator's object names its queue. While that waits, the Jobs that it has created are suspended too.
void submit_with(const Workload& implied, Workload& existing) {
  for (const std::string_view key : {kKueueQueueLabel, kKueuePriorityLabel, kKueueGroupLabel}) {
    if (const std::string* value = implied.pod.labels.find(key)) existing.pod.labels.set(key, *value);
  }
  existing.pod.awaits_admission = implied.pod.awaits_admission;
  if (!implied.pod.awaits_admission || existing.kind != Workload::Kind::kJob || existing.replicas > 0) return;
  std::uint32_t left = existing.completions;
  for (const auto& [first, end] : existing.ended_indexes) left -= std::min(left, end - first);
  existing.replicas = std::min(implied.replicas, left);
}

/// What an operator's webhook adds to each pod is not in the template of the workload that exists.
void complete_from(const Workload& implied, Workload& existing) {
  existing.made_by = implied.made_by;
  if (kueue::is_submitted(implied)) submit_with(implied, existing);
  Pod& pod = existing.pod;
  if (!pod.group || has_implied_gang(implied)) pod.group = implied.pod.group;
  const auto spec = std::make_shared<PodSpec>(*pod.spec);
  for (const PodAffinityTerm& term : implied.pod.spec->affinity) {
    if (std::ranges::count(spec->affinity, term) == 0) spec->affinity.push_back(term);
  }
  pod.spec = spec;
}

void borrow_template(const Workload& lender, Workload& set) {
  Pod pod = lender.pod;
  pod.name = set.pod.name;
  pod.owner = set.pod.owner;
  pod.created = set.pod.created;
  pod.position = set.pod.position;
  for (const auto& [key, value] : set.pod.labels) pod.labels.set(key, value);
  set.pod = std::move(pod);
  std::ranges::copy(lender.selector.requirements, std::back_inserter(set.selector.requirements));
  const auto rules = std::make_shared<PodSetRules>(*set.pod_set);
  rules->template_kind = rules->template_name = "";
  set.pod_set = rules;
}

}  // namespace

void borrow_templates(std::span<Workload> workloads, std::span<const Workload> lenders) {
  absl::flat_hash_map<std::string, std::vector<Workload*>> borrowers;
  const auto key = [](std::string_view kind, const std::string& ns, const std::string& name) {
    return std::string(kind) + '/' + ns + '/' + name;
  };
  for (Workload& each : workloads) {
    if (each.pod_set && !each.pod_set->template_name.empty())
      borrowers[key(each.pod_set->template_kind, each.pod.ns, each.pod_set->template_name)].push_back(&each);
  }
  for (const Workload& lender : lenders.first(borrowers.empty() ? 0 : lenders.size())) {
    const auto found = borrowers.find(key(name_of(lender.kind), lender.pod.ns, lender.pod.name));
    if (found == borrowers.end() || lender.pod_set || lender.pod.spec->images.empty()) continue;
    for (Workload* set : found->second) borrow_template(lender, *set);
  }
}

void join_implied_gangs(Cluster& cluster) {
  if (std::ranges::none_of(cluster.workloads, has_implied_gang)) return;
  const PodSets pod_sets(cluster);
  const PodOwners owners(cluster);
  std::vector<const Workload*> workloads;
  for (Pod& pod : cluster.pods) {
    pod_sets.find_sets_of(pod, workloads);
    if (const Workload* controller = owners.controller_of(pod)) workloads.push_back(controller);
    for (const Workload* each : workloads) {
      if (has_implied_gang(*each) && (!pod.group || pod.group->is_implied())) pod.group = each->pod.group;
    }
  }
}

void settle_implied_workloads(std::vector<Workload>& workloads) {
  absl::flat_hash_map<WorkloadName, std::size_t> implied;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    if (!workloads[i].made_by.empty()) implied.emplace(full_name_of(workloads[i]), i);
  }
  if (!implied.empty()) {
    std::vector<bool> exists(workloads.size());
    for (Workload& each : workloads) {
      const auto found = each.made_by.empty() ? implied.find(full_name_of(each)) : implied.end();
      if (found == implied.end()) continue;
      complete_from(workloads[found->second], each);
      exists[found->second] = true;
    }
    std::erase_if(workloads, [&](const Workload& each) { return exists[&each - workloads.data()]; });
  }
  borrow_templates(workloads, workloads);
}

}  // namespace stowage
