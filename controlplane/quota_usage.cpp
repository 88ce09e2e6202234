#include "controlplane/quota_usage.h"

#include <algorithm>

#include <fmt/format.h>

namespace stowage {
namespace {

constexpr Thousandths kOneUnit = 1000;
constexpr std::string_view kClaimCount = "persistentvolumeclaims";
constexpr std::string_view kClaimStorage = "requests.storage";

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool admits_class(const Requirement& requirement, const std::string& name) {
  return requirement.admits(name.empty() ? nullptr : &name);
}

bool looks_at_other_namespaces(const PodAffinityTerm& term) {
  return !term.namespaces.empty() || term.namespace_selector.has_value();
}

}  // namespace

bool PodUnderQuota::is_in_scopes_of(const ResourceQuota& quota) const {
  return std::ranges::all_of(quota.scopes, [&](const auto& scope) {
    using Scope = ResourceQuota::Scope;
    switch (scope.first) {
      case Scope::kTerminating: return pod.run_seconds != 0;
      case Scope::kNotTerminating: return pod.run_seconds == 0;
      case Scope::kBestEffort: return pod.limits.is_best_effort;
      case Scope::kNotBestEffort: return !pod.limits.is_best_effort;
      case Scope::kPriorityClass: return admits_class(scope.second, priority_class);
      case Scope::kCrossNamespacePodAffinity: return std::ranges::any_of(pod.spec->affinity, looks_at_other_namespaces);
      case Scope::kVolumeAttributesClass: break;
    }
    return false;
  });
}

Thousandths PodUnderQuota::usage_of(std::string_view resource) const {
  if (resource == "count/pods") return kOneUnit;
  if (pod.finished || pod.is_overdue) return 0;
  if (resource == kPods) return kOneUnit;
  if (resource == "limits.cpu") return pod.limits.cpu;
  if (resource == "limits.memory") return pod.limits.memory * kOneUnit;
  if (resource == "limits.ephemeral-storage") return pod.limits.ephemeral_storage * kOneUnit;
  const bool has_prefix = consume_prefix(resource, "requests.");
  const Resources& held = pod.spec->requests.held;
  if (resource == kCpu) return held.cpu;
  const bool counts = is_counted_in_bytes(resource) || (has_prefix && is_extended_resource(resource));
  return counts ? held.amount(resource) * kOneUnit : 0;
}

bool ClaimUnderQuota::is_in_scopes_of(const ResourceQuota& quota) const {
  return std::ranges::all_of(quota.scopes, [&](const auto& scope) {
    return scope.first == ResourceQuota::Scope::kVolumeAttributesClass &&
           admits_class(scope.second, claim.attributes_class);
  });
}

Thousandths ClaimUnderQuota::usage_of(std::string_view resource) const {
  std::string_view rest = resource;
  if (consume_prefix(rest, storage_class) && consume_prefix(rest, ".storageclass.storage.k8s.io/")) resource = rest;
  if (resource == kClaimCount || resource == "count/persistentvolumeclaims") return kOneUnit;
  return resource == kClaimStorage ? claim.bytes * kOneUnit : 0;
}

DevicesUnderQuota DevicesUnderQuota::of(const Pod& pod, const Catalog& catalog) {
  DevicesUnderQuota own;
  if (!pod.resource_claims || pod.finished) return own;
  for (const PodResourceClaim& each : *pod.resource_claims) {
    if (each.claim_template.empty() || each.generated == "") continue;
    if (const auto* claim = catalog.find<ResourceClaim>(pod.ns + '/' + each.generated.value_or(""))) {
      own.claims.push_back(&claim->spec);
    } else if (const auto* pattern = catalog.find<ResourceClaimTemplate>(pod.ns + '/' + each.claim_template)) {
      own.claims.push_back(&pattern->spec);
    }
  }
  return own;
}

DevicesUnderQuota DevicesUnderQuota::of(const ResourceClaim& claim) {
  return claim.name_in_owner.empty() ? DevicesUnderQuota{{&claim.spec}} : DevicesUnderQuota();
}

/// A request counts for the most that it could get of the class.
Thousandths DevicesUnderQuota::usage_of(std::string_view resource) const {
  constexpr std::string_view kDevices = ".deviceclass.resource.k8s.io/devices";
  if (resource == "count/resourceclaims.resource.k8s.io") return std::ssize(claims) * kOneUnit;
  if (!resource.ends_with(kDevices)) return 0;
  resource.remove_suffix(kDevices.size());
  std::int64_t devices = 0;
  for (const DeviceClaimSpec* claim : claims) {
    for (const std::vector<DeviceRequest>& alternatives : claim->requests) {
      std::int64_t most = 0;
      for (const DeviceRequest& each : alternatives) {
        if (each.device_class == resource) most = std::max(most, each.count.value_or(kMostDevicesInAClaim));
      }
      devices += most;
    }
  }
  return devices * kOneUnit;
}

bool is_used_by_claims(std::string_view resource) {
  return resource.ends_with(kClaimCount) || resource.ends_with(kClaimStorage);
}

std::string describe_quota_amount(std::string_view resource, Thousandths amount) {
  std::string_view plain = resource;
  if (!consume_prefix(plain, "requests.")) consume_prefix(plain, "limits.");
  if (resource.ends_with(kClaimStorage)) plain = kMemory;
  return fmt::format("{}={}", resource,
                     describe_amount(plain, static_cast<double>(amount) / (plain == kCpu ? 1 : 1000)));
}

}  // namespace stowage
