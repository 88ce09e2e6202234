// The writes with which kube-scheduler allocates, reserves and frees a ResourceClaim. Each is for one version of it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/client.h"
#include "model/devices.h"

namespace stowage::kube {

inline constexpr const char* kClaimFinalizer = "resource.kubernetes.io/delete-protection";

/// An entry of a DeviceClass's or a ResourceClaim's `config`.
struct DriverConfig {
  std::vector<std::string> requests;
  std::string opaque;  ///< JSON, which only the driver understands.
};

using DriverConfigs = std::vector<DriverConfig>;

/// From the JSON of either kind. Nothing if that is not what it is.
std::optional<DriverConfigs> read_driver_configs(const std::string& object);

/// The names of the classes of the requests that the allocation serves, each with those requests. Both are in order.
std::vector<std::pair<std::string, std::vector<std::string>>> classes_in(const DeviceAllocation& allocation,
                                                                         const DeviceClaimSpec& spec);

struct PodIdentity {
  std::string name;
  std::string uid;
};

/// The API server compares a driver's parameters byte by byte, and any JSON that passes through it is spelt anew. So a
/// claim that has some, in a part that must not change, is read as it is `stored` and sent back edited.
struct ClaimPatches {
  Request read_stored() const { return {.path = path, .accepted_type = kProtobuf}; }

  /// For a claim without a `config`.
  Request add_finalizer() const;
  Request add_finalizer(const std::string& stored) const;
  /// `configs` are by the name of the class, and the claim's own are under the empty name.
  Request allocate(const DeviceAllocation& allocation, const DeviceClaimSpec& spec,
                   const std::map<std::string, DriverConfigs>& configs, std::span<const PodIdentity> pods) const;
  Request change_reservations(const std::string& stored, std::span<const PodIdentity> added,
                              std::span<const PodIdentity> removed) const;
  Request deallocate() const;

  std::string path;
  std::string version;
};

}  // namespace stowage::kube
