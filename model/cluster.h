#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/assumed_claims.h"
#include "model/assumed_devices.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/pod_set.h"

namespace stowage {

/// A shortlist key has 24 bits for the node.
inline constexpr std::size_t kMostNodes = (std::size_t{1} << 24) - 1;
inline constexpr std::size_t kMostPendingPods = 50'000'000;

/// Ranges of replicas' numbers, each from `first` up to but not including `second`.
using Ordinals = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// A controller: one pod template and a count.
struct Workload {
  enum class Kind { kDeployment, kReplicaSet, kReplicationController, kStatefulSet, kDaemonSet, kJob, kPodSet };

  Kind kind = Kind::kDeployment;
  /// The template, under the workload's own name, namespace, owner and position.
  Pod pod;
  LabelSelector selector;
  /// How many pods should be active. A DaemonSet's nodes decide instead, unless this is 0.
  std::uint32_t replicas = 1;
  std::uint32_t first_ordinal = 0;  ///< Of a StatefulSet.
  /// Of a StatefulSet in a partitioned rollout: the replicas below this ordinal keep an earlier template.
  std::uint32_t first_updated_ordinal = 0;
  std::uint32_t completions = INT32_MAX;  ///< Of a Job.
  /// Of a Job: how many of its pods may be evicted and still be replaced, since an eviction counts as a failure.
  std::uint32_t evictions_left = INT32_MAX;
  Ordinals ended_indexes;           ///< Of an indexed Job: those that have succeeded, or failed for good.
  Labels own_labels;                ///< Of a ReplicaSet without an owner, by which a Deployment may adopt it.
  bool indexed = false;             ///< Of a Job.
  bool paused = false;              ///< Of a Deployment.
  bool ordered = false;             ///< Of a StatefulSet: `OrderedReady`.
  bool adopts = false;              ///< It takes orphans that match its selector.
  bool awaits_termination = false;  ///< It replaces a terminating pod only once that has ended.
  /// "KIND.GROUP/NAME" of the operator's object that implies it, if one does.
  std::string made_by;
  std::shared_ptr<const PodSetRules> pod_set;  ///< Null unless it is a PodSet.

  /// What its pods' names are, or start with.
  const std::string& pod_name() const { return pod_set ? pod_set->pod_name : pod.name; }
  bool has_naming(PodSetRules::Naming naming) const { return pod_set && pod_set->naming == naming; }
};

std::string_view name_of(Workload::Kind kind);
std::string_view api_version_of(Workload::Kind kind);

/// Such as "Deployment shop/web".
inline std::string title_of(const Workload& workload) {
  return std::string(name_of(workload.kind)) + ' ' + workload.pod.qualified_name();
}

struct Service {
  std::string ns;
  std::string name;
  Labels selector;

  bool operator==(const Service&) const = default;
};

struct PriorityClass {
  std::int32_t value = 0;
  bool global_default = false;
  bool may_preempt = true;

  bool operator==(const PriorityClass&) const = default;
};

/// For each round-robin queue, when each node last took one of its pods: a number above 0 that only rises.
using LastTurns = std::map<std::string, absl::flat_hash_map<std::string, std::uint64_t>, std::less<>>;

/// The objects of a cluster as a user gives them. Names are unique within a kind and a namespace.
struct Cluster {
  std::vector<Node> nodes;
  std::vector<Pod> pods;
  std::vector<Workload> workloads;
  std::vector<Service> services;
  std::map<std::string, Labels, std::less<>> namespaces;  ///< Undeclared ones exist too.
  std::map<std::string, PriorityClass, std::less<>> priority_classes;
  Catalog catalog;
  bool tolerates_extended_resources = false;  ///< Its API server runs the plugin ExtendedResourceToleration.
  bool reclaims = false;  ///< Every queue takes back what it has lent, whether or not its object asks for that.
  GpuPolicy gpu_policy = GpuPolicy::kProfile;
  /// Set by whoever keeps the bound pods elsewhere, once one of those or a node may share GPUs.
  bool may_share_gpus = false;
  // Only a session has any of these.
  AssumedClaims assumed_claims;
  AssumedDevices assumed_devices;
  LastTurns last_turns;

  // These change the catalog, and keep the assumed claims and devices true to it.
  void put(Record record);
  void erase(std::size_t record_kind, const std::string& key);
  /// Takes its allocation and its reservations from a ResourceClaim.
  void deallocate(const std::string& claim);

  /// With the name label that the API server adds.
  Labels namespace_labels(std::string_view ns) const;
};

}  // namespace stowage
