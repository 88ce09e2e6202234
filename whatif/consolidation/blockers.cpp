#include "whatif/consolidation/blockers.h"

#include <fmt/format.h>

#include "whatif/node_query.h"

namespace stowage::whatif::consolidation {
namespace {

/// A missing replica has those of its workload's template, and that workload's position in the input.
AutoscalerMarks::OfPod marks_of_bound_pod(const Rehearsal& cluster, const BoundPod& bound,
                                          const AutoscalerMarks& marks) {
  if (marks.pods.empty() && marks.templates.empty()) return {};
  const Workload* workload = cluster.owners().controller_of(*bound.pod);
  const bool is_missing_replica = workload != nullptr && workload->pod.position == bound.pod->position;
  const auto& all = is_missing_replica ? marks.templates : marks.pods;
  const auto marked = all.find(is_missing_replica ? title_of(*workload) : bound.qualified_name());
  return marked != all.end() ? marked->second : AutoscalerMarks::OfPod();
}

std::optional<Stay> blocker_in_pod(const Rehearsal& cluster, Rehearsal::Slot slot, const AutoscalerMarks& all_marks,
                                   const ConsolidationSettings& settings) {
  using enum Stay::Kind;
  const BoundPod& bound = cluster.bound_pods()[slot];
  const Pod& pod = *bound.pod;
  if (pod.terminating) return std::nullopt;
  const auto because = [&](Stay::Kind kind, std::string_view text) {
    return Stay{kind, fmt::format("Pod {} {}.", bound.qualified_name(), text)};
  };
  const AutoscalerMarks::OfPod marks = marks_of_bound_pod(cluster, bound, all_marks);
  if (!marks.protection.empty() && !settings.ignores_annotations)
    return because(kAnnotation, "is protected by the annotation " + marks.protection);
  if (!moves_in_a_drain(pod)) return std::nullopt;

  if (!marks.is_safe_to_evict) {
    if (pod.owner.kind.empty() && !settings.ignores_bare_pods)
      return because(kBarePod, "has no controller, so nothing would create it again");
    if (!marks.local_volume.empty() && !settings.ignores_local_storage)
      return because(kLocalStorage, "keeps data on the node, in the volume " + marks.local_volume);
    if (pod.ns == "kube-system" && !settings.ignores_system_pods &&
        cluster.availability().eviction_api().budgets_of(pod).empty())
      return because(kSystemPod, "is in kube-system, and has no PodDisruptionBudget");
  }
  return refusal_of_budgets(cluster, slot);
}

std::optional<Stay> blocker_of_node(const Rehearsal& cluster, NodeIndex index, const AutoscalerMarks& marks,
                                    const ConsolidationSettings& settings) {
  const Node& node = cluster.nodes()[index];
  if (node.labels.contains("node-role.kubernetes.io/control-plane") ||
      node.labels.contains("node-role.kubernetes.io/master"))
    return Stay{Stay::Kind::kControlPlane, "It is part of the control plane."};
  if (const auto mark = marks.nodes.find(node.name); mark != marks.nodes.end() && !settings.ignores_annotations)
    return Stay{Stay::Kind::kAnnotation, fmt::format("It is protected by the annotation {}.", mark->second)};
  for (const Rehearsal::Slot slot : cluster.bound_pods().on(index)) {
    if (auto blocker = blocker_in_pod(cluster, slot, marks, settings)) return blocker;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Stay> refusal_of_budgets(const Rehearsal& cluster, Rehearsal::Slot slot) {
  const BoundPod& bound = cluster.bound_pods()[slot];
  const EvictionApi& api = cluster.availability().eviction_api();
  const std::vector<std::size_t> budgets = api.budgets_of(*bound.pod);
  const auto name = [&](std::size_t position) { return api.statuses()[budgets[position]].budget->key; };
  switch (api.judge(*bound.pod, budgets)) {
    case EvictionVerdict::kSeveralBudgets:
      return Stay{Stay::Kind::kBudget, fmt::format("Pod {} cannot be evicted, since it is under both {} and {}.",
                                                   bound.qualified_name(), name(0), name(1))};
    case EvictionVerdict::kOverBudget:
      return Stay{Stay::Kind::kBudget, fmt::format("Pod {} is under the budget {}, and {}.", bound.qualified_name(),
                                                   name(0), why_it_allows_nothing(api.statuses()[budgets.front()]))};
    default: return std::nullopt;
  }
}

std::vector<std::optional<Stay>> find_blockers(const Rehearsal& cluster, const AutoscalerMarks& marks,
                                               const ConsolidationSettings& settings) {
  std::vector<std::optional<Stay>> blockers;
  for (NodeIndex node{}; node < cluster.nodes().size(); ++node)
    blockers.push_back(blocker_of_node(cluster, node, marks, settings));
  for (const std::string& query : settings.keep) {
    for (const NodeIndex node : find_nodes(query, cluster.nodes(), "--keep"))
      blockers[node] = Stay{Stay::Kind::kKept, "--keep names it."};
  }
  return blockers;
}

}  // namespace stowage::whatif::consolidation
