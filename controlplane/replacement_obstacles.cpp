#include "controlplane/replacement_obstacles.h"

#include <algorithm>

#include "controlplane/ordinals.h"
#include "controlplane/replacement.h"
#include "controlplane/stateful_set.h"
#include "model/names.h"

namespace stowage {
namespace {

absl::flat_hash_set<std::string_view> namespaces_with_limits(const Catalog& catalog) {
  absl::flat_hash_set<std::string_view> names;
  const auto note = [&](const auto& each) { names.insert(namespace_in(each.key)); };
  catalog.for_each<LimitRange>(note);
  catalog.for_each<ResourceQuota>(note);
  return names;
}

bool wants_replacement(const Workload& controller, std::uint32_t scale, const Pod& evicted) {
  if (controller.kind != Workload::Kind::kStatefulSet) return scale > 0;
  const auto ordinal = ordinal_of(evicted, controller);
  return !ordinal || (*ordinal >= controller.first_ordinal && *ordinal - controller.first_ordinal < scale);
}

void warn_of_operators(const PodSets& pod_sets, std::span<const Pod* const> evicted, Warnings& warnings) {
  std::vector<const Workload*> sets;
  for (const Pod* pod : evicted.first(pod_sets.empty() ? 0 : evicted.size())) {
    pod_sets.find_sets_of(*pod, sets);
    for (const Workload* set : sets) {
      if (!set->pod_set->eviction_warning.empty()) warnings.add(set->pod_set->eviction_warning, pod->qualified_name());
    }
  }
}

}  // namespace

ReplacementObstacles::ReplacementObstacles(const Cluster& cluster, const PodOwners& owners)
    : owners_(owners), pod_sets_(cluster), limited_namespaces_(namespaces_with_limits(cluster.catalog)) {
  for (const Pod& pod : cluster.pods) {
    if (!pod.is_unready || pod.node_name.empty() || pod.finished) continue;
    const Workload* controller = owners.controller_of(pod);
    if (controller != nullptr && controller->ordered) unready_.push_back(&pod);
  }
}

ReplacementObstacles::JobLosses ReplacementObstacles::assess(std::span<const Pod* const> evicted,
                                                             Warnings& warnings) const {
  warn_of_operators(pod_sets_, evicted, warnings);
  JobLosses losses;
  absl::flat_hash_map<const Workload*, std::uint32_t> last_ordinals;
  for (const Pod* pod : evicted) {
    const Workload* controller = template_for(*pod, owners_);
    if (controller == nullptr) {
      if (!pod->draft && limited_namespaces_.contains(pod->ns)) {
        warnings.add("these pods return as copies, which are not held to their namespaces' quotas and LimitRanges",
                     pod->qualified_name());
      }
      continue;
    }
    if (!wants_replacement(*controller, owners_.scale_of(*controller), *pod))
      warnings.add("these pods are given room, although their controllers want no replacement", pod->qualified_name());
    if (controller->kind == Workload::Kind::kJob) ++losses[controller];
    if (!controller->ordered) continue;
    std::uint32_t& last = last_ordinals[controller];
    last = std::max(last, ordinal_of(*pod, *controller).value_or(0));
  }
  if (last_ordinals.empty()) return losses;
  const absl::flat_hash_set<const Pod*> leaving(evicted.begin(), evicted.end());
  for (const Pod* pod : unready_) {
    const auto last = leaving.contains(pod) ? last_ordinals.end() : last_ordinals.find(owners_.controller_of(*pod));
    if (last != last_ordinals.end() && ordinal_of(*pod, *last->first).value_or(UINT32_MAX) < last->second)
      warnings.add(kUnreadyWarning, pod->qualified_name());
  }
  return losses;
}

std::string_view ReplacementObstacles::why_not_replaced(const Pod& evicted, const JobLosses& losses) const {
  const auto found = losses.empty() ? losses.end() : losses.find(owners_.controller_of(evicted));
  if (found == losses.end() || found->second <= found->first->evictions_left) return {};
  return "Its Job counts each evicted pod as failed, and allows too few failures to replace it.";
}

}  // namespace stowage
