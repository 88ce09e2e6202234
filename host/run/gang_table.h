#pragma once

#include "host/classify/packed_cluster.h"

namespace stowage::host {

/// The one domain of a topology key that a gang is held to.
struct GangDomain {
  const LabelColumn* key = nullptr;  ///< Null if it is not held.
  ValueId value = kNoValue;          ///< `kNoValue` admits no node.

  bool admits(NodeId node) const { return key == nullptr || (value != kNoValue && (*key)[node] == value); }
  bool is_open() const { return key != nullptr && value == kNoValue; }
  std::optional<std::string_view> name() const {
    return value == kNoValue ? std::nullopt : std::optional(key->texts()[value]);
  }
  std::span<const NodeId> nodes() const { return value == kNoValue ? std::span<const NodeId>() : key->nodes_in(value); }
};

/// How many of some members are in each domain of a key.
struct DomainCounts {
  const LabelColumn* key = nullptr;  ///< May be null.
  absl::flat_hash_map<ValueId, std::uint32_t> members;

  void add(NodeId node, int sign);
  /// That of most members, and then of the lowest name.
  GangDomain fullest() const;
};

struct GangState {
  std::uint32_t alive = 0;
  std::int32_t lowest_priority = INT32_MAX;  ///< Of all that have ever been alive.
  std::uint32_t most_on_a_node = 0;          ///< Likewise.
  std::uint64_t version = 0;
  absl::flat_hash_map<NodeId, std::uint32_t> members_by_node;
  DomainCounts by_key;                              ///< Of the gang's topology key.
  std::vector<std::vector<DomainCounts>> pod_sets;  ///< Of a nested gang that has members to try, and then by depth.

  GangDomain domain() const { return by_key.fullest(); }
};

/// Where each gang's members are.
class GangTable {
 public:
  explicit GangTable(PackedCluster& cluster);

  /// Counts the bound pods, unless it has already. The constructor does if the queue has a gang.
  void load();
  bool empty() const { return states_.empty(); }

  const GangState& operator[](const Gang& gang) const { return states_[gang.id]; }
  /// Whether it has its minimum and its domain, so that its other members are ordinary pods.
  bool has_started(const Gang& gang) const;

  /// By depth.
  std::span<const DomainCounts> levels_of(const Gang& gang, const PodSetTopology& pod_set) const {
    return states_[gang.id].pod_sets[&pod_set - gang.pod_sets.data()];
  }
  /// The domain that the pods must share with their gang or their pod set. It is open if none of those is in one.
  GangDomain settled_domain(const QueueEntry& entry) const;
  /// Where they may go once their gang, if any, has started. The first of a pod set may go anywhere in its topology.
  GangDomain domain_for(const QueueEntry& entry) const;

  /// Whether it could spare all its members on any one node, so that preemption may treat them as other pods.
  bool has_plenty(const Gang& gang) const {
    return gang.spare_members(states_[gang.id].alive) >= states_[gang.id].most_on_a_node;
  }

  /// The gangs whose members have come or gone, in order, unless they had plenty before and after.
  std::span<const Gang* const> log() const { return log_; }

  void move(const Gang& gang, const Pod& member, std::int32_t priority, NodeId node, int sign);

 private:
  GangState& state_of(const Gang& gang);

  PackedCluster& cluster_;
  bool is_loaded_ = false;
  std::vector<GangState> states_;
  std::vector<const Gang*> log_;
};

}  // namespace stowage::host
