#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace stowage {

/// What a filter holds against a node. `Cause.Code` in stream.proto describes each; its numbers are these plus one.
enum class Refusal : std::uint8_t {
  kNotNamed,
  kUnschedulable,
  kTaint,
  kAddedAffinity,
  kNodeAffinity,
  kPorts,
  kSpreadKeyMissing,
  kSpreadSkew,
  kPodAffinity,
  kPodAntiAffinity,
  kExistingAntiAffinity,
  kShortage,
  kDiskConflict,
  kClaimInUse,
  kVolumeLimit,
  kVolumeAffinity,
  kVolumeMissing,
  kNoVolumeToBind,
  kStorageCapacity,
  kVolumeZone,
  kOutsideGangDomain,
  kOutsideQueue,
  kQueueFull,
  kQueueClosed,
  kLimit,
  kBooked,
  kCannotAllocate,
  kClaimUnavailable,
  kGpusInUse,
  kNoSuchGpus,
};

struct Objection {
  Refusal refusal{};
  std::string resource;  ///< Of a shortage. Under a policy: the queue, the rule, or whom the node is booked for.

  auto operator<=>(const Objection&) const = default;
};

/// Why a pod is not placed.
struct Explanation {
  /// `Reason.Code` in stream.proto describes each; its numbers are these plus one.
  enum class Kind : std::uint8_t {
    kNoFeasibleNode,
    kRejected,
    kGated,
    kSchedulerError,
    kNotQueued,
    kGang,
    kUnsupported,
    kPolicy
  };

  Kind kind = Kind::kNoFeasibleNode;
  std::string text;                                                    ///< In kube-scheduler's words, if it has any.
  std::vector<std::pair<Objection, std::int64_t>> nodes_by_objection;  ///< In the order of the text.

  bool operator==(const Explanation&) const = default;
};

}  // namespace stowage
