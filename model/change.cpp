#include "model/change.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/errors.h"

namespace stowage {

Removal Removal::of(std::string_view kind, std::string_view name) {
  constexpr std::array<std::string_view, 7> kNames = {"Node",      "Pod",           "",       "Service",
                                                      "Namespace", "PriorityClass", "Profile"};
  const auto* const workload = std::ranges::find(kWorkloadKinds, kind, [](auto each) { return name_of(each); });
  const auto* const other = std::ranges::find(kNames, kind);
  const auto* const record = std::ranges::find(kRecordKinds, kind, &RecordKind::name);
  Removal removal;
  if (workload != kWorkloadKinds.end()) {
    removal = {Kind::kWorkload, *workload};
  } else if (other != kNames.end() && !kind.empty()) {
    removal = {static_cast<Kind>(other - kNames.begin())};
  } else if (record != kRecordKinds.end()) {
    removal = {.kind = Kind::kRecord, .record_kind = static_cast<std::size_t>(record - kRecordKinds.begin())};
  } else {
    throw InputError("kind: expected Node, Pod, Profile or another kind that stowage reads");
  }

  const std::size_t slash = name.find('/');
  if (removal.kind == Kind::kPod || removal.kind == Kind::kWorkload || removal.kind == Kind::kService ||
      (removal.kind == Kind::kRecord && record->has_namespace)) {
    if (slash == 0 || slash == std::string_view::npos)
      throw InputError(fmt::format("name: a {} is named NAMESPACE/NAME", kind));
    removal.ns = name.substr(0, slash);
    name.remove_prefix(slash + 1);
  } else if (slash != std::string_view::npos && removal.kind != Kind::kProfile) {
    throw InputError(fmt::format("name: a {} has no namespace", kind));
  }
  if (name.empty()) throw InputError("name: is required");
  removal.name = name;
  return removal;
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
