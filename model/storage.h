// The objects that the volume rules read. A `key` is NAMESPACE/NAME, or NAME for a kind without namespaces.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/node_affinity.h"

namespace stowage {

enum AccessMode : std::uint8_t { kReadWriteOnce = 1, kReadOnlyMany = 2, kReadWriteMany = 4, kReadWriteOncePod = 8 };

/// What a volume offers, and what a claim asks of one.
struct VolumeTraits {
  std::string storage_class;
  std::string attributes_class;
  std::int64_t bytes = 0;
  std::uint8_t access_modes = 0;
  bool is_block = false;

  bool operator==(const VolumeTraits&) const = default;
};

struct ClaimSpec : VolumeTraits {
  std::optional<LabelSelector> selector;
  std::string volume;
  bool takes_default_class = false;  ///< It names no class, not even the empty one.

  const VolumeTraits& traits() const { return *this; }
  bool operator==(const ClaimSpec&) const = default;
};

struct Claim {
  std::string key;
  ClaimSpec spec;
  std::string selected_node;
  std::string owner_name;  ///< Of its controller.
  std::uint64_t owner_uid = 0;
  std::uint64_t uid = 0;
  bool bind_completed = false;
  bool lost = false;
  bool terminating = false;

  bool operator==(const Claim&) const = default;
};

struct Volume {
  std::string key;
  VolumeTraits traits;
  Labels labels;
  std::vector<NodeSelectorTerm> affinity;  ///< One must match, unless there are none.
  std::string driver;                      ///< Empty unless a CSI driver attaches it.
  std::string handle;
  std::string claim;  ///< The key in its `claimRef`.
  std::uint64_t claim_uid = 0;
  bool is_csi = false;  ///< As opposed to an in-tree volume that a driver has taken over.
  bool available = false;
  bool terminating = false;

  /// By its node affinity, which sees a node's labels and not its name.
  bool reaches(const Node& node) const;
  /// By its zone and region labels.
  bool is_in_zone_of(const Node& node) const;

  bool operator==(const Volume&) const = default;
};

inline constexpr std::string_view kNoProvisioner = "kubernetes.io/no-provisioner";
inline constexpr std::array<std::string_view, 4> kVolumeZoneLabels = {kZoneLabel, kRegionLabel, kBetaZoneLabel,
                                                                      kBetaRegionLabel};

struct StorageClass {
  std::string key;
  std::string provisioner;
  std::vector<NodeSelectorTerm> allowed_topologies;  ///< One must match, unless there are none.
  bool waits_for_consumer = false;
  bool is_default = false;
  std::optional<std::int64_t> created;

  /// A manifest equals its object in a dump, which has an age.
  bool operator==(const StorageClass& other) const {
    return key == other.key && provisioner == other.provisioner && allowed_topologies == other.allowed_topologies &&
           waits_for_consumer == other.waits_for_consumer && is_default == other.is_default;
  }
};

inline constexpr std::string_view kPortworxPlugin = "kubernetes.io/portworx-volume";
inline constexpr std::string_view kPortworxDriver = "pxd.portworx.com";

struct CsiNode {
  std::string key;
  std::map<std::string, std::int32_t, std::less<>> limits;  ///< By driver.
  /// In-tree Portworx volumes count only on a node that says it migrates them. The other plugins' count everywhere.
  bool migrates_portworx = false;

  bool operator==(const CsiNode&) const = default;
};

struct CsiDriver {
  std::string key;
  bool reports_capacity = false;

  bool operator==(const CsiDriver&) const = default;
};

struct StorageCapacity {
  std::string key;
  std::string storage_class;
  std::optional<LabelSelector> topology;
  std::optional<std::int64_t> largest_volume;

  bool operator==(const StorageCapacity&) const = default;
};

struct Attachment {
  std::string key;
  std::string attacher;
  std::string node;
  std::string volume;

  bool operator==(const Attachment&) const = default;
};

/// A pod's volume that is a claim.
struct ClaimUse {
  enum class Source { kNamed, kEphemeral, kStatefulSet };

  Source source = Source::kNamed;
  std::string name;   ///< Of the claim, the volume or the StatefulSet's template.
  ClaimSpec pattern;  ///< What a controller would create, for the last two.

  std::string claim_key(std::string_view ns, std::string_view pod_name) const;

  bool operator==(const ClaimUse&) const = default;
};

/// A volume of one of the in-tree sorts, given in line.
struct Disk {
  enum class Sort { kEbs, kGce, kAzure, kCinder, kPortworx, kIscsi, kRbd };

  Sort sort = Sort::kEbs;
  std::string id;
  std::vector<std::string> monitors;
  bool read_only = false;
  std::string handle;  ///< What its CSI driver calls it. Empty if it counts toward no limit.

  /// The CSI driver under whose limit it counts, or nothing.
  std::string_view driver() const;
  bool conflicts_with(const Disk& other) const;

  bool operator==(const Disk&) const = default;
};

/// The handle that CSI migration gives the disk, or nothing if it cannot be migrated. `labels` are those of its
/// PersistentVolume, and a disk that is given in line has none.
std::string translate_to_csi_handle(const Disk& disk, const Labels& labels = {});

/// The CSI driver that has taken over from an in-tree provisioner, or else the provisioner itself.
std::string_view driver_of_provisioner(std::string_view provisioner);

/// Those of a pod's volumes that scheduling reads.
struct PodVolumes {
  std::vector<ClaimUse> claims;
  std::vector<Disk> disks;

  bool operator==(const PodVolumes&) const = default;
};

}  // namespace stowage
