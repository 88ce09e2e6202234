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

void Cluster::put(Record record) {
  assumed_claims.note(catalog.find(record.index(), key_of(record)), &record);
  catalog.put(std::move(record));
}

void Cluster::erase(std::size_t record_kind, const std::string& key) {
  assumed_claims.note(catalog.find(record_kind, key), nullptr);
  catalog.erase(record_kind, key);
  if (record_kind == record_index<Queue>()) last_turns.erase(key);
}

Labels Cluster::namespace_labels(std::string_view ns) const {
  const auto declared = namespaces.find(ns);
  Labels labels = declared == namespaces.end() ? Labels{} : declared->second;
  labels.set("kubernetes.io/metadata.name", ns);
  return labels;
}

}  // namespace stowage
