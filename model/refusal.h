// Why a pod is not placed, as codes and in kube-scheduler's words.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/changed.h"
#include "model/profile.h"
#include "stowage/explanation.h"

namespace stowage {

/// All that is known of a refusal. In the words, {} stands for `Objection::resource`.
struct RefusalTraits {
  enum Trait : unsigned {
    kYields = 1,  ///< Evicting pods from the node might lift it. That of a shortage depends on the node's size.
    kUsedUp = 2,  ///< Placing more pods can bring it about.
    kOfVolumes = 4,
    kOfPolicy = 8,
  };

  Refusal refusal{};
  int wire_code = 0;  ///< `Cause.Code` in stream.proto.
  unsigned traits = 0;
  /// The `Changed` bits that may lift it, beside those that the pod's own rules and volumes wait for. A change of nodes
  /// or of definitions may lift any.
  unsigned lifted_by = Changed::kNothing;
  std::string_view of_nodes;  ///< In kube-scheduler's words, if it has any.
  std::string_view of_one_node;
  std::string_view runs_out = "nodes that its rules allow";  ///< What a cluster lacks if this ends its capacity.

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

inline constexpr auto kRefusals = [] {
  using enum Refusal;
  using enum RefusalTraits::Trait;
  using enum Changed::Sort;
  // clang-format off
  return std::to_array<RefusalTraits>({
      {kNotNamed, 1, 0, kNothing,
       "node(s) didn't satisfy plugin(s) [NodeAffinity]", "is not named by the pod's node affinity"},
      {kUnschedulable, 2, 0, kNothing,
       "node(s) were unschedulable", "is cordoned"},
      {kTaint, 3, 0, kNothing,
       "node(s) had untolerated taint(s)", "has untolerated taint(s)"},
      {kAddedAffinity, 4, 0, kNothing,
       "node(s) didn't match scheduler-enforced node affinity", "does not match scheduler-enforced node affinity"},
      {kNodeAffinity, 5, 0, kNothing,
       "node(s) didn't match Pod's node affinity/selector", "does not match Pod's node affinity/selector"},
      {kPorts, 6, kYields | kUsedUp, kRoom,
       "node(s) didn't have free ports for the requested pod ports",
       "does not have free ports for the requested pod ports",
       "host ports"},
      {kSpreadKeyMissing, 7, 0, kCounts | kOwners,
       "node(s) didn't match pod topology spread constraints (missing required label)",
       "does not match pod topology spread constraints (missing required label)"},
      {kSpreadSkew, 8, kYields | kUsedUp, kRoom | kCounts | kOwners,
       "node(s) didn't match pod topology spread constraints", "does not match pod topology spread constraints",
       "room in the emptiest domain of its spread"},
      {kPodAffinity, 9, 0, kNothing,
       "node(s) didn't match pod affinity rules", "does not match pod affinity rules"},
      {kPodAntiAffinity, 10, kYields | kUsedUp, kRoom,
       "node(s) didn't match pod anti-affinity rules", "does not match pod anti-affinity rules",
       "domains that anti-affinity leaves open"},
      {kExistingAntiAffinity, 11, kYields | kUsedUp, kRoom | kCounts,
       "node(s) didn't satisfy existing pods anti-affinity rules", "does not satisfy existing pods anti-affinity rules",
       "domains that anti-affinity leaves open"},
      {kShortage, 12, kUsedUp, kRoom,
       "Insufficient {}", "Insufficient {}",
       "{}"},

      {kDiskConflict, 13, kOfVolumes | kYields | kUsedUp, kRoom,
       "node(s) had no available disk", "has no available disk"},
      {kClaimInUse, 14, kOfVolumes | kYields | kUsedUp, kRoom,
       "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another "
       "pod",
       "is unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"},
      {kVolumeLimit, 15, kOfVolumes | kYields | kUsedUp, kRoom,
       "node(s) exceed max volume count", "would exceed max volume count",
       "the nodes' limit on volumes"},
      {kVolumeAffinity, 16, kOfVolumes, kNothing,
       "node(s) didn't match PersistentVolume's node affinity", "does not match PersistentVolume's node affinity"},
      {kVolumeMissing, 17, kOfVolumes, kNothing,
       "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
       "is unavailable due to one or more pvc(s) bound to non-existent pv(s)"},
      {kNoVolumeToBind, 18, kOfVolumes | kUsedUp, kNothing,
       "node(s) didn't find available persistent volumes to bind", "does not find available persistent volumes to bind",
       "volumes"},
      {kStorageCapacity, 19, kOfVolumes, kNothing,
       "node(s) did not have enough free storage", "does not have enough free storage"},
      {kVolumeZone, 20, kOfVolumes, kNothing,
       "node(s) had no available volume zone", "has no available volume zone"},

      {kOutsideGangDomain, 21, 0, kNothing,
       "node(s) were outside the gang's topology domain", "is outside the gang's topology domain"},

      {kOutsideQueue, 22, kOfPolicy, kNothing,
       "node(s) were not in queue {}", "is not in queue {}"},
      {kQueueFull, 23, kOfPolicy | kUsedUp, kRoom,
       "node(s) had no free slot in queue {}", "has no free slot in queue {}",
       "slots under {}"},
      {kQueueClosed, 24, kOfPolicy | kUsedUp, kRoom,
       "node(s) were closed to queue {}", "is closed to queue {}"},
      {kLimit, 25, kOfPolicy | kUsedUp, kRoom,
       "node(s) were at the limit of {}", "is at the limit of {}",
       "slots under {}"},
      {kBooked, 26, kOfPolicy | kUsedUp, kRoom,
       "node(s) were booked for {}", "is booked for {}"},

      {kCannotAllocate, 27, kUsedUp, kDevices,
       "cannot allocate all claims", "cannot allocate all claims",
       "devices"},
      {kClaimUnavailable, 28, 0, kDevices,
       "resourceclaim not available on the node", "is not among the nodes on which an allocated claim is available"},

      {kGpusInUse, 100, kYields | kUsedUp, kRoom,
       "node(s) had too few GPUs with room for the pod", "has too few GPUs with room for the pod",
       "room on GPUs"},
      {kNoSuchGpus, 101, 0, kNothing,
       "node(s) had too few GPUs of the pod's model or size", "has too few GPUs of the pod's model or size"},
  });
  // clang-format on
}();

inline constexpr std::size_t kRefusalCount = kRefusals.size();

constexpr const RefusalTraits& traits_of(Refusal refusal) { return kRefusals.at(static_cast<std::size_t>(refusal)); }
constexpr bool might_yield_to_eviction(Refusal refusal) { return traits_of(refusal).has(RefusalTraits::kYields); }

/// `Reason.Code` in stream.proto.
int wire_code_of(Explanation::Kind kind);

inline Objection shortage_of(std::string_view resource) { return {Refusal::kShortage, std::string(resource)}; }

// The words of the table, filled in.
std::string describe(const Objection& objection);
std::string describe_for_one_node(const Objection& objection);
std::string describe_what_runs_out(const Objection& objection);

/// What one filter holds against a node. Only VolumeBinding gives two reasons.
using Refusals = absl::InlinedVector<Refusal, 2>;

/// Counts the nodes that refuse one pod.
class RefusalTally {
 public:
  void add(const Objection& objection, std::int64_t nodes = 1) {
    if (nodes != 0) nodes_by_objection_[objection] += nodes;
  }

  /// "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable."
  Explanation explain(std::size_t cluster_size) const;

 private:
  std::map<Objection, std::int64_t> nodes_by_objection_;
};

inline Explanation explain_gate() { return {Explanation::Kind::kGated, "SchedulingGated"}; }

/// For a pod that a plugin turns away before any node is looked at.
Explanation explain_rejection(std::size_t cluster_size, std::string_view why);

/// The rejection of a pod whose required terms name no node that they agree on.
inline constexpr std::string_view kNameConflict = "pod affinity terms conflict";

/// For an attempt in which a node reached a plugin that `Profile::is_broken`.
Explanation explain_broken_plugin(Plugin plugin, Stage stage);

/// For an attempt that a filter ends, whatever the other nodes say.
Explanation explain_filter_error(Plugin plugin, std::string_view error);

/// The error that ends an attempt as soon as it has two feasible nodes to score, if there is one.
std::optional<Explanation> scoring_error(const PodSpec& spec, const Profile& profile);

}  // namespace stowage
