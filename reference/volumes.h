// VolumeRestrictions, NodeVolumeLimits, VolumeBinding and VolumeZone.
#pragma once

#include <map>
#include <set>

#include "controlplane/claims.h"

namespace stowage::reference {

struct State;

inline bool is_volume_filter(Plugin plugin) {
  return plugin == Plugin::kVolumeRestrictions || plugin == Plugin::kNodeVolumeLimits ||
         plugin == Plugin::kVolumeBinding || plugin == Plugin::kVolumeZone;
}

/// Why a plugin turns the pod away at the PreFilter stage, before any node is looked at.
std::optional<Explanation> find_rejection(const State& state, const QueueEntry& entry, PodIndex pod);

/// The `ReadWriteOncePod` claims that a pod names.
std::set<const ClaimState*> exclusive_claims(const Mounts& mounts);

class VolumeFilters {
 public:
  /// The volumes of the other pods.
  struct InUse {
    std::vector<const Mounts*> on_node;
    int exclusive_claims = 0;  ///< How many of the pod's own are taken, on any node.
  };

  explicit VolumeFilters(const Catalog& catalog);

  /// Empty if the plugin accepts the node, or is not one of the four.
  Refusals refusals(Plugin plugin, const Mounts& mounts, const Node& node, const InUse& in_use) const;

 private:
  bool exceeds_limit(const Mounts& mounts, const Node& node, const InUse& in_use) const;

  const Catalog& catalog_;
  std::map<std::string_view, std::vector<const Attachment*>> attachments_by_node_;
};

}  // namespace stowage::reference
