// The claims of one run, and which volumes its placements have bound them to.
#pragma once

#include <deque>

#include <absl/container/flat_hash_set.h>

#include "controlplane/volume_pool.h"
#include "model/names.h"
#include "model/plan.h"

namespace stowage {

struct ClaimState {
  const std::string* key = nullptr;
  const Claim* claim = nullptr;  ///< Null if it does not exist.
  const StorageClass* storage_class = nullptr;
  const Volume* volume = nullptr;  ///< Null if it names none, or one that does not exist.
  VolumePool* pool = nullptr;      ///< Set if it waits for a consumer, or did when the run began.
  std::string_view selected_node;
  bool is_bound = false;
  bool is_yielded = false;  ///< A controller has yet to create it.
  bool is_assumed = false;  ///< Its volume or its node comes from a placement.

  bool is_waiting() const { return pool != nullptr && !is_bound; }
  std::string_view name() const { return name_in(*key); }
};

/// One pod's volumes, with their claims looked up.
struct Mounts {
  struct Use {
    ClaimState* state = nullptr;
    bool is_named = false;    ///< As opposed to ephemeral.
    bool is_foreign = false;  ///< Ephemeral, and of another pod.

    bool operator==(const Use&) const = default;
  };

  absl::InlinedVector<Use, 1> claims;
  std::span<const Disk> disks;
  bool is_shared = false;  ///< It stands for all of a workload's replicas whose claims are new, until they are placed.
};

/// What VolumeBinding makes of a pod's waiting claims on one node.
struct ClaimMatch {
  std::optional<Refusal> refusal;
  absl::InlinedVector<std::pair<ClaimState*, const Volume*>, 2> picks;  ///< Null for one to be provisioned.
};

ClaimMatch match_waiting_claims(const Mounts& mounts, const Node& node);

class Claims {
 public:
  /// A change that a placement has made.
  struct Change {
    ClaimState* claim = nullptr;
    const Volume* volume = nullptr;  ///< Null if it selected a node.
  };

  /// Looks up the claims of the whole queue, and makes those that controllers would. `backlog` must outlive it.
  explicit Claims(const Backlog& backlog);

  const Catalog& catalog() const { return backlog_.cluster().catalog; }
  bool are_used() const { return !queued_.empty(); }

  // Each is null for a pod without volumes.
  const Mounts* mounts_of(PodIndex pod) const { return are_used() ? queued_[pod] : nullptr; }
  /// For a pod that is put on a node, and so must not share them.
  const Mounts* own_mounts_of(PodIndex pod);
  const Mounts* look_up(const BoundPod& bound_pod);

  /// The pod must have passed VolumeBinding on this node, if its profile runs that.
  void bind(const Mounts& mounts, const Profile& profile, const Node& node);
  const std::vector<Change>& changes() const { return changes_; }
  void undo_last_change();

  /// Those that the placed pods rest on.
  std::map<PodIndex, Prerequisites> bindings(const Plan& plan) const;

 private:
  void resolve_replicas(const QueueEntry& entry);
  bool has_only_new_claims(const Pod& pod, std::string_view name);
  Mounts* resolve(const Pod& pod, std::string_view name, bool is_yielded);
  ClaimState& state_of(std::string key);
  void adopt(const Claim& given, ClaimState& state);
  void fill_pools();

  const Backlog& backlog_;
  absl::node_hash_map<std::string, ClaimState> states_;
  absl::node_hash_map<std::string, VolumePool> pools_;
  std::deque<Claim> yielded_;
  std::deque<Mounts> mounts_;
  std::vector<const Mounts*> queued_;
  std::optional<absl::flat_hash_set<std::string>> named_claims_;  ///< By pods and volumes.
  std::vector<Change> changes_;
};

}  // namespace stowage
