// Finds the workloads of a release in a cluster, and their pods.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "controlplane/rollout/update.h"

namespace stowage::rollout {

class Members {
 public:
  struct Member {
    const ReleasedWorkload* manifest = nullptr;
    Workload* in_cluster = nullptr;  ///< Null for a bare pod and for an operator's object.
    bool is_stand_in = false;        ///< The input does not have it.
    std::vector<const Workload*> replica_sets;
    const Pod* pod = nullptr;              ///< The namesake of a bare pod.
    std::vector<const Workload*> implied;  ///< By an operator's object, as the cluster has them.
    OwnedPods pods;
  };

  /// Adds a workload without replicas to the cluster for each that it lacks, since it may have that one's pods. The
  /// cluster and the release must outlive this, and no workload or pod may be added afterwards.
  Members(const Release& release, const RolloutDetails& details, Cluster& cluster, Warnings& warnings);

  /// The release's own workloads, and then those that its HorizontalPodAutoscalers scale.
  std::deque<Member>& list() { return members_; }
  /// By the position of a pod, or of a workload whose missing replicas they would be.
  const absl::flat_hash_map<std::uint64_t, OwnedPods*>& by_position() const { return by_position_; }
  /// Whether the cluster has something of it already.
  bool is_upgrade() const;

 private:
  void find_workloads(const Release& release, const RolloutDetails& details, Cluster& cluster, Warnings& warnings);
  void find_implied_workloads(Cluster& cluster);
  void find_pods(const Cluster& cluster);

  std::deque<ReleasedWorkload> autoscaled_;
  std::deque<Member> members_;
  absl::flat_hash_map<std::uint64_t, OwnedPods*> by_position_;
};

/// As `title_of` gives it.
std::string title_of_target(const Autoscaler& autoscaler);

}  // namespace stowage::rollout
