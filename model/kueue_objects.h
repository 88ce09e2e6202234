// Kueue's kinds, and how pods are submitted to them. docs/kueue.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"
#include "model/taints.h"

namespace stowage {

// A pod says what it asks of Kueue through these labels, so that other pods pay nothing for them. The reader copies
// them from a workload to its template, as Kueue's webhooks do: see `submit_to_kueue` in io/read/decode_queues.h.
inline constexpr std::string_view kKueueQueueLabel = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view kKueuePriorityLabel = "kueue.x-k8s.io/priority-class";
/// The pods of a namespace that have one value of it are admitted together. For a workload it is KIND/NAME.
inline constexpr std::string_view kKueueGroupLabel = "kueue.x-k8s.io/pod-group-name";
/// An annotation, which the reader keeps among the labels.
inline constexpr std::string_view kKueueGroupSize = "kueue.x-k8s.io/pod-group-total-count";
/// Later releases of Kueue put it on the pods of what they have admitted.
inline constexpr std::string_view kKueueAdmittedLabel = "kueue.x-k8s.io/local-queue-name";

struct ResourceFlavor {
  std::string key;
  Labels node_labels;
  std::vector<Taint> taints;
  std::vector<Toleration> tolerations;
  std::string topology;  ///< The name of a Topology. If it has one, Kueue admits only what fits on the nodes.

  bool operator==(const ResourceFlavor&) const = default;
};

/// Resources that take their flavor together. Amounts are in the units of `Resources`.
struct ResourceGroup {
  struct Quota {
    std::string resource;
    std::int64_t nominal = 0;
    std::optional<std::int64_t> borrowing_limit;
    std::optional<std::int64_t> lending_limit;

    bool operator==(const Quota&) const = default;
  };

  struct Flavor {
    std::string name;
    std::vector<Quota> quotas;  ///< One for each of the group's resources.

    bool operator==(const Flavor&) const = default;
  };

  std::vector<Flavor> flavors;  ///< At least one.

  bool operator==(const ResourceGroup&) const = default;
};

enum class StopPolicy { kNone, kHold, kHoldAndDrain };

struct ClusterQueue {
  /// Whom a workload may evict.
  enum class Victims { kNever, kLowerPriority, kLowerOrNewerEqualPriority, kAny };

  std::string key;
  std::string cohort;
  std::vector<ResourceGroup> groups;
  std::optional<LabelSelector> namespaces;
  bool is_strict = false;  ///< `StrictFIFO`.
  StopPolicy stop_policy = StopPolicy::kNone;
  Victims in_cohort = Victims::kNever;
  Victims in_queue = Victims::kNever;
  /// With `borrowWithinCohort`: the highest priority that a workload may evict in order to borrow.
  std::optional<std::int32_t> borrowing_threshold;
  // Its `flavorFungibility`.
  bool stops_at_borrowing = true;
  bool stops_at_preemption = false;
  bool prefers_preemption = false;

  bool operator==(const ClusterQueue&) const = default;
};

struct LocalQueue {
  std::string key;
  std::string cluster_queue;
  StopPolicy stop_policy = StopPolicy::kNone;

  bool operator==(const LocalQueue&) const = default;
};

inline constexpr int kDeepestCohort = 64;

/// Kueue's kind Cohort.
struct QueueCohort {
  std::string key;
  std::string parent;
  std::vector<ResourceGroup> groups;

  bool operator==(const QueueCohort&) const = default;
};

struct WorkloadPriorityClass {
  std::string key;
  std::int32_t value = 0;

  bool operator==(const WorkloadPriorityClass&) const = default;
};

}  // namespace stowage
