#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/cluster.h"
#include "model/controllers.h"
#include "model/errors.h"
#include "model/profile.h"
#include "model/replicas.h"

namespace stowage {

class SelectorOwners;

/// A position in the queue, counting every replica.
using PodIndex = std::uint32_t;

struct Resident {
  const Pod* pod = nullptr;
  NodeIndex node = 0;
};

/// Like pods that stand next to each other in the queue.
struct QueueEntry : Replicas {
  PodIndex first = 0;
  const Profile* profile = nullptr;
  /// For the profile's default spread constraints. Null if the pods have their own, or get none.
  const LabelSelector* default_selector = nullptr;
  std::int32_t priority = 0;
  bool may_preempt = true;
  bool gated = false;

  /// The pods' own spread constraints, else the profile's defaults.
  std::span<const SpreadConstraint> spread() const;

  /// Null for a constraint of `spread()` that has no selector.
  const LabelSelector* selector_of(const SpreadConstraint& constraint) const;

  /// Under the System defaults, a node that lacks a topology key is still scored.
  bool spreads_by_system_defaults() const { return default_selector != nullptr && profile->system_spreading; }
};

inline constexpr std::string_view kBypassWarning =
    "these pods bypass the scheduler, since their template sets nodeName";

/// What the scheduler finds once the API server and the controllers have done their part: the pods that are on nodes,
/// and the queue. Every backend starts from this. It points into the cluster and the profiles, which must outlive it.
class Backlog {
 public:
  /// Throws InputError past the limits on nodes and pods.
  Backlog(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings);
  /// Of pods that are kept apart from the cluster, whose own pods and workloads are not looked at.
  Backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
          std::vector<Replicas> pending, std::vector<Resident> residents, Warnings& warnings);
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  const Cluster& cluster() const { return cluster_; }
  const std::vector<Node>& nodes() const { return cluster_.nodes; }
  const std::vector<Resident>& residents() const { return residents_; }
  const std::vector<QueueEntry>& queue() const { return queue_; }
  PodIndex pod_count() const { return queue_.empty() ? 0 : queue_.back().first + queue_.back().count; }

  const QueueEntry& entry_of(PodIndex pod) const;
  std::string qualified_name(PodIndex pod) const;

 private:
  friend class BacklogBuilder;

  const Cluster& cluster_;
  DerivedObjects derived_;
  std::vector<Resident> residents_;
  std::vector<QueueEntry> queue_;
};

}  // namespace stowage
