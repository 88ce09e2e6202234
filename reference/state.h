// The reference scheduler: one pod at a time, one node at a time, each rule as kube-scheduler states it. It shares
// model/ and controlplane/ with the engine and nothing else, and it is the oracle of the property tests. Keep it
// obvious, not fast.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/gpu_policy.h"
#include "reference/devices.h"
#include "reference/policy_counts.h"
#include "reference/volumes.h"

namespace stowage::reference {

class Bookings;

/// A pod that was bound before the run, has been placed by it, or is nominated to a node.
struct PodOnNode : BoundPod {
  std::int32_t priority = 0;
  std::optional<PodIndex> queued;  ///< Set unless it was there before the run.
  const Mounts* mounts = nullptr;
  const Gang* gang = nullptr;
  std::optional<GpuHolding> gpus;  ///< Absent while it is only nominated, and if the backlog tracks no GPUs.
};

struct NodeState {
  const Node* node = nullptr;
  std::vector<const PodOnNode*> bound_pods;
  Resources used;
  Resources used_scored;
  std::set<HostPort> ports;        ///< As in kube-scheduler, one that two pods hold is freed when either leaves.
  const NodeGpus* gpus = nullptr;  ///< Null if the backlog tracks none.

  const std::string* label(std::string_view key) const { return node->labels.find(key); }
  bool has_clashing_port(const PodSpec& spec) const;
  std::vector<const Mounts*> mounts() const;
  /// Whether a pod of lower priority is still terminating because of preemption.
  bool is_making_way_for(std::int32_t priority) const;

  void add(const PodOnNode& on_node);
  void remove(const PodOnNode& on_node);
};

struct State {
  explicit State(const Backlog& of);

  /// A queued pod as it would be on the node. The node does not change.
  PodOnNode& pod_on_node(PodIndex pod, NodeIndex node);
  /// Puts a queued pod on a node, binds its claims, and gives it its devices and cards.
  const PodOnNode& place(PodIndex pod, NodeIndex node);
  void remove(const PodOnNode& on_node);

  /// The cards of the placed pods, whether or not they have been ousted since.
  void add_gpu_shares(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const;

  /// The pod that a step evicts, or null if it is not on the step's node.
  const PodOnNode* victim_of(const Plan::Step& step, const Plan& plan) const;

  NodeIndex index_of(const NodeState& node) const { return static_cast<NodeIndex>(&node - nodes.data()); }
  std::vector<const PodOnNode*> members_of(const Gang& gang) const;

  /// Whether the term of `owner` selects `pod`. A pending owner's namespace selector is also tried on no labels.
  bool selects(const PodAffinityTerm& term, const Pod& owner, bool owner_is_pending, const Pod& pod) const;

  struct Image {
    std::int64_t bytes = 0;
    std::int64_t nodes = 0;
  };

  const Backlog& backlog;
  const Cluster& cluster = backlog.cluster();
  Claims claims{backlog};
  VolumeFilters volume_filters{cluster.catalog};
  DeviceState devices{backlog};
  std::deque<PodOnNode> all_pods;
  std::vector<NodeState> nodes;
  PolicyCounts policy_counts{backlog};
  std::map<std::string, Image, std::less<>> images;
  std::optional<TypicalShapes> typical_shapes;  ///< For FGD.

 private:
  void seat_running_pods();

  std::deque<NodeGpus> gpus_;
  std::vector<RunningGpuPods> running_gpu_pods_;  ///< By node.
  std::map<PodIndex, const PodOnNode*> last_removed_;
};

/// Where a member of a gang may go.
struct HeldDomain {
  TopologyLevel level;
  std::optional<std::string> name;  ///< If absent, none has been chosen, and it has no node.

  bool has(const NodeState& node) const { return name && level.domain_of(node.node->labels) == name; }
};

/// One attempt to place one pod.
struct Attempt {
  const State& state;
  const QueueEntry& entry;
  const Pod& pod;
  const Mounts* mounts = nullptr;
  std::vector<const PodOnNode*> nominees;  ///< The others that wait for a node, and are not of lower priority.
  /// Set for a member of a gang that is held to a domain.
  std::optional<HeldDomain> gang_domain;
  const Bookings* bookings = nullptr;
  PodIndex index = entry.first;
  const PodDevices* devices = state.devices.claims.of(entry);
  const PodSpec& spec = *pod.spec;
  const Profile& profile = *entry.profile;

  /// How many of the node's pods a spread constraint counts.
  std::int64_t peers(const SpreadConstraint& constraint, const NodeState& node) const;

  /// Whether a spread constraint takes the node into account.
  bool includes(const SpreadConstraint& constraint, const NodeState& node) const;

  /// Whether the node has the keys of all hard, or of all soft, spread constraints.
  bool has_spread_keys(bool hard, const NodeState& node) const;
};

/// A topology key and one of its values.
using Domain = std::pair<std::string, std::string>;

}  // namespace stowage::reference
