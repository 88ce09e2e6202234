#include "controlplane/pod_sets.h"

#include "controlplane/ordinals.h"

namespace stowage {

PodSets::PodSets(const Cluster& cluster) {
  for (const Workload& each : cluster.workloads) add(each);
}

void PodSets::add(const Workload& set) {
  if (!set.pod_set || !set.pod_set->template_name.empty()) return;
  empty_ = false;
  const Pod& pod = set.pod;
  switch (set.pod_set->naming) {
    case PodSetRules::Naming::kGenerated: by_selector_.add(&set, pod.ns, set.selector); break;
    case PodSetRules::Naming::kNumbered: by_stem_.emplace(Name{pod.ns, set.pod_name()}, &set); break;
    case PodSetRules::Naming::kExact: by_exact_name_.emplace(Name{pod.ns, set.pod_name()}, &set); break;
  }
  if (!set.pod_set->stands_for.empty() && !pod.owner.kind.empty())
    stand_ins_.emplace(set.pod_set->stands_for, pod.ns, pod.owner.kind, pod.owner.name);
}

void PodSets::find_sets_of(const Pod& pod, std::vector<const Workload*>& sets) const {
  by_selector_.find_candidates(pod.ns, pod.labels, sets);
  std::erase_if(sets, [&](const Workload* set) {
    const bool has_its_controller = pod.owner.kind == set->pod.owner.kind && pod.owner.name == set->pod.owner.name;
    return set->pod.ns != pod.ns || !set->selector.matches(pod.labels) ||
           !(set->pod_set->has_selector || has_its_controller);
  });
  if (const auto exact = by_exact_name_.find(Name{pod.ns, pod.name}); exact != by_exact_name_.end())
    sets.push_back(exact->second);
  const std::string_view stem = std::string_view(pod.name).substr(0, pod.name.rfind('-'));
  const auto numbered = by_stem_.find(Name{pod.ns, stem});
  if (numbered != by_stem_.end() && ordinal_in_name(pod.name, stem)) sets.push_back(numbered->second);
}

bool PodSets::stand_for(const Workload& workload) const {
  const Pod& pod = workload.pod;
  return !stand_ins_.empty() && stand_ins_.contains({name_of(workload.kind), pod.ns, pod.owner.kind, pod.owner.name});
}

}  // namespace stowage
