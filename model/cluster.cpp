#include "model/cluster.h"

#include "model/kinds.h"

namespace stowage {
namespace {

/// Without a search, since it is asked for each pod.
const ObjectKind& kind_of_workload(Workload::Kind kind) {
  static constexpr auto kRows = [] {
    std::array<const ObjectKind*, kObjectKinds.size()> rows{};
    for (const ObjectKind& each : kObjectKinds) {
      if (each.type.kind == Removal::Kind::kWorkload)
        rows.at(static_cast<std::size_t>(each.type.workload_kind)) = &each;
    }
    return rows;
  }();
  return *kRows.at(static_cast<std::size_t>(kind));
}

}  // namespace

std::string_view name_of(Workload::Kind kind) { return kind_of_workload(kind).name; }

std::string_view api_version_of(Workload::Kind kind) { return kind_of_workload(kind).versions.front(); }

void Cluster::put(Record record) {
  const Record* before = catalog.find(record.index(), key_of(record));
  assumed_claims.note(before, &record);
  assumed_devices.note(before, &record);
  catalog.put(std::move(record));
}

void Cluster::erase(std::size_t record_kind, const std::string& key) {
  const Record* before = catalog.find(record_kind, key);
  assumed_claims.note(before, nullptr);
  assumed_devices.note(before, nullptr);
  catalog.erase(record_kind, key);
  if (record_kind == record_index<Queue>()) last_turns.erase(key);
}

void Cluster::deallocate(const std::string& claim) {
  ResourceClaim freed = *catalog.find<ResourceClaim>(claim);
  freed.allocation.reset();
  freed.reserved_for.clear();
  put(std::move(freed));
}

Labels Cluster::namespace_labels(std::string_view ns) const {
  const auto declared = namespaces.find(ns);
  Labels labels = declared == namespaces.end() ? Labels{} : declared->second;
  labels.set("kubernetes.io/metadata.name", ns);
  return labels;
}

}  // namespace stowage
