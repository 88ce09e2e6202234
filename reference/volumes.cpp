#include "reference/volumes.h"

#include <algorithm>

#include <fmt/format.h>

#include "reference/state.h"

namespace stowage::reference {
namespace {

using Rejection = std::optional<std::string>;

std::string not_found(std::string_view kind, std::string_view name) {
  return fmt::format(R"({} "{}" not found)", kind, name);
}

Rejection rejection_by_restrictions(const Mounts& mounts) {
  for (const Mounts::Use& use : mounts.claims) {
    if (use.is_named && use.state->claim == nullptr) return not_found("persistentvolumeclaim", use.state->name());
  }
  return std::nullopt;
}

Rejection rejection_by_binding(const Mounts& mounts, const Backlog& backlog, PodIndex pod) {
  for (const Mounts::Use& use : mounts.claims) {
    const Claim* claim = use.state->claim;
    const std::string_view name = use.state->name();
    if (claim == nullptr && use.is_named) return not_found("persistentvolumeclaim", name);
    if (claim == nullptr)
      return fmt::format(R"(waiting for ephemeral volume controller to create the persistentvolumeclaim "{}")", name);
    if (claim->lost) {
      return fmt::format(R"(persistentvolumeclaim "{}" bound to non-existent persistentvolume "{}")", name,
                         claim->spec.volume);
    }
    if (claim->terminating) return fmt::format(R"(persistentvolumeclaim "{}" is being deleted)", name);
    if (use.is_foreign) {
      return fmt::format("PVC {} was not created for pod {} (pod is not owner)", claim->key,
                         backlog.qualified_name(pod));
    }
  }
  const auto is_immediate = [](const Mounts::Use& use) { return !use.state->is_bound && !use.state->is_waiting(); };
  if (std::ranges::any_of(mounts.claims, is_immediate)) return "pod has unbound immediate PersistentVolumeClaims";
  return std::nullopt;
}

Rejection rejection_by_zone(const Mounts& mounts) {
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& state = *use.state;
    if (!use.is_named || state.volume != nullptr || state.pool != nullptr) continue;
    if (state.claim == nullptr) return not_found("persistentvolumeclaim", state.name());
    const ClaimSpec& spec = state.claim->spec;
    if (!spec.volume.empty()) return not_found("persistentvolume", spec.volume);
    if (spec.storage_class.empty()) return "PersistentVolumeClaim had no pv name and storageClass name";
    if (state.storage_class == nullptr) return not_found("storageclass.storage.k8s.io", spec.storage_class);
    return "PersistentVolume had no name";
  }
  return std::nullopt;
}

Refusals refusals_by_restrictions(const Mounts& mounts, const VolumeFilters::InUse& in_use) {
  for (const Disk& wanted : mounts.disks) {
    for (const Mounts* other : in_use.on_node) {
      if (std::ranges::any_of(other->disks, [&](const Disk& held) { return wanted.conflicts_with(held); }))
        return {Refusal::kDiskConflict};
    }
  }
  if (in_use.exclusive_claims > 0) return {Refusal::kClaimInUse};
  return {};
}

std::optional<Refusal> refusal_by_bound_claims(const Mounts& mounts, const Node& node) {
  for (const Mounts::Use& use : mounts.claims) {
    if (!use.state->is_bound) continue;
    if (use.state->volume == nullptr) return Refusal::kVolumeMissing;
    if (!use.state->volume->reaches(node)) return Refusal::kVolumeAffinity;
  }
  return std::nullopt;
}

Refusals refusals_by_binding(const Mounts& mounts, const Node& node) {
  Refusals refusals;
  if (const auto bound = refusal_by_bound_claims(mounts, node)) refusals.push_back(*bound);
  if (const auto waiting = match_waiting_claims(mounts, node).refusal) refusals.push_back(*waiting);
  return refusals;
}

bool is_outside_zone(const Mounts& mounts, const Node& node) {
  return std::ranges::any_of(mounts.claims, [&](const Mounts::Use& use) {
    return use.is_named && use.state->volume != nullptr && !use.state->volume->is_in_zone_of(node);
  });
}

/// A volume's handle, or else the claim that stands for a volume that is still to come.
using VolumeId = std::pair<std::string_view, const ClaimState*>;

void add_volumes_of_driver(std::string_view driver, const CsiNode& node, const Mounts& mounts,
                           std::set<VolumeId>& volumes) {
  const bool counts_in_tree = driver != kPortworxDriver || node.migrates_portworx;
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& state = *use.state;
    if (state.volume != nullptr) {
      if (!driver.empty() && state.volume->driver == driver && (state.volume->is_csi || counts_in_tree))
        volumes.emplace(state.volume->handle, nullptr);
    } else if (state.storage_class != nullptr) {
      const std::string_view provisioner = state.storage_class->provisioner;
      if ((counts_in_tree ? driver_of_provisioner(provisioner) : provisioner) == driver) volumes.emplace("", &state);
    }
  }
  for (const Disk& disk : mounts.disks) {
    if (counts_in_tree && disk.driver() == driver && !disk.handle.empty()) volumes.emplace(disk.handle, nullptr);
  }
}

}  // namespace

std::optional<Explanation> find_rejection(const State& state, const QueueEntry& entry, PodIndex pod) {
  const Backlog& backlog = state.backlog;
  const Mounts* mounts = state.claims.mounts_of(pod);
  const PodDevices* devices = state.devices.claims.of(entry);
  const auto rejection_by = [&](Plugin plugin) -> Rejection {
    if (plugin == Plugin::kNodeAffinity) {
      const auto named = entry.pod->spec->node_affinity.named_nodes();
      if (named && named->empty()) return std::string(kNameConflict);
    }
    if (plugin == Plugin::kDynamicResources && devices != nullptr) return devices->rejection();
    if (mounts == nullptr) return std::nullopt;
    switch (plugin) {
      case Plugin::kVolumeRestrictions: return rejection_by_restrictions(*mounts);
      case Plugin::kVolumeBinding: return rejection_by_binding(*mounts, backlog, pod);
      case Plugin::kVolumeZone: return rejection_by_zone(*mounts);
      default: return std::nullopt;
    }
  };
  for (const Plugin plugin : entry.profile->plugins(Stage::kPreFilter)) {
    if (const Rejection rejection = rejection_by(plugin)) return explain_rejection(backlog.nodes().size(), *rejection);
  }
  return std::nullopt;
}

std::set<const ClaimState*> exclusive_claims(const Mounts& mounts) {
  std::set<const ClaimState*> exclusive;
  for (const Mounts::Use& use : mounts.claims) {
    const Claim* claim = use.state->claim;
    if (use.is_named && claim != nullptr && (claim->spec.access_modes & kReadWriteOncePod) != 0)
      exclusive.insert(use.state);
  }
  return exclusive;
}

VolumeFilters::VolumeFilters(const Catalog& catalog) : catalog_(catalog) {
  catalog.for_each<Attachment>([&](const Attachment& each) { attachments_by_node_[each.node].push_back(&each); });
}

Refusals VolumeFilters::refusals(Plugin plugin, const Mounts& mounts, const Node& node, const InUse& in_use) const {
  if (plugin == Plugin::kVolumeRestrictions) return refusals_by_restrictions(mounts, in_use);
  if (plugin == Plugin::kNodeVolumeLimits && exceeds_limit(mounts, node, in_use)) return {Refusal::kVolumeLimit};
  if (plugin == Plugin::kVolumeBinding) return refusals_by_binding(mounts, node);
  if (plugin == Plugin::kVolumeZone && is_outside_zone(mounts, node)) return {Refusal::kVolumeZone};
  return {};
}

bool VolumeFilters::exceeds_limit(const Mounts& mounts, const Node& node, const InUse& in_use) const {
  const CsiNode* csi_node = catalog_.find<CsiNode>(node.name);
  if (csi_node == nullptr) return false;
  for (const auto& [driver, limit] : csi_node->limits) {
    std::set<VolumeId> added;
    add_volumes_of_driver(driver, *csi_node, mounts, added);
    if (added.empty()) continue;
    std::set<VolumeId> present;
    for (const Mounts* other : in_use.on_node) add_volumes_of_driver(driver, *csi_node, *other, present);
    std::erase_if(added, [&](const VolumeId& each) { return present.contains(each); });

    // Attachments come last, so a volume of the pod that is attached and not in use counts twice.
    if (const auto attachments = attachments_by_node_.find(node.name); attachments != attachments_by_node_.end()) {
      for (const Attachment* each : attachments->second) {
        const Volume* volume = each->attacher == driver ? catalog_.find<Volume>(each->volume) : nullptr;
        if (volume != nullptr && volume->is_csi) present.emplace(volume->handle, nullptr);
      }
    }
    if (!added.empty() && std::ssize(present) + std::ssize(added) > limit) return true;
  }
  return false;
}

}  // namespace stowage::reference
