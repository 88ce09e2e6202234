// Which controller each pod and each ReplicaSet has, once orphans have been adopted.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "controlplane/pod_sets.h"
#include "model/cluster.h"
#include "model/ranges.h"

namespace stowage {

inline constexpr std::string_view kTemplateHash = "pod-template-hash";
inline constexpr std::string_view kRevisionHash = "controller-revision-hash";

bool names_as_owner(const Pod& pod, const Workload& workload);
Owner owner_reference_to(const Workload& workload);
/// A dump may leave out a pod's ReplicaSet, whose name is its Deployment's and then the template hash. Empty if the
/// name of the pod's owner is not of that form.
std::string_view deployment_in_name_of_owner(const Pod& pod);

/// Gives each orphan pod the owner reference of the workload that would adopt it.
void adopt_orphan_pods(Cluster& cluster);

class Ownership {
 public:
  /// `cluster` must outlive it.
  Ownership(const Cluster& cluster, RangeRunner run);

  /// Null if there is none.
  const Workload* find(std::string_view ns, std::string_view kind, std::string_view name) const;

  /// Null unless it is a ReplicaSet of a Deployment in the input.
  const Workload* deployment_of(const Workload& workload) const { return held_by(workload).deployment; }
  std::span<const Workload* const> replica_sets_of(const Workload& deployment) const {
    return held_by(deployment).replica_sets;
  }
  /// Those that count as its replicas. A Deployment's include those of its ReplicaSets, unless it is paused. A
  /// PodSet's include the finished ones that it does not replace.
  std::span<const Pod* const> pods_of(const Workload& workload) const { return held_by(workload).pods; }
  /// Whether a PodSet creates its pods in its stead.
  bool is_superseded(const Workload& workload) const { return pod_sets_.stand_for(workload); }

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;  // Namespace, kind, name.

  struct Holdings {
    const Workload* deployment = nullptr;
    std::vector<const Workload*> replica_sets;
    std::vector<const Pod*> pods;
  };

  const Holdings& held_by(const Workload& workload) const { return holdings_[&workload - cluster_.workloads.data()]; }
  Holdings& held_by(const Workload& workload) { return holdings_[&workload - cluster_.workloads.data()]; }

  void find_replica_sets();
  void find_pods(RangeRunner run);
  void find_pods_of_pod_sets();
  void adopt_orphans(std::span<const Workload*> counters, RangeRunner run) const;
  const Workload* owner_of(const Pod& pod) const { return find(pod.ns, pod.owner.kind, pod.owner.name); }
  const Workload* deployment_by_name(const Pod& pod) const;
  const Workload* counter_of(const Pod& pod, const Workload* controller) const;

  const Cluster& cluster_;
  PodSets pod_sets_;
  absl::flat_hash_map<Key, const Workload*> workloads_;
  std::vector<Holdings> holdings_;  ///< By workload.
};

}  // namespace stowage
