// The entry point for following a cluster through time.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controlplane/claim_controller.h"
#include "controlplane/default_spread.h"
#include "host/classify/classes.h"
#include "host/run/driver.h"
#include "host/run/placement.h"
#include "host/session/best_nodes.h"
#include "host/session/running_pods.h"

namespace stowage::host {

/// Like pods that may come to the cluster, or are there. They have been admitted.
struct PodSort {
  Replicas replicas;
  bool is_ever_queued = true;
};

/// Room that a pod must leave free on some nodes, as for a nominated pod.
using KeptRoom = std::vector<std::pair<NodeIndex, Resources>>;

/// A cluster whose pods come and go, and whose nodes join, fail and return. All sorts of pod are known beforehand, and
/// are compiled once.
///
/// It *follows* a sort if no other pod bears on its pods but by the resources that it holds. Such a pod is placed at
/// the cost of the nodes that have changed since the last of its class. All others, and preemption, take an ordinary
/// run.
class RunningCluster {
 public:
  using Slot = RunningPods::Slot;

  struct Traits {
    std::int32_t priority = 0;
    bool may_preempt = false;
    bool may_reclaim = false;  ///< For its queue's sake, it may evict pods of any priority.
    bool is_local = false;     ///< It is followed whenever any sort is.
    /// Null for a sort that is never queued, or that no profile is for.
    const PodClass* pod_class = nullptr;
  };

  /// What an ordinary run has decided. Nothing has been done yet, but for deallocating ResourceClaims.
  struct Round {
    struct Start {
      const QueueEntry* entry = nullptr;
      PodIndex pod{};
    };

    std::shared_ptr<const Backlog> backlog;
    Plan plan;
    std::vector<Slot> victims;
    std::vector<Start> starts;  ///< In the order of binding.
  };

  /// Only the first `nodes_at_start` of the cluster's nodes are there at first, and the cluster is cut down to those.
  /// It must outlive this. Its own pods and workloads count only as `running` and as owners. The slots of `running` are
  /// its positions.
  RunningCluster(Cluster& cluster, std::vector<Profile> profiles, const PlaceOptions& options,
                 std::span<const PodSort> sorts, std::span<const std::pair<SortId, BoundPod>> running,
                 std::size_t nodes_at_start);

  /// All that are ever there, as they are when they work.
  const std::vector<Node>& nodes() const { return all_nodes_; }
  const RunningPods& pods() const { return pods_; }
  const Traits& traits_of(SortId sort) const { return traits_[sort]; }

  /// What a pod must find free on its node. The sort must have a class, as for `suits`.
  std::vector<std::pair<std::string_view, std::int64_t>> needs_of(SortId sort);
  /// By the filters that no pod bears on, and with any flavor that Kueue may give it.
  bool suits(SortId sort, NodeIndex node);
  /// Whether pods that wait can change what is decided for others, as they do under quotas.
  bool has_quotas_or_policy() const { return has_quotas_or_policy_; }
  bool has_kueue() const { return has_kueue_; }
  bool follows(SortId sort) const { return follows_any_ && traits_[sort].is_local; }
  std::uint64_t binds() const { return arrivals_; }
  std::uint64_t ordinary_runs() const { return ordinary_runs_; }

  /// The next node of `nodes()` comes.
  void join();
  /// A node that fails stays in the cluster, with the taint `unreachable` and nothing allocatable.
  void set_working(NodeIndex node, bool works);

  /// The pod must stay as it is until it departs. `prerequisites` are those of its placement, or null.
  Slot bind(SortId sort, BoundPod pod, const Prerequisites* prerequisites = nullptr);
  void depart(Slot slot);

  /// For a sort that it follows: the nodes for so many pods that are placed one after another, without preemption. It
  /// is empty unless all fit, and lasts until the next call.
  std::span<const NodeIndex> find_nodes(SortId sort, std::uint32_t pods, const KeptRoom& kept);

  /// Places the pods as `place` would, except that nobody is evicted in vain. It adds one warning of each kind.
  Round run(std::vector<Replicas> pending, const KeptRoom& kept, bool may_preempt, Time now, Warnings& warnings);

 private:
  void compile(std::span<const PodSort> sorts);
  bool is_local(const QueueEntry& entry, const PodClass& pod_class);
  void note_nodes_present();
  void count(SortId sort, NodeId row, int sign);
  std::deque<Pod> nominees_for(const KeptRoom& kept) const;
  void note_turns(const Backlog& backlog, const Plan& plan);
  Plan place(const Backlog& backlog, Warnings& warnings);

  Cluster& cluster_;
  const std::vector<Node> all_nodes_;
  std::vector<Profile> profiles_;
  PlaceOptions options_;
  SelectorOwners owners_;
  bool has_kueue_;
  bool has_quotas_or_policy_;
  std::vector<const Workload*> submitted_to_kueue_;
  bool follows_any_ = false;

  std::deque<Pod> samples_;
  RunningPods pods_;
  std::uint64_t arrivals_ = 0;
  std::uint64_t turns_ = 0;
  absl::flat_hash_map<Slot, std::string> with_claims_of_their_own_;
  ClaimController devices_{cluster_.catalog};
  absl::flat_hash_map<Slot, Reservation> reservations_;

  kernels::PhaseClock clock_;
  std::deque<Pod> samples_without_kueue_;
  std::optional<Backlog> sample_queue_;
  std::optional<PackedNodes> packed_;
  std::optional<Classes> classes_;
  std::optional<BestNodes> best_nodes_;
  std::vector<Traits> traits_;
  std::vector<Footprint> footprints_;  ///< By sort.
  std::vector<NodeIndex> found_;

  Driver driver_;
  std::uint64_t ordinary_runs_ = 0;
};

}  // namespace stowage::host
