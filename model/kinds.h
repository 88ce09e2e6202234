// The kinds of Kubernetes object that stowage reads. Files, the stream, snapshots and the live scheduler all go by
// this table, and tests hold deploy/ and stream.proto to it.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "model/change.h"
#include "model/changed.h"

namespace stowage {

/// What an object is decoded into.
struct ModelType {
  Removal::Kind kind{};
  Workload::Kind workload_kind{};
  std::size_t record_kind = 0;

  bool operator==(const ModelType&) const = default;
};

constexpr ModelType as_workload(Workload::Kind kind) { return {Removal::Kind::kWorkload, kind}; }

template <class T>
constexpr ModelType as() {
  if constexpr (std::is_same_v<T, Node>) {
    return {Removal::Kind::kNode};
  } else if constexpr (std::is_same_v<T, Pod>) {
    return {Removal::Kind::kPod};
  } else if constexpr (std::is_same_v<T, Service>) {
    return {Removal::Kind::kService};
  } else if constexpr (std::is_same_v<T, Namespace>) {
    return {Removal::Kind::kNamespace};
  } else if constexpr (std::is_same_v<T, NamedPriorityClass>) {
    return {Removal::Kind::kPriorityClass};
  } else {
    return {.kind = Removal::Kind::kRecord, .record_kind = record_index<T>()};
  }
}

/// "apps" for "apps/v1", and "v1" for the core group.
constexpr std::string_view group_in(std::string_view api_version) {
  return api_version.substr(0, api_version.find('/'));
}

/// One name in one API group.
struct ObjectKind {
  enum Trait : unsigned {
    kNamespaced = 1,
    kWatched = 2,          ///< By the live scheduler. A snapshot lists every kind.
    kOptional = 4,         ///< An API server may not have it.
    kNoSpellCheck = 8,     ///< A kind that differs only in case or number is skipped, not refused as a misspelling.
    kMayBeForbidden = 16,  ///< Roles of earlier releases do not grant it, so a snapshot goes on without it.
    kNeverServed = 256,    ///< Only stowage has it, so no API server is asked for it.
  };

  std::string_view name;
  std::string_view plural;
  std::string_view stream_field;  ///< Of `Change` in stream.proto, whose message also says what a snapshot keeps.
  ModelType type;
  std::array<std::string_view, 4> versions;  ///< With their group. An API server is asked for them in this order.
  unsigned traits = 0;
  unsigned wakes = Changed::kNothing;  ///< What a change to such an object means to waiting pods.

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  constexpr std::string_view group() const { return group_in(versions.front()); }
  constexpr std::span<const std::string_view> api_versions() const {
    return {versions.begin(), std::ranges::find(versions, std::string_view())};
  }
  template <class T>
  constexpr bool is() const {
    return type == as<T>();
  }
};

/// In the order of a snapshot. Where no group is given, a name means the first row that has it.
inline constexpr auto kObjectKinds = [] {
  using enum ObjectKind::Trait;
  using enum Changed::Sort;
  using enum Workload::Kind;
  constexpr std::array<std::string_view, 4> kDeviceVersions = {"resource.k8s.io/v1", "resource.k8s.io/v1beta2",
                                                               "resource.k8s.io/v1beta1"};
  // clang-format off
  return std::to_array<ObjectKind>({
      {"Node", "nodes", "node", as<Node>(),
       {"v1"}, kWatched, kNodes},
      {"Namespace", "namespaces", "namespace", as<Namespace>(),
       {"v1"}, kWatched, kCounts},
      {"Pod", "pods", "pod", as<Pod>(),
       {"v1"}, kNamespaced | kWatched, kRoom | kCounts},
      {"Service", "services", "service", as<Service>(),
       {"v1"}, kNamespaced | kWatched, kOwners},
      {"ReplicationController", "replicationcontrollers", "replication_controller", as_workload(kReplicationController),
       {"v1"}, kNamespaced | kWatched, kOwners},
      {"ReplicaSet", "replicasets", "replica_set", as_workload(kReplicaSet),
       {"apps/v1"}, kNamespaced | kWatched, kOwners},
      {"StatefulSet", "statefulsets", "stateful_set", as_workload(kStatefulSet),
       {"apps/v1"}, kNamespaced | kWatched, kOwners},

      // These matter only for replicas that do not exist yet.
      {"Deployment", "deployments", "deployment", as_workload(kDeployment),
       {"apps/v1"}, kNamespaced},
      {"DaemonSet", "daemonsets", "daemon_set", as_workload(kDaemonSet),
       {"apps/v1"}, kNamespaced},
      {"Job", "jobs", "job", as_workload(kJob),
       {"batch/v1"}, kNamespaced | kWatched | kOptional, kOwners},  // It also gives the size of its pods' gang.
      {"PodSet", "podsets", "pod_set", as_workload(kPodSet),
       {"stowage.io/v1alpha1"}, kNamespaced | kNoSpellCheck | kNeverServed},
      {"HorizontalPodAutoscaler", "horizontalpodautoscalers", "horizontal_pod_autoscaler", as<Autoscaler>(),
       {"autoscaling/v2"}, kNamespaced | kMayBeForbidden},
      {"LimitRange", "limitranges", "limit_range", as<LimitRange>(),
       {"v1"}, kNamespaced},
      {"ResourceQuota", "resourcequotas", "resource_quota", as<ResourceQuota>(),
       {"v1"}, kNamespaced | kMayBeForbidden},
      {"RuntimeClass", "runtimeclasses", "runtime_class", as<RuntimeClass>(),
       {"node.k8s.io/v1"}},

      {"PriorityClass", "priorityclasses", "priority_class", as<NamedPriorityClass>(),
       {"scheduling.k8s.io/v1"}, kWatched, kDefinitions},
      {"PodDisruptionBudget", "poddisruptionbudgets", "pod_disruption_budget", as<DisruptionBudget>(),
       {"policy/v1"}, kNamespaced | kWatched, kNothing},  // It only chooses among victims.

      {"PersistentVolumeClaim", "persistentvolumeclaims", "persistent_volume_claim", as<Claim>(),
       {"v1"}, kNamespaced | kWatched, kStorage},
      {"PersistentVolume", "persistentvolumes", "persistent_volume", as<Volume>(),
       {"v1"}, kWatched, kStorage},
      {"StorageClass", "storageclasses", "storage_class", as<StorageClass>(),
       {"storage.k8s.io/v1"}, kWatched, kStorage},
      {"CSINode", "csinodes", "csi_node", as<CsiNode>(),
       {"storage.k8s.io/v1"}, kWatched, kStorage},
      {"CSIDriver", "csidrivers", "csi_driver", as<CsiDriver>(),
       {"storage.k8s.io/v1"}, kWatched, kStorage},
      {"CSIStorageCapacity", "csistoragecapacities", "csi_storage_capacity", as<StorageCapacity>(),
       {"storage.k8s.io/v1"}, kNamespaced | kWatched | kNoSpellCheck, kStorage},
      {"VolumeAttachment", "volumeattachments", "volume_attachment", as<Attachment>(),
       {"storage.k8s.io/v1"}, kWatched | kNoSpellCheck, kStorage},

      {"DeviceClass", "deviceclasses", "device_class", as<DeviceClass>(),
       kDeviceVersions, kWatched | kOptional | kMayBeForbidden, kDevices},
      {"ResourceSlice", "resourceslices", "resource_slice", as<ResourceSlice>(),
       kDeviceVersions, kWatched | kOptional | kMayBeForbidden, kDevices},
      {"ResourceClaim", "resourceclaims", "resource_claim", as<ResourceClaim>(),
       kDeviceVersions, kNamespaced | kWatched | kOptional | kMayBeForbidden, kDevices},
      {"ResourceClaimTemplate", "resourceclaimtemplates", "resource_claim_template", as<ResourceClaimTemplate>(),
       kDeviceVersions, kNamespaced | kOptional | kMayBeForbidden},
      {"DeviceTaintRule", "devicetaintrules", "device_taint_rule", as<DeviceTaintRule>(),
       {"resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"},
       kWatched | kOptional | kMayBeForbidden, kDevices},

      {"PodGroup", "podgroups", "pod_group", as<PodGroup>(),
       {"scheduling.x-k8s.io/v1alpha1"}, kNamespaced | kWatched | kOptional, kDefinitions},
      {"PodGroup", "podgroups", "pod_group", as<PodGroup>(),
       {"scheduling.volcano.sh/v1beta1"}, kNamespaced | kWatched | kOptional, kDefinitions},
      {"PodGroup", "podgroups", "pod_group", as<PodGroup>(),
       {"scheduling.k8s.io/v1", "scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha3", "scheduling.k8s.io/v1alpha2"},
       kNamespaced | kWatched | kOptional, kDefinitions},
      {"Workload", "workloads", "workload", as<GroupedWorkload>(),
       {"scheduling.k8s.io/v1alpha1"}, kNamespaced | kWatched | kOptional | kNoSpellCheck, kDefinitions},
      {"Topology", "topologies", "topology", as<Topology>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"},
       kWatched | kOptional | kNoSpellCheck | kMayBeForbidden, kDefinitions},
      {"Topology", "topologies", "topology", as<Topology>(),
       {"kai.scheduler/v1alpha1"}, kWatched | kOptional | kNoSpellCheck | kMayBeForbidden, kDefinitions},

      {"Queue", "queues", "queue", as<Queue>(),
       {"stowage.io/v1alpha1"}, kWatched | kOptional | kNoSpellCheck, kDefinitions},
      {"QueuePolicy", "queuepolicies", "queue_policy", as<QueuePolicy>(),
       {"stowage.io/v1alpha1"}, kWatched | kOptional | kNoSpellCheck, kDefinitions},
      {"LimitSet", "limitsets", "limit_set", as<LimitSet>(),
       {"stowage.io/v1alpha1"}, kWatched | kOptional | kNoSpellCheck, kDefinitions},
      {"Queue", "queues", "volcano_queue", as<VolcanoQueue>(),
       {"scheduling.volcano.sh/v1beta1"}, kWatched | kOptional | kNoSpellCheck | kMayBeForbidden, kDefinitions},

      // On a live cluster Kueue itself admits workloads, before their pods reach any scheduler.
      {"ClusterQueue", "clusterqueues", "cluster_queue", as<ClusterQueue>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}, kOptional | kMayBeForbidden},
      {"LocalQueue", "localqueues", "local_queue", as<LocalQueue>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}, kNamespaced | kOptional | kMayBeForbidden},
      {"Cohort", "cohorts", "cohort", as<QueueCohort>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"},
       kOptional | kNoSpellCheck | kMayBeForbidden},
      {"ResourceFlavor", "resourceflavors", "resource_flavor", as<ResourceFlavor>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}, kOptional | kMayBeForbidden},
      {"WorkloadPriorityClass", "workloadpriorityclasses", "workload_priority_class", as<WorkloadPriorityClass>(),
       {"kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"}, kOptional | kMayBeForbidden},

      {"NodePool", "nodepools", "node_pool", as<NodePool>(),
       {"karpenter.sh/v1", "karpenter.sh/v1beta1"}, kOptional | kNoSpellCheck | kMayBeForbidden},
  });
  // clang-format on
}();

/// Null if stowage does not read it. An empty group stands for any.
const ObjectKind* find_kind(std::string_view group, std::string_view name);

constexpr const ObjectKind& kind_of(ModelType type) {
  return kObjectKinds.at(std::ranges::find(kObjectKinds, type, &ObjectKind::type) - kObjectKinds.begin());
}
template <class T>
inline constexpr const ObjectKind& kKindOf = kind_of(as<T>());

const ObjectKind& kind_of(const Record& record);
/// Null for a change that is not an object.
const ObjectKind* kind_of(const Change& change);

}  // namespace stowage
