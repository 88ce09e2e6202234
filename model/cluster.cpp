#include "model/cluster.h"

#include <array>

namespace stowage {

std::string_view name_of(Workload::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"Deployment",  "ReplicaSet", "ReplicationController",
                                                      "StatefulSet", "DaemonSet",  "Job"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view api_version_of(Workload::Kind kind) {
  if (kind == Workload::Kind::kReplicationController) return "v1";
  return kind == Workload::Kind::kJob ? "batch/v1" : "apps/v1";
}

Labels Cluster::namespace_labels(std::string_view ns) const {
  const auto declared = namespaces.find(ns);
  Labels labels = declared == namespaces.end() ? Labels{} : declared->second;
  labels.set("kubernetes.io/metadata.name", ns);
  return labels;
}

}  // namespace stowage
