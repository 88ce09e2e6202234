#include "model/change.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/errors.h"
#include "model/kinds.h"

namespace stowage {

Removal Removal::of(std::string_view kind, std::string_view name) {
  const std::size_t dot = std::min(kind.find('.'), kind.size());
  const std::string_view group = kind.substr(std::min(dot + 1, kind.size()));
  if (const ObjectKind* known = find_kind(group, kind.substr(0, dot))) return of(*known, name);
  if (!group.empty()) {
    const Removal named = of({.name = kind, .traits = ObjectKind::kNamespaced}, name);
    return {.kind = Kind::kImplied, .ns = named.ns, .name = fmt::format("{}/{}", kind, named.name)};
  }
  if (kind != "Profile") throw InputError("kind: expected Node, Pod, Profile or another kind that stowage reads");
  if (name.empty()) throw InputError("name: is required");
  return {.kind = Kind::kProfile, .name = std::string(name)};
}

Removal Removal::of(const ObjectKind& kind, std::string_view name) {
  std::string_view ns;
  const std::size_t slash = name.find('/');
  if (kind.has(ObjectKind::kNamespaced)) {
    if (slash == 0 || slash == std::string_view::npos)
      throw InputError(fmt::format("name: a {} is named NAMESPACE/NAME", kind.name));
    ns = name.substr(0, slash);
    name.remove_prefix(slash + 1);
  } else if (slash != std::string_view::npos) {
    throw InputError(fmt::format("name: a {} has no namespace", kind.name));
  }
  if (name.empty()) throw InputError("name: is required");
  return {kind.type.kind, kind.type.workload_kind, std::string(ns), std::string(name), kind.type.record_kind};
}

std::vector<Change> changes_that_build(Cluster cluster) {
  std::vector<Change> changes;
  changes.reserve(cluster.nodes.size() + cluster.pods.size() + cluster.workloads.size());
  std::ranges::move(cluster.nodes, std::back_inserter(changes));
  std::ranges::move(std::move(cluster.catalog).take_all(),
                    std::back_inserter(changes));  // Pods are admitted under them.
  auto workload = cluster.workloads.begin();
  for (Pod& pod : cluster.pods) {
    while (workload != cluster.workloads.end() && workload->pod.position < pod.position)
      changes.emplace_back(std::move(*workload++));
    changes.emplace_back(std::move(pod));
  }
  std::move(workload, cluster.workloads.end(), std::back_inserter(changes));
  std::ranges::move(cluster.services, std::back_inserter(changes));
  for (const auto& [name, labels] : cluster.namespaces) changes.emplace_back(Namespace{name, labels});
  for (const auto& [name, definition] : cluster.priority_classes)
    changes.emplace_back(NamedPriorityClass{name, definition});

  return changes;
}

}  // namespace stowage
