// The pods that change while a release is played: what the API server and the kubelets make of them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "controlplane/quota_ledger.h"

namespace stowage::rollout {

/// By resource, in the units of `Resources`. Unlike those, they may be negative.
using Amounts = std::map<std::string, double, std::less<>>;

struct OwnedPods;

struct LivePod {
  enum class Phase { kGone, kPending, kStarting, kReady, kTerminating };

  bool is_active() const { return phase != Phase::kGone && phase != Phase::kTerminating; }
  bool is_ready() const { return phase == Phase::kReady; }
  bool is_gone() const { return phase == Phase::kGone; }

  Pod pod;  ///< Admitted. It never changes, so its node and its status are here instead.
  const LabelSelector* owner_selector = nullptr;
  std::optional<NodeIndex> pinned_to;  ///< Of a DaemonSet's pod that has no required node terms of its own.
  OwnedPods* owned = nullptr;          ///< Null unless it is of a workload of the release.
  std::optional<NodeIndex> node;       ///< It stays once the pod is gone.
  Phase phase = Phase::kGone;
  std::size_t number = 0;   ///< In `LivePods::all()`.
  bool was_ready = false;   ///< In the input.
  bool is_new = false;      ///< A rollout has created it.
  bool is_current = false;  ///< It has the template of the release.
  std::string obstacle;     ///< Why it does not get on, if it is neither ready nor gone.
};

/// The pods of one workload.
struct OwnedPods {
  std::vector<LivePod*> all;  ///< Also those that are gone.
  std::int64_t active = 0;
  std::int64_t ready = 0;
  std::int64_t evictions = 0;
  Amounts requests;        ///< Of the active ones.
  bool is_played = false;  ///< A `Rollout` replaces those that are evicted.
};

class LivePods {
 public:
  using Phase = LivePod::Phase;
  /// Told of each change of a pod's phase, and of the phase before it.
  using Watcher = std::function<void(const LivePod&, Phase)>;

  struct Creation {
    LivePod* pod = nullptr;
    std::string refusal;  ///< If there is no pod.
  };

  /// It adds claims and volumes to the cluster, which must outlive it.
  LivePods(Cluster& cluster, Warnings& warnings, Watcher watcher);

  const Cluster& cluster() const { return cluster_; }
  const std::deque<LivePod>& all() const { return all_; }
  LivePod& operator[](std::size_t number) { return all_[number]; }
  /// Null unless it is one of these pods, or a copy of one.
  LivePod* find(const Pod& pod);

  /// Takes on a pod that exists and has been admitted, without telling the watcher. It is pending unless it has a node.
  LivePod& follow(LivePod pod);
  /// From now on, new pods and claims are held to the ResourceQuotas that the cluster has now.
  void enforce_quotas();

  /// Admits `pod.pod`, and makes its claims. `creator` is null for a pod that a user creates.
  Creation create(LivePod pod, const Workload* creator);
  /// Those that controllers make for a pod that is new.
  void create_claims_of(const Pod& pod);
  /// A pod on a node is terminating until `end_terminations`.
  void remove(LivePod& pod);
  void bind(LivePod& pod, NodeIndex node);
  /// It is gone at once, as its preemptor waits for that.
  void evict(LivePod& pod);

  // Each lets time pass, and returns whether a pod has got on.
  bool end_terminations();
  bool finish_starts();

 private:
  LivePod& keep(LivePod pod);
  void enter(LivePod& pod, Phase phase, bool tells_watcher = true);
  void provision_at_once(const Claim& claim);
  std::vector<std::string> claims_of_one_node(const Pod& pod) const;
  std::string why_it_cannot_start(const LivePod& pod);
  bool is_down(NodeIndex node) const;

  Cluster& cluster_;
  Warnings& warnings_;
  Watcher watcher_;
  TolerationPlugins plugins_;
  std::optional<QuotaLedger> quotas_;
  std::deque<LivePod> all_;
  absl::flat_hash_set<std::uint64_t> followed_positions_;
  std::vector<LivePod*> starting_;
  std::vector<LivePod*> terminating_;
  absl::flat_hash_map<std::string, std::vector<const LivePod*>> mounters_;  ///< Of ReadWriteOnce claims.
};

}  // namespace stowage::rollout
