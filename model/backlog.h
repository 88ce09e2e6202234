#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "model/cluster.h"
#include "model/errors.h"
#include "model/gangs.h"
#include "model/policy.h"
#include "model/profile.h"
#include "model/replicas.h"

namespace stowage {

/// A pod on a node. `pod` may stand for several, so its name and start time are here.
struct BoundPod {
  const Pod* pod = nullptr;
  NodeIndex node{};
  std::string_view name;
  std::int64_t started = kNotStarted;
  std::uint64_t arrival = 0;              ///< Those that have the same came in order of qualified name.
  const GpuShares* gpu_shares = nullptr;  ///< If null, those of `pod`.

  std::string qualified_name() const { return (pod->ns + '/').append(name); }
  bool arrived_before(const BoundPod& other) const;
};

/// A run's own placements arrive after all of its bound pods.
inline constexpr std::uint64_t kFirstPlacedArrival = std::uint64_t{1} << 63;

enum class Preemption {
  kOff,
  kOn,
  /// kube-scheduler can evict for a pod that then does not fit after all. This takes such evictions back.
  kNeverInVain,
};

/// Like pods that stand next to each other in the queue.
struct QueueEntry : Replicas {
  PodIndex first{};
  const Profile* profile = nullptr;
  /// For the profile's default spread constraints. Null if the pods have their own, or get none.
  const LabelSelector* default_selector = nullptr;
  const Gang* gang = nullptr;
  /// Set if the pods are never tried: they are gated, unsupported, or of a gang or a queue that is not defined.
  const Explanation* held_back = nullptr;
  std::int32_t priority = 0;
  bool may_preempt = true;
  bool may_reclaim = false;  ///< They may evict the pods of queues that have borrowed what theirs is entitled to.
  // These spare the passes over the queue a visit to each pod.
  bool has_volumes = false;
  bool has_devices = false;
  bool has_gpus = false;  ///< Cards are checked for them, or `--gpu-policy` scores their nodes.
  bool is_nominated = false;

  PodIndex end() const { return first + count; }

  /// Whether their nominated node is kept for them while they wait. A gang that waits keeps nothing from other pods.
  bool holds_nomination() const { return is_nominated && held_back == nullptr && gang == nullptr; }

  /// The pods' own spread constraints, else the profile's defaults.
  std::span<const SpreadConstraint> spread() const;

  /// Null for a constraint of `spread()` that has no selector.
  const LabelSelector* selector_of(const SpreadConstraint& constraint) const;

  /// Under the System defaults, a node that lacks a topology key is still scored.
  bool spreads_by_system_defaults() const { return default_selector != nullptr && profile->system_spreading; }
};

/// A pending pod that another scheduler has nominated to a node. It is never placed, and keeps its room throughout.
struct ForeignNominee {
  const Pod* pod = nullptr;
  std::int32_t priority = 0;

  BoundPod on(NodeIndex node) const { return {pod, node, pod->name}; }
};

/// Raises `latest` to a pod's start, if it has one.
inline void note_start(Time started, std::optional<Time>& latest) {
  if (started != kNotStarted) latest = std::max(started, latest.value_or(started));
}

struct Admissions;

/// What the scheduler finds once the API server and the controllers have done their part: the pods that are on nodes,
/// and the queue. Every backend starts from this. It points into the cluster and the profiles, which must outlive it.
class Backlog {
 public:
  /// Empty. `make_backlog` gives a cluster's.
  Backlog(const Cluster& cluster, Preemption preemption) : cluster_(cluster), preemption_(preemption) {}
  Backlog(Backlog&&) = default;

  const Cluster& cluster() const { return cluster_; }
  const std::vector<Node>& nodes() const { return cluster_.nodes; }
  const std::vector<BoundPod>& bound_pods() const { return bound_pods_; }
  const std::vector<QueueEntry>& queue() const { return queue_; }
  const std::vector<ForeignNominee>& foreign_nominees() const { return foreign_nominees_; }
  std::uint32_t pod_count() const { return queue_.empty() ? PodIndex{0} : queue_.back().end(); }

  Preemption preemption() const { return preemption_; }
  bool preempts() const { return preemption_ != Preemption::kOff; }
  bool may_evict_in_vain() const { return preemption_ == Preemption::kOn; }
  /// Whether every queue reclaims. Otherwise those do whose objects ask for it, if pods may preempt.
  bool reclaims() const { return reclaims_; }
  /// Null if the cluster has no queues of Kueue.
  const Admissions* admissions() const { return admissions_.get(); }

  /// Whether some pod or node may use the keys of a scheme that shares GPUs.
  bool shares_gpus() const { return shares_gpus_; }
  /// Whether some entry `has_gpus`.
  bool tracks_gpus() const { return tracks_gpus_; }

  /// Null if the cluster has no policy objects.
  const Policy* policy() const { return policy_ ? &*policy_ : nullptr; }
  /// What bookings count from.
  Time now() const { return policy_->settings().now.value_or(latest_start_.value_or(0)); }
  /// For any pod, queued or bound. One thread at a time may call.
  const Gang* gang_of(const Pod& pod) const { return gangs_.of(pod); }

  const QueueEntry& entry_of(PodIndex pod) const;
  std::string qualified_name(PodIndex pod) const;

 private:
  friend class BacklogBuilder;

  const Cluster& cluster_;
  Preemption preemption_;
  bool reclaims_ = cluster_.reclaims;
  bool shares_gpus_ = cluster_.may_share_gpus;
  bool tracks_gpus_ = false;
  std::shared_ptr<const Admissions> admissions_;
  std::optional<Policy> policy_;
  std::optional<Time> latest_start_;
  std::shared_ptr<const Backlog> original_;  ///< The one whose pods this one shares, if any.
  DerivedObjects derived_;
  mutable Gangs gangs_{cluster_.catalog};
  std::deque<Explanation> reasons_;
  std::vector<BoundPod> bound_pods_;
  std::vector<QueueEntry> queue_;
  std::vector<ForeignNominee> foreign_nominees_;
};

}  // namespace stowage
