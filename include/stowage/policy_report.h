#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stowage {

/// How the queues stand after a run. It is empty if there are no queues and no limits.
struct PolicyReport {
  /// In cores, bytes or pieces.
  struct Resource {
    std::string name;
    std::optional<double>
        entitlement;  ///< With `grant`. Absent unless the queue holds a quota, or is the root of some.
    std::optional<double> grant;
    double demand = 0;  ///< Of its running and waiting pods, when the run began.
    double used = 0;
    double borrowed = 0;  ///< Used above the entitlement.

    bool operator==(const Resource&) const = default;
  };

  /// Every figure includes the queue's descendants.
  struct Queue {
    std::string name;  ///< Empty for the root.
    std::string parent;
    std::uint32_t depth = 0;
    std::vector<Resource> resources;
    std::uint64_t running = 0;  ///< Pods that were on nodes before the run, and still are.
    std::uint64_t placed = 0;
    std::uint64_t waiting = 0;

    bool operator==(const Queue&) const = default;
  };

  /// A pod that is to start on a node when that comes free.
  struct Booking {
    std::string pod;  ///< NAMESPACE/NAME.
    std::string node;
    std::string start;  ///< RFC 3339.
    std::int64_t wait_seconds = 0;

    bool operator==(const Booking&) const = default;
  };

  /// A pod on a node where its queue is closed.
  struct Suspension {
    std::string pod;  ///< NAMESPACE/NAME.
    std::string node;
    std::string queue;
    std::string superior;  ///< The queue that has closed it.

    bool operator==(const Suspension&) const = default;
  };

  /// One of Kueue's.
  struct ClusterQueue {
    /// In cores, bytes or pieces.
    struct Quota {
      std::string flavor;
      std::string resource;
      double nominal = 0;
      double used = 0;      ///< By all that the queue has admitted, placed or not.
      double borrowed = 0;  ///< Used above the nominal quota.

      bool operator==(const Quota&) const = default;
    };

    std::string name;
    std::string cohort;
    std::vector<Quota> quotas;
    std::uint64_t running = 0;  ///< Pods that were admitted before the run, and are not evicted for their quota.
    std::uint64_t admitted = 0;
    std::uint64_t waiting = 0;

    bool operator==(const ClusterQueue&) const = default;
  };

  std::vector<Queue> queues;  ///< The root, and then depth first and by name.
  std::vector<Booking> bookings;
  std::vector<Suspension> suspended;         ///< By pod.
  std::vector<ClusterQueue> cluster_queues;  ///< By name.

  bool operator==(const PolicyReport&) const = default;
};

}  // namespace stowage
