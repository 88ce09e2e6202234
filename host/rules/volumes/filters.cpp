#include "host/rules/volumes/filters.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/sort_unique.h"

namespace stowage::host {
namespace {

using Rejection = std::optional<std::string>;

std::string claim_not_found(const ClaimState& state) {
  return fmt::format("persistentvolumeclaim \"{}\" not found", state.name());
}

Rejection restrictions_rejection(const Mounts& mounts) {
  for (const Mounts::Use& use : mounts.claims) {
    if (use.is_named && use.state->claim == nullptr) return claim_not_found(*use.state);
  }
  return std::nullopt;
}

Rejection binding_rejection(const Mounts& mounts, const Backlog& backlog, PodIndex pod) {
  for (const Mounts::Use& use : mounts.claims) {
    const Claim* claim = use.state->claim;
    const std::string_view name = use.state->name();
    if (claim == nullptr) {
      if (use.is_named) return claim_not_found(*use.state);
      return fmt::format("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{}\"", name);
    }
    if (claim->lost) {
      return fmt::format(R"(persistentvolumeclaim "{}" bound to non-existent persistentvolume "{}")", name,
                         claim->spec.volume);
    }
    if (claim->terminating) return fmt::format("persistentvolumeclaim \"{}\" is being deleted", name);
    if (use.is_foreign) {
      return fmt::format("PVC {} was not created for pod {} (pod is not owner)", claim->key,
                         backlog.qualified_name(pod));
    }
  }
  for (const Mounts::Use& use : mounts.claims) {
    if (!use.state->is_bound && !use.state->is_waiting()) return "pod has unbound immediate PersistentVolumeClaims";
  }
  return std::nullopt;
}

/// Only a missing volume gets this far, unless the other plugins are off.
Rejection zone_rejection(const Mounts& mounts) {
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& state = *use.state;
    if (!use.is_named || state.volume != nullptr || state.pool != nullptr) continue;
    if (state.claim == nullptr) return claim_not_found(state);
    const ClaimSpec& spec = state.claim->spec;
    if (!spec.volume.empty()) return fmt::format("persistentvolume \"{}\" not found", spec.volume);
    if (spec.storage_class.empty()) return "PersistentVolumeClaim had no pv name and storageClass name";
    if (state.storage_class != nullptr) return "PersistentVolume had no name";
    return fmt::format("storageclass.storage.k8s.io \"{}\" not found", spec.storage_class);
  }
  return std::nullopt;
}

template <class List>
void append_attachables(const Mounts& mounts, bool migrates_portworx, List& list) {
  const auto append = [&](Attachable each, bool is_in_tree) {
    if (!is_in_tree || migrates_portworx || each.driver != kPortworxDriver) list.push_back(each);
  };
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& state = *use.state;
    if (state.volume != nullptr) {
      if (!state.volume->driver.empty()) append({state.volume->driver, state.volume->handle}, !state.volume->is_csi);
    } else if (state.storage_class != nullptr) {
      const std::string& provisioner = state.storage_class->provisioner;
      append({driver_of_provisioner(provisioner), *state.key, true}, provisioner == kPortworxPlugin);
    }
  }
  for (const Disk& disk : mounts.disks) {
    if (!disk.handle.empty()) append({disk.driver(), disk.handle}, true);
  }
}

bool has_disk_conflict(const Mounts& mounts, std::span<const Mounts* const> on_node) {
  return std::ranges::any_of(mounts.disks, [&](const Disk& wanted) {
    return std::ranges::any_of(on_node, [&](const Mounts* other) {
      return std::ranges::any_of(other->disks, [&](const Disk& held) { return wanted.conflicts_with(held); });
    });
  });
}

Refusals binding_refusals(const Mounts& mounts, const Node& node) {
  Refusals refusals;
  for (const Mounts::Use& use : mounts.claims) {
    const Volume* volume = use.state->volume;
    if (!use.state->is_bound || (volume != nullptr && volume->reaches(node))) continue;
    refusals.push_back(volume != nullptr ? Refusal::kVolumeAffinity : Refusal::kVolumeMissing);
    break;
  }
  if (const auto refusal = match_waiting_claims(mounts, node).refusal) refusals.push_back(*refusal);
  return refusals;
}

}  // namespace

std::optional<std::string> volume_rejection(Plugin plugin, const Mounts& mounts, const Backlog& backlog, PodIndex pod) {
  if (plugin == Plugin::kVolumeRestrictions) return restrictions_rejection(mounts);
  if (plugin == Plugin::kVolumeBinding) return binding_rejection(mounts, backlog, pod);
  return plugin == Plugin::kVolumeZone ? zone_rejection(mounts) : std::nullopt;
}

Attachables attachables_of(const Mounts& mounts, bool migrates_portworx) {
  Attachables list;
  append_attachables(mounts, migrates_portworx, list);
  sort_unique(list);
  return list;
}

absl::InlinedVector<const ClaimState*, 1> exclusive_claims(const Mounts& mounts) {
  absl::InlinedVector<const ClaimState*, 1> exclusive;
  for (const Mounts::Use& use : mounts.claims) {
    if (is_exclusive(use) && std::ranges::count(exclusive, use.state) == 0) exclusive.push_back(use.state);
  }
  return exclusive;
}

int exclusive_namesakes(const Mounts& wanted, const Mounts& other) {
  return static_cast<int>(std::ranges::count_if(other.claims, [&](const Mounts::Use& theirs) {
    return theirs.is_named && std::ranges::any_of(wanted.claims, [&](const Mounts::Use& ours) {
             return is_exclusive(ours) && ours.state->name() == theirs.state->name();
           });
  }));
}

VolumeFilters::VolumeFilters(const Claims& claims) : catalog_(claims.catalog()) {
  if (!claims.are_used()) return;
  catalog_.for_each<CsiNode>([&](const CsiNode& node) {
    for (const auto& [driver, limit] : node.limits) limited_drivers_.insert(driver);
  });
  catalog_.for_each<Attachment>([&](const Attachment& each) {
    const auto* volume = is_limited(each.attacher) ? catalog_.find<Volume>(each.volume) : nullptr;
    if (volume != nullptr && volume->is_csi) attached_by_node_[each.node].push_back({each.attacher, volume->handle});
  });
}

Refusals VolumeFilters::refusals(Plugin plugin, const Mounts& mounts, const Node& node, VolumeUse use) const {
  switch (plugin) {
    case Plugin::kVolumeRestrictions:
      if (has_disk_conflict(mounts, use.on_node)) return {Refusal::kDiskConflict};
      if (use.exclusive_claims_in_use > 0) return {Refusal::kClaimInUse};
      break;
    case Plugin::kNodeVolumeLimits:
      if (exceeds_limit(mounts, node, use.on_node)) return {Refusal::kVolumeLimit};
      break;
    case Plugin::kVolumeBinding: return binding_refusals(mounts, node);
    case Plugin::kVolumeZone:
      for (const auto& [state, is_named, is_foreign] : mounts.claims) {
        if (is_named && state->volume != nullptr && !state->volume->is_in_zone_of(node)) return {Refusal::kVolumeZone};
      }
      break;
    default: break;
  }
  return {};
}

bool VolumeFilters::exceeds_limit(const Mounts& mounts, const Node& node,
                                  std::span<const Mounts* const> on_node) const {
  const CsiNode* csi_node = has_limits() ? catalog_.find<CsiNode>(node.name) : nullptr;
  if (csi_node == nullptr) return false;
  const auto found = attached_by_node_.find(node.name);
  const auto attached = found == attached_by_node_.end() ? std::span<const Attachable>() : std::span(found->second);
  Attachables wanted = attachables_of(mounts, csi_node->migrates_portworx);
  const auto exceeds_if = [&](auto count) {
    return std::ranges::any_of(wanted, [&](const Attachable& each) {
      const auto limit = csi_node->limits.find(each.driver);
      return limit != csi_node->limits.end() && count(each.driver) > limit->second;
    });
  };
  // Most nodes are far enough from their limits that nothing need be told apart.
  std::size_t most = wanted.size() + attached.size();
  for (const Mounts* other : on_node) most += other->claims.size() + other->disks.size();
  if (!exceeds_if([&](std::string_view) { return static_cast<std::int64_t>(most); })) return false;

  std::vector<Attachable> held;
  for (const Mounts* other : on_node) append_attachables(*other, csi_node->migrates_portworx, held);
  wanted.erase(std::remove_if(wanted.begin(), wanted.end(),
                              [&](const auto& each) { return std::ranges::count(held, each) > 0; }),
               wanted.end());
  held.insert(held.end(), attached.begin(), attached.end());
  sort_unique(held);
  return exceeds_if([&](std::string_view driver) {
    return std::ranges::count(held, driver, &Attachable::driver) +
           std::ranges::count(wanted, driver, &Attachable::driver);
  });
}

}  // namespace stowage::host
