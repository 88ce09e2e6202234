// The objects that rules only look up: storage, devices, disruption budgets, pod groups, batch policy and admission.
#pragma once

#include <algorithm>
#include <array>
#include <variant>

#include <absl/container/node_hash_map.h>

#include "model/devices.h"
#include "model/kueue_objects.h"
#include "model/names.h"
#include "model/node_pool.h"
#include "model/policy_objects.h"
#include "model/requests.h"
#include "model/storage.h"
#include "model/taints.h"
#include "model/topology.h"

namespace stowage {

struct Portion {
  std::int64_t number = 0;
  bool is_percentage = false;

  /// Rounded up.
  std::int64_t of(std::int64_t whole) const { return is_percentage ? (number * whole + 99) / 100 : number; }
  bool operator==(const Portion&) const = default;
};

struct DisruptionBudget {
  std::string key;
  LabelSelector selector;  ///< An empty one selects nothing.
  std::int32_t allowed = 0;
  std::vector<std::string> disrupted_pods;  ///< Sorted.
  // Only a drain reads the rest.
  bool has_selector = false;
  bool has_current_status = false;
  bool always_allows_unready = false;
  std::optional<Portion> least_available;
  std::optional<Portion> most_unavailable;
  std::optional<std::int32_t> current_healthy;
  std::optional<std::int32_t> desired_healthy;

  std::string_view ns() const { return namespace_in(key); }

  bool operator==(const DisruptionBudget&) const = default;
};

/// Of any of the three projects that have the kind.
struct PodGroup {
  std::string key;
  std::uint32_t minimum = 1;
  std::string topology_key;
  bool reserves = false;
  std::string queue;  ///< Of Volcano.

  bool operator==(const PodGroup&) const = default;
};

/// A HorizontalPodAutoscaler.
struct Autoscaler {
  std::string key;
  std::string target_kind;  ///< Empty unless stowage reads that kind.
  std::string target_name;
  std::uint32_t min_replicas = 1;
  std::uint32_t max_replicas = INT32_MAX;
  std::string custom_target_kind;  ///< "KIND.GROUP", if `target_kind` is empty.

  std::string_view ns() const { return namespace_in(key); }
  /// It enforces its bounds without any metrics, but leaves a workload that is scaled to zero alone.
  std::uint32_t bound(std::uint32_t replicas) const {
    return replicas == 0 ? 0 : std::clamp(replicas, min_replicas, max_replicas);
  }

  bool operator==(const Autoscaler&) const = default;
};

/// Kubernetes' kind Workload, which in 1.35 defines the groups of its pods.
struct GroupedWorkload {
  std::string key;
  std::map<std::string, std::uint32_t> minimums;  ///< By group.
  std::string topology_key;
  bool reserves = false;

  bool operator==(const GroupedWorkload&) const = default;
};

/// With the API server's defaults.
struct LimitRange {
  struct Rule {
    enum class Type { kContainer, kPod, kClaim };

    Type type{};
    OwnedQuantities default_requests, default_limits, least, most, most_ratios;

    bool operator==(const Rule&) const = default;
  };

  std::string key;
  std::vector<Rule> rules;

  bool operator==(const LimitRange&) const = default;
};

struct ResourceQuota {
  enum class Scope {
    kTerminating,
    kNotTerminating,
    kBestEffort,
    kNotBestEffort,
    kPriorityClass,
    kCrossNamespacePodAffinity,
    kVolumeAttributesClass,
  };

  struct Limit {
    std::string resource;
    Thousandths hard = 0;
    Thousandths used = 0;            ///< By the quota's status.
    Thousandths used_by_others = 0;  ///< By objects that are not in the input.

    /// A manifest equals its object in a dump, which has a status.
    bool operator==(const Limit& other) const { return resource == other.resource && hard == other.hard; }
  };

  std::string key;
  std::vector<Limit> limits;                          ///< By resource.
  std::vector<std::pair<Scope, Requirement>> scopes;  ///< All must hold. A requirement is on the name of a class.

  bool operator==(const ResourceQuota&) const = default;
};

struct RuntimeClass {
  std::string key;
  OwnedQuantities overhead;
  Labels node_selector;
  std::vector<Toleration> tolerations;

  bool operator==(const RuntimeClass&) const = default;
};

/// Each has a row in model/kinds.h.
using Record = std::variant<Claim, Volume, StorageClass, CsiNode, CsiDriver, StorageCapacity, Attachment,
                            DisruptionBudget, PodGroup, GroupedWorkload, Topology, Queue, QueuePolicy, LimitSet,
                            LimitRange, ResourceQuota, RuntimeClass, Autoscaler, VolcanoQueue, ClusterQueue, LocalQueue,
                            QueueCohort, ResourceFlavor, WorkloadPriorityClass, DeviceClass, ResourceSlice,
                            ResourceClaim, ResourceClaimTemplate, DeviceTaintRule, NodePool>;

template <class T, std::size_t kIndex = 0>
constexpr std::size_t record_index() {
  if constexpr (std::is_same_v<T, std::variant_alternative_t<kIndex, Record>>) {
    return kIndex;
  } else {
    return record_index<T, kIndex + 1>();
  }
}

const std::string& key_of(const Record& record);

/// Records by kind and key. Their addresses are stable.
class Catalog {
 public:
  Catalog();
  Catalog(const Catalog& other);
  Catalog(Catalog&& other) noexcept;
  Catalog& operator=(const Catalog& other);
  Catalog& operator=(Catalog&& other) noexcept;
  ~Catalog();

  /// Takes the place of its namesake.
  void put(Record record);
  void erase(std::size_t kind, const std::string& key);

  /// Null if there is none.
  const Record* find(std::size_t kind, const std::string& key) const;
  template <class T>
  const T* find(const std::string& key) const {
    return std::get_if<T>(find(record_index<T>(), key));
  }

  template <class T>
  bool has_any() const {
    return !tables_[record_index<T>()].empty();
  }

  /// In no particular order.
  template <class T, class Visit>
  void for_each(Visit visit) const {
    for (const auto& [key, record] : tables_[record_index<T>()]) visit(std::get<T>(record));
  }

  template <class T>
  std::vector<const T*> by_name() const {
    std::vector<const T*> all;
    for_each<T>([&](const T& each) { all.push_back(&each); });
    std::ranges::sort(all, {}, &T::key);
    return all;
  }

  std::vector<Record> take_all() &&;

 private:
  std::array<absl::node_hash_map<std::string, Record>, std::variant_size_v<Record>> tables_;
};

}  // namespace stowage
