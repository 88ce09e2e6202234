// The ResourceClaims of one run, and what its placements have allocated to them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "controlplane/claim_lookup.h"
#include "model/plan.h"

namespace stowage {

struct ResourceClaimState {
  const ResourceClaim* claim = nullptr;  ///< Null if it is to be made for its pod.
  std::shared_ptr<const DeviceAllocation> allocation;
  bool is_new = false;  ///< The claim does not show the allocation.
  std::span<const ResourceClaim::Consumer> reserved_for;
  std::uint32_t placed_pods = 0;  ///< Further reservations, of this run and earlier ones.

  bool is_reserved_for(const Pod& pod) const;
  bool is_reserved_for_others_than(const Pod& pod) const {
    return placed_pods + reserved_for.size() > (is_reserved_for(pod) ? 1 : 0);
  }
};

/// What the pods of one queue entry ask for.
struct PodDevices {
  struct Claim {
    std::string_view name;
    const DeviceClaimSpec* spec = nullptr;
    ResourceClaimState* state = nullptr;         ///< Null if each pod gets its own.
    const DeviceRequest* lacks_class = nullptr;  ///< The first whose class does not exist.
    bool is_repeat = false;                      ///< The pod has named it before.

    /// Null unless it is allocated.
    const DeviceAllocation* allocation() const { return state != nullptr ? state->allocation.get() : nullptr; }
  };

  const QueueEntry* entry = nullptr;
  absl::InlinedVector<Claim, 1> claims;
  std::unique_ptr<ExtendedClaim> extended;  ///< May be null.
  std::string fault;

  /// Why PreFilter turns its pods away, as the claims stand now.
  std::optional<std::string> rejection() const;
  /// Whether a pod that fits nowhere may take the claim's allocation away.
  bool may_deallocate(const Claim& claim) const;
};

/// One for each claim that was searched for: the unallocated ones in order, then any for extended resources.
using NewAllocations = absl::InlinedVector<DeviceAllocation, 1>;

class ResourceClaims {
 public:
  /// Told of each allocation that comes or, with a negative sign, goes.
  using Observer = std::function<void(const DeviceAllocation&, int sign)>;

  /// `backlog` must outlive it.
  ResourceClaims(const Backlog& backlog, Observer observer);

  bool are_used() const { return !pods_.empty(); }
  const std::deque<PodDevices>& all() const { return pods_; }
  /// Null unless the pods ask for devices, are tried, and have a profile that allocates them.
  const PodDevices* of(const QueueEntry& entry) const {
    return are_used() ? by_entry_[&entry - backlog_.queue().data()] : nullptr;
  }

  /// Tells the observer of those that there are before the run.
  void report_allocations() const;

  /// NAMESPACE/NAME of the claim that comes at this position of a search.
  std::string key_in_search(const PodDevices& devices, PodIndex pod, std::size_t position) const;

  void reserve(const PodDevices& devices, PodIndex pod, NewAllocations made);
  /// For a placement that is withdrawn. What the run has allocated goes with its last pod.
  void release(const PodDevices& devices, PodIndex pod);
  void deallocate(const ResourceClaim& claim);

  std::size_t change_count() const { return changes_.size(); }
  void roll_back(std::size_t change_count);

  /// Those of a placed pod.
  std::vector<ClaimAllocation> allocations_of(const PodDevices& devices, PodIndex pod) const;
  void add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const;

 private:
  void add(const QueueEntry& entry);
  ResourceClaimState& state_of(const ResourceClaim& claim);
  /// The position of the pod's first state in `own_`. It has one for each claim, and then one for any extended claim.
  std::size_t first_own_state(const PodDevices& devices, PodIndex pod);
  void change(ResourceClaimState& state, ResourceClaimState to);
  void replace(ResourceClaimState& state, ResourceClaimState to);

  const Backlog& backlog_;
  Observer observer_;
  std::deque<PodDevices> pods_;
  std::vector<const PodDevices*> by_entry_;
  absl::node_hash_map<const ResourceClaim*, ResourceClaimState> named_;
  std::deque<ResourceClaimState> own_;
  absl::flat_hash_map<PodIndex, std::size_t> first_own_;
  std::deque<std::pair<ResourceClaimState*, ResourceClaimState>> changes_;  ///< With what each was before.
};

}  // namespace stowage
