// The objects of dynamic resource allocation. docs/devices.md has the rules.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cel/selector.h"
#include "model/names.h"
#include "model/node_affinity.h"
#include "model/requests.h"
#include "model/taints.h"

namespace stowage {

inline constexpr std::int64_t kMostDevicesInAClaim = 32;
inline constexpr std::size_t kMostReservations = 256;
/// Stands for kube-scheduler's time limit: a search on one node fails once it has tried to take so many devices.
inline constexpr std::int64_t kMostDeviceTries = 1'000'000;
/// kube-scheduler's name for the claim that it makes for a pod's extended resources.
inline constexpr std::string_view kExtendedResourcesClaim = "<extended-resources>";

struct DeviceSelector {
  std::string expression;
  std::shared_ptr<const cel::Selector> compiled;  ///< Null if it is outside stowage's subset of CEL.
  std::string unsupported;                        ///< Why, if so.

  bool operator==(const DeviceSelector& other) const { return expression == other.expression; }
};

struct DeviceClass {
  std::string key;
  std::vector<DeviceSelector> selectors;
  std::string extended_resource;
  std::optional<std::int64_t> created;

  /// A manifest equals its object in a dump, which has an age.
  bool operator==(const DeviceClass& other) const {
    return key == other.key && selectors == other.selectors && extended_resource == other.extended_resource;
  }
};

struct DeviceToleration : Toleration {
  std::optional<std::int64_t> seconds;

  bool operator==(const DeviceToleration&) const = default;
};

/// A request that has `exactly`, or one of its `firstAvailable` alternatives.
struct DeviceRequest {
  std::string name;  ///< REQUEST, or REQUEST/ALTERNATIVE.
  std::string device_class;
  std::vector<DeviceSelector> selectors;
  std::optional<std::int64_t> count = 1;  ///< Absent for `allocationMode: All`.
  bool admin_access = false;
  std::vector<DeviceToleration> tolerations;
  OwnedQuantities capacity;

  std::string_view first_name() const { return std::string_view(name).substr(0, name.find('/')); }
  std::string_view last_name() const { return std::string_view(name).substr(name.find('/') + 1); }
  bool tolerates(const std::vector<Taint>& taints) const;

  bool operator==(const DeviceRequest&) const = default;
};

struct DeviceConstraint {
  std::string attribute;  ///< DOMAIN/NAME.
  bool is_distinct = false;
  std::vector<std::string> requests;

  bool covers(const DeviceRequest& request) const;

  bool operator==(const DeviceConstraint&) const = default;
};

struct DeviceClaimSpec {
  std::vector<std::vector<DeviceRequest>> requests;  ///< The alternatives of each, of which there is at least one.
  std::vector<DeviceConstraint> constraints;

  bool operator==(const DeviceClaimSpec&) const = default;
};

/// The nodes from which something can be used. With neither field, all of them.
struct NodeReach {
  std::string node;
  std::vector<NodeSelectorTerm> terms;  ///< One must match.

  bool is_everywhere() const { return node.empty() && terms.empty(); }
  bool has(const Node& candidate) const;

  auto operator<=>(const NodeReach&) const = default;
};

struct DeviceCapacity {
  std::string name;  ///< As it is written, which is how a request must write it too.
  Thousandths value = 0;
  // Its `requestPolicy`.
  std::optional<Thousandths> by_default, least, most, step;
  std::vector<Thousandths> valid_values;

  /// What a request is rounded up to, or nothing if the policy forbids it.
  std::optional<Thousandths> consumed_by(std::optional<Thousandths> asked) const;

  bool operator==(const DeviceCapacity&) const = default;
};

/// What a counter has, or what a device takes of it.
struct DeviceCounter {
  std::string set;
  std::string name;
  Thousandths amount = 0;

  bool operator==(const DeviceCounter&) const = default;
};

struct Device {
  std::string name;
  cel::Device traits;
  std::vector<DeviceCapacity> capacities;
  std::vector<DeviceCounter> consumes;
  std::vector<Taint> taints;
  std::optional<NodeReach> reach;  ///< Set under `perDeviceNodeSelection`.

  bool is_shareable() const { return traits.allows_multiple_allocations; }
  /// By capacity, or nothing if the request names one that the device lacks or breaks a policy.
  std::optional<std::vector<Thousandths>> consumed_by(const DeviceRequest& request) const;

  bool operator==(const Device&) const = default;
};

struct ResourceSlice {
  std::string key;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  std::optional<NodeReach> reach;  ///< Absent under `perDeviceNodeSelection`.
  std::vector<Device> devices;
  std::vector<DeviceCounter> counters;

  const NodeReach& reach_of(const Device& device) const { return reach ? *reach : *device.reach; }
  bool is_in_pool_of(const ResourceSlice& other) const { return pool == other.pool && driver == other.driver; }

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceTaintRule {
  std::string key;
  // Each of these that is empty matches any device.
  std::string driver, pool, device, device_class;
  std::vector<DeviceSelector> selectors;
  std::optional<Taint> taint;  ///< Absent if it has no effect on scheduling.

  bool operator==(const DeviceTaintRule&) const = default;
};

/// One device of an allocation.
struct DeviceResult {
  std::string request, driver, pool, device;
  bool admin_access = false;
  std::optional<std::string> share_id;  ///< Set if the device allows several allocations.
  OwnedQuantities consumed;             ///< By a share.
  std::vector<DeviceToleration> tolerations;

  bool operator==(const DeviceResult&) const = default;
};

struct DeviceAllocation {
  std::vector<DeviceResult> results;  ///< In the order of the search.
  NodeReach reach;

  /// Adds a device that a search on this node has chosen. A share gets an empty id.
  void add(const DeviceRequest& request, const ResourceSlice& slice, const Device& device, const Node& node);

  bool operator==(const DeviceAllocation&) const = default;
};

struct ResourceClaim {
  struct Consumer {
    std::string name;
    std::uint64_t uid = 0;

    bool operator==(const Consumer&) const = default;
  };

  std::string key;
  DeviceClaimSpec spec;
  std::optional<DeviceAllocation> allocation;
  std::vector<Consumer> reserved_for;
  Consumer owner;             ///< Its controller.
  std::string name_in_owner;  ///< If it was made for a pod: that pod's own name for it.
  std::uint64_t uid = 0;
  bool terminating = false;

  std::string_view ns() const { return namespace_in(key); }
  std::string_view name() const { return name_in(key); }

  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  std::string key;
  DeviceClaimSpec spec;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

/// One of a pod's `resourceClaims`.
struct PodResourceClaim {
  std::string name;
  std::string claim;
  std::string claim_template;
  std::optional<std::string> generated;  ///< From the pod's status. Empty if no claim was needed.

  bool operator==(const PodResourceClaim&) const = default;
};

using PodResourceClaims = std::vector<PodResourceClaim>;

/// One claim of a placed pod, which must be reserved for the pod before it is bound.
struct ClaimAllocation {
  std::string name;   ///< The pod's own name for it, or `kExtendedResourcesClaim`.
  std::string claim;  ///< Its key. Empty if it has yet to be made for the pod.
  std::shared_ptr<const DeviceAllocation> allocation;
  bool is_new = false;  ///< The claim does not show the allocation yet.
};

/// An exact quantity, such as "1500m" or "2".
std::string to_quantity(Thousandths amount);

}  // namespace stowage
