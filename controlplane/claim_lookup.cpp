#include "controlplane/claim_lookup.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/device_lookup.h"
#include "model/refusal.h"

namespace stowage {
namespace {

/// Objects that are written by hand may have no uids.
bool is_made_for(const ResourceClaim& claim, const Pod& pod) {
  return claim.owner.uid != 0 && pod.uid != 0 ? claim.owner.uid == pod.uid : claim.owner.name == pod.name;
}

/// Returns why it cannot be used, or nothing.
std::string add_claim(const PodResourceClaim& wanted, const Replicas& replicas, const Cluster& cluster,
                      FoundClaims& found) {
  const Pod& pod = *replicas.pod;
  const auto pod_name = [&] { return replicas.describe(cluster.nodes); };
  const bool is_named = !wanted.claim.empty();
  if (!is_named && wanted.claim_template.empty()) {
    return fmt::format(R"(pod "{}", spec.resourceClaim "{}": none of the supported fields are set)", pod_name(),
                       wanted.name);
  }
  const bool is_pattern = replicas.workload != nullptr || replicas.first_ordinal || replicas.count > 1;
  if (!is_named && (is_pattern || !wanted.generated)) {
    const auto* pattern = cluster.catalog.find<ResourceClaimTemplate>(pod.ns + '/' + wanted.claim_template);
    if (pattern == nullptr) return fmt::format(R"(pod "{}": ResourceClaim not created yet)", pod_name());
    found.claims.push_back({wanted.name, nullptr, &pattern->spec});
    return "";
  }
  if (!is_named && wanted.generated->empty()) return "";

  const std::string key = pod.ns + '/' + (is_named ? wanted.claim : *wanted.generated);
  const auto* claim = cluster.catalog.find<ResourceClaim>(key);
  if (claim == nullptr) return fmt::format(R"(could not find ResourceClaim "{}")", key);
  if (claim->terminating) return fmt::format(R"(resourceclaim "{}" is being deleted)", claim->name());
  if (!is_named && !is_made_for(*claim, pod))
    return fmt::format("ResourceClaim {} was not created for pod {} (pod is not owner)", key, pod_name());
  found.claims.push_back({wanted.name, claim, &claim->spec});
  return "";
}

/// Finds the first selector outside stowage's subset of CEL.
class UnsupportedSelector {
 public:
  explicit UnsupportedSelector(const Catalog& catalog) : catalog_(catalog) {}

  void look_in(const DeviceClaimSpec& spec, std::string_view claim) {
    for (const auto& alternatives : spec.requests) {
      for (const DeviceRequest& request : alternatives) {
        look_in_class(request.device_class);
        look_in(request.selectors, "claim", claim);
      }
    }
  }

  void look_in_taint_rules() {
    std::vector<const DeviceTaintRule*> rules;
    catalog_.for_each<DeviceTaintRule>([&](const DeviceTaintRule& rule) {
      if (rule.taint && (!rule.selectors.empty() || !rule.device_class.empty())) rules.push_back(&rule);
    });
    std::ranges::sort(rules, {}, &DeviceTaintRule::key);
    for (const DeviceTaintRule* rule : rules) {
      look_in_class(rule->device_class);
      look_in(rule->selectors, "DeviceTaintRule", rule->key);
    }
  }

  std::optional<Explanation> found;

 private:
  void look_in_class(const std::string& name) {
    if (const auto* device_class = catalog_.find<DeviceClass>(name)) look_in(device_class->selectors, "class", name);
  }

  void look_in(const std::vector<DeviceSelector>& selectors, std::string_view kind, std::string_view name) {
    for (std::size_t i = 0; i < selectors.size() && !found; ++i) {
      if (selectors[i].compiled) continue;
      found = {Explanation::Kind::kUnsupported,
               fmt::format("Unsupported: {} {}: selector #{}: {}.", kind, name, i, selectors[i].unsupported)};
    }
  }

  const Catalog& catalog_;
};

}  // namespace

FoundClaims find_claims_of(const Replicas& replicas, const Cluster& cluster) {
  FoundClaims found;
  if (!replicas.pod->resource_claims) return found;
  for (const PodResourceClaim& wanted : *replicas.pod->resource_claims) {
    if (found.fault.empty()) found.fault = add_claim(wanted, replicas, cluster, found);
  }
  return found;
}

std::vector<std::string> claims_named_by(const Pod& pod) {
  std::vector<std::string> keys;
  if (!pod.resource_claims) return keys;
  for (const PodResourceClaim& each : *pod.resource_claims) {
    const std::string name = each.claim.empty() ? each.generated.value_or("") : each.claim;
    if (!name.empty()) keys.push_back(pod.ns + '/' + name);
  }
  return keys;
}

void forget_generated_claims(Pod& pod) {
  if (!pod.resource_claims) return;
  const auto claims = std::make_shared<PodResourceClaims>(*pod.resource_claims);
  for (PodResourceClaim& each : *claims) each.generated.reset();
  pod.resource_claims = claims;
  if (pod.uid != 0) ++pod.uid;  // What is still reserved for the other pod is not this one's.
}

ExtendedClaim::ExtendedClaim(const PodSpec& pod, const Catalog& catalog) {
  for (const ExtendedRequest& each : pod.requests.extended) {
    const DeviceClass* device_class = class_of_resource(each.resource, catalog);
    if (device_class == nullptr) continue;
    spec.requests.push_back({{.name = fmt::format("container-{}-request-{}", each.container, each.position),
                              .device_class = device_class->key,
                              .count = std::min<std::int64_t>(each.amount, INT32_MAX)}});
    resources.push_back(each.resource);
  }
}

bool ExtendedClaim::is_needed_on(const Node& node, bool has_other_claims) const {
  return has_other_claims ||
         !std::ranges::all_of(resources, [&](std::string_view each) { return node.allocatable.lists(each); });
}

bool asks_for_devices(const Pod& pod, const Catalog& catalog) {
  return pod.resource_claims || std::ranges::any_of(pod.spec->requests.extended, [&](const ExtendedRequest& each) {
           return class_of_resource(each.resource, catalog) != nullptr;
         });
}

std::optional<Explanation> obstacle_to_devices(const QueueEntry& entry, const Cluster& cluster) {
  const FoundClaims found = find_claims_of(entry, cluster);
  if (!found.fault.empty() && entry.profile->runs(Plugin::kDynamicResources, Stage::kPreEnqueue))
    return Explanation{Explanation::Kind::kRejected, found.fault};
  if (!entry.profile->runs(Plugin::kDynamicResources, Stage::kFilter)) return std::nullopt;

  UnsupportedSelector unsupported(cluster.catalog);
  bool searches = false;
  for (const auto& [name, claim, spec] : found.claims) {
    const auto is_another = [&](const ResourceClaim::Consumer& each) {
      return each.uid == 0 || each.uid != entry.pod->uid;
    };
    if (claim != nullptr && claim->allocation && std::ranges::any_of(claim->reserved_for, is_another)) continue;
    unsupported.look_in(*spec, claim != nullptr ? claim->key : name);
    searches = true;
  }
  const ExtendedClaim extended(*entry.pod->spec, cluster.catalog);
  unsupported.look_in(extended.spec, kExtendedResourcesClaim);
  if (searches || !extended.resources.empty()) unsupported.look_in_taint_rules();
  return unsupported.found;
}

bool lacks_allocations(const Replicas& running, const Cluster& cluster) {
  if (running.pod->terminating || !cluster.catalog.has_any<ResourceSlice>()) return false;
  const FoundClaims found = find_claims_of(running, cluster);
  return !found.fault.empty() || std::ranges::any_of(found.claims, [](const FoundClaims::Claim& each) {
    return each.claim == nullptr || !each.claim->allocation;
  });
}

}  // namespace stowage
