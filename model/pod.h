#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/devices.h"
#include "model/gpus.h"
#include "model/labels.h"
#include "model/node_affinity.h"
#include "model/requests.h"
#include "model/storage.h"
#include "model/taints.h"
#include "model/topology.h"

namespace stowage {

inline constexpr std::string_view kDefaultScheduler = "default-scheduler";

struct HostPort {
  static constexpr std::string_view kAnyAddress = "0.0.0.0";

  int number = 0;
  std::string protocol = "TCP";
  std::string address{kAnyAddress};

  bool clashes_with(const HostPort& other) const {
    return number == other.number && protocol == other.protocol &&
           (address == other.address || address == kAnyAddress || other.address == kAnyAddress);
  }

  auto operator<=>(const HostPort&) const = default;
};

struct SpreadConstraint {
  std::string topology_key;
  int max_skew = 1;
  bool hard = true;  ///< `DoNotSchedule`.
  std::optional<LabelSelector> selector;
  std::vector<std::string> match_label_keys;
  int min_domains = 1;
  bool honors_node_affinity = true;
  bool honors_taints = false;

  auto operator<=>(const SpreadConstraint&) const = default;
};

struct PodAffinityTerm {
  enum class Kind { kRequired, kRequiredAnti, kPreferred, kPreferredAnti };

  Kind kind = Kind::kRequired;
  int weight = 0;  ///< Of the preferred kinds.
  std::string topology_key;
  std::optional<LabelSelector> selector;
  std::vector<std::string> namespaces;  ///< With no `namespace_selector` either, that of the term's pod.
  std::optional<LabelSelector> namespace_selector;
  std::vector<std::string> match_label_keys;
  std::vector<std::string> mismatch_label_keys;

  bool is_preferred() const { return kind == Kind::kPreferred || kind == Kind::kPreferredAnti; }
  int signed_weight() const { return kind == Kind::kPreferredAnti ? -weight : weight; }

  auto operator<=>(const PodAffinityTerm&) const = default;
};

/// The part of a pod's spec that scheduling reads.
struct PodSpec {
  Requests requests{.held = {.pods = 1}};
  std::vector<std::string> images;  ///< One for each container and init container, with a tag.
  std::vector<HostPort> ports;
  std::vector<Toleration> tolerations;
  NodeAffinity node_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<PodAffinityTerm> affinity;
  SharedValue<GpuRequest> gpus;  ///< Null unless it uses the keys of a scheme that shares GPUs.

  std::string scheduler_name{kDefaultScheduler};
  std::optional<std::int32_t> priority;
  std::string priority_class;
  std::optional<bool> may_preempt;
  bool gated = false;
  bool has_admission_gate = false;  ///< Kueue's.
  bool has_only_kueue_gates = false;
  bool host_network = false;

  bool operator==(const PodSpec&) const = default;
};

/// The owner with `controller: true`. The kind is empty if there is none.
struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;

  bool operator==(const Owner&) const = default;
};

/// How a pod names its gang.
struct GroupRef {
  std::string name;          ///< Of a PodGroup, or of a group within `workload`.
  std::string workload;      ///< From a `workloadRef`.
  std::string replica;       ///< Tells the copies of a Workload's group apart.
  std::string topology_key;  ///< From the pod's own annotation.
  std::optional<TopologyRequest> topology;
  /// For a gang that has no group object: the kind of the object that `name` is of, such as "Job".
  std::string implied_by;
  std::uint32_t minimum = 0;  ///< Of such a gang, or 0 if the pod does not know it.
  bool is_whole = false;      ///< Such a gang is evicted only as a whole, and by default needs all its pending pods.

  bool is_implied() const { return !implied_by.empty(); }
  bool operator==(const GroupRef&) const = default;
};

/// A pod of this priority evicts none, even for its queue's sake. `capacity` gives it to its copies.
inline constexpr std::int32_t kNeverEvicts = INT32_MIN;

/// The start time of a pod that has none. It is later than any other.
inline constexpr std::int64_t kNotStarted = INT64_MAX;

struct Pod {
  std::string name;
  std::string ns = "default";
  Labels labels;
  std::shared_ptr<const PodSpec> spec;  ///< Never null.
  /// Apart from the spec, which pods with a claim each can then share. Null if there are none.
  std::shared_ptr<const PodVolumes> volumes;
  std::shared_ptr<const PodResourceClaims> resource_claims;  ///< Likewise.
  std::shared_ptr<const GroupRef> group;                     ///< May be null.
  std::shared_ptr<const Draft> draft;                        ///< Null once the pod has been admitted.
  std::shared_ptr<const GpuShares> gpu_shares;               ///< On `node_name`. Null unless they are recorded.
  PodLimits limits;
  Owner owner;
  std::string node_name;  ///< Empty while the pod is pending.
  std::string nominated_node;
  std::optional<std::int64_t> created;  ///< Seconds since 1970.
  std::int64_t started = kNotStarted;
  std::uint64_t position = 0;     ///< In the input, among pods and workloads.
  std::uint64_t uid = 0;          ///< A hash of it, or 0 if there is none.
  std::int32_t run_seconds = 0;   ///< Its `activeDeadlineSeconds`: 0 if it has none, and -1 if that is not valid.
  bool reserves = false;          ///< It asks for a booking.
  bool awaits_admission = false;  ///< By Kueue.
  bool finished = false;
  bool terminating = false;
  bool is_preempted = false;  ///< Terminating because a scheduler has evicted it.
  bool is_overdue = false;    ///< Terminating beyond its grace period, so a ResourceQuota no longer charges for it.
  /// Deleting it would free nothing: it mirrors a static pod, or stands for a replica whose template names its node.
  bool is_static = false;
  // No scheduling rule reads these.
  bool is_unready = false;   ///< By its status. A bound pod whose status does not say is taken to be ready.
  bool is_starting = false;  ///< Its phase is Pending.
  bool has_empty_dir = false;

  std::string qualified_name() const { return ns + '/' + name; }
};

/// Whether the two differ in nothing that scheduling reads but their names, positions and nominated nodes.
bool are_scheduled_alike(const Pod& a, const Pod& b);

inline bool asks_for_topology(const Pod& pod) { return pod.group && pod.group->topology; }

inline bool uids_differ(std::uint64_t a, std::uint64_t b) { return a != b && a != 0 && b != 0; }

}  // namespace stowage
