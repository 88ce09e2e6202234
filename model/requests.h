// What a pod requests, from what its containers declare.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/resources.h"

namespace stowage {

/// A few quantities by resource name. It does not own the names.
class Quantities {
 public:
  using Entry = std::pair<std::string_view, Thousandths>;

  Quantities() = default;
  Quantities(std::initializer_list<Entry> entries) : entries_(entries) {}

  /// Adds the name with 0 if it is absent.
  Thousandths& operator[](std::string_view name);
  bool contains(std::string_view name) const;
  std::optional<Thousandths> find(std::string_view name) const;

  void add(const Quantities& other);
  void raise_to(const Quantities& floor);
  /// Takes from `defaults` the names that are absent.
  void fill_gaps(const Quantities& defaults);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool empty() const { return entries_.empty(); }

 private:
  absl::InlinedVector<Entry, 3> entries_;
};

struct Requirements {
  Quantities requests;
  Quantities limits;
};

struct ContainerResources {
  enum class Role { kMain, kInit, kSidecar };

  Role role = Role::kMain;
  Requirements declared;
  std::optional<Quantities> actual;  ///< From the container's status, if that reports resources.
};

struct PodResources {
  std::vector<ContainerResources> containers;  ///< Init containers and sidecars in the order that they start.
  Requirements pod_level;
  Quantities overhead;
  bool resize_is_infeasible = false;
};

using OwnedQuantities = std::vector<std::pair<std::string, Thousandths>>;

/// What admission reads of a pod that has not been through an API server.
struct Draft {
  struct Container {
    ContainerResources::Role role{};
    OwnedQuantities requests;
    OwnedQuantities limits;

    bool operator==(const Container&) const = default;
  };

  std::vector<Container> containers;
  OwnedQuantities requests;
  OwnedQuantities limits;
  OwnedQuantities overhead;
  std::string runtime_class;

  bool operator==(const Draft&) const = default;
};

/// What one container requests of an extended resource.
struct ExtendedRequest {
  std::string resource;
  std::uint32_t container = 0;  ///< Init containers come first.
  std::uint32_t position = 0;   ///< Among the container's requests, by name.
  std::int64_t amount = 0;

  auto operator<=>(const ExtendedRequest&) const = default;
};

/// A pod is filtered and scored with other amounts than it leaves on its node. The `scored` forms count 100m cpu and
/// 200Mi for a container that requests none.
struct Requests {
  Resources ask;                          ///< For the Fit filter and BalancedAllocation.
  Resources ask_scored;                   ///< For the Fit score.
  Resources held;                         ///< What it takes from its node, one pod included.
  Resources held_scored;                  ///< What later pods' Fit scores see of its cpu and memory.
  std::vector<ExtendedRequest> extended;  ///< Sorted. A DeviceClass may provide them.

  bool use_stand_ins() const { return held.cpu != held_scored.cpu || held.memory != held_scored.memory; }
  bool operator==(const Requests&) const = default;
};

/// What a ResourceQuota reads of a pod and the scheduler does not. The amounts are in the units of `Resources`.
struct PodLimits {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t ephemeral_storage = 0;
  bool is_best_effort = true;

  bool operator==(const PodLimits&) const = default;
};

/// The API server's defaults: limits stand in for requests.
void default_requests(PodResources& pod);

/// The most that the containers request, or are limited to, at one time.
Quantities sum_over_containers(const PodResources& pod, Quantities Requirements::*side);

PodLimits total_limits(const PodResources& pod);

/// Applies `default_requests`, then the scheduler's sums.
Requests total_requests(PodResources pod);

}  // namespace stowage
