#include "controlplane/rollout/apply.h"

#include <algorithm>
#include <tuple>

#include "model/kinds.h"

namespace stowage::rollout {
namespace {

// Each of these turns a manifest into the object that applying it over `live` gives, and returns a refusal or nothing.

std::string merge_over(const Claim& live, Claim& claim) {
  const ClaimSpec wanted = std::exchange(claim, live).spec;
  const bool keeps_class = wanted.takes_default_class || wanted.storage_class == live.spec.storage_class;
  if (!keeps_class || wanted.access_modes != live.spec.access_modes || wanted.is_block != live.spec.is_block)
    return "A claim's storageClassName, accessModes and volumeMode cannot be changed.";
  if (wanted.bytes < live.spec.bytes) return "A claim cannot be made smaller.";
  claim.spec.bytes = wanted.bytes;
  return "";
}

std::string merge_over(const Volume& live, Volume& volume) {
  volume = live;
  return "";
}

std::string merge_over(const StorageClass& live, StorageClass& wanted) {
  wanted.created = live.created;
  const bool is_allowed =
      wanted.provisioner == live.provisioner && wanted.waits_for_consumer == live.waits_for_consumer;
  return is_allowed ? "" : "A StorageClass's provisioner and volumeBindingMode cannot be changed.";
}

std::string merge_over(const ResourceClaim& live, ResourceClaim& claim) {
  return std::exchange(claim, live).spec == live.spec ? "" : "A ResourceClaim's spec cannot be changed.";
}

std::string merge_over(const ResourceClaimTemplate& live, ResourceClaimTemplate& wanted) {
  return wanted.spec == live.spec ? "" : "A ResourceClaimTemplate's spec cannot be changed.";
}

std::string merge_over(const DeviceClass& live, DeviceClass& wanted) {
  wanted.created = live.created;
  return "";
}

std::string merge_over(const ResourceQuota& live, ResourceQuota& quota) {
  for (ResourceQuota::Limit& limit : quota.limits) {
    const auto before = std::ranges::find(live.limits, limit.resource, &ResourceQuota::Limit::resource);
    limit.used = 0;
    if (before != live.limits.end()) limit.used_by_others = before->used_by_others;
  }
  return "";
}

std::string merge_over(const DisruptionBudget& live, DisruptionBudget& budget) {
  const auto spec_of = [](const DisruptionBudget& each) {
    return std::tie(each.selector, each.has_selector, each.always_allows_unready, each.least_available,
                    each.most_unavailable);
  };
  budget.has_current_status = false;
  if (spec_of(budget) == spec_of(live)) budget = live;
  return "";
}

template <class Other>
std::string merge_over(const Other& /*live*/, Other& /*wanted*/) {
  return "";
}

template <class Object>
AppliedObject::Effect effect_of(const Object* live, const Object& wanted) {
  if (live == nullptr) return AppliedObject::Effect::kCreate;
  return *live == wanted ? AppliedObject::Effect::kNone : AppliedObject::Effect::kChange;
}

template <class Map>
const typename Map::mapped_type* value_in(const Map& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

AppliedObject apply_record(Record record, Cluster& cluster) {
  AppliedObject applied{.name = key_of(record)};
  const Record* live = cluster.catalog.find(record.index(), applied.name);
  if (live != nullptr) {
    applied.refusal = std::visit([&]<class T>(T& wanted) { return merge_over(std::get<T>(*live), wanted); }, record);
  }
  applied.effect = applied.refusal.empty() ? effect_of(live, record) : AppliedObject::Effect::kChange;
  if (applied.refusal.empty() && applied.effect != AppliedObject::Effect::kNone) cluster.put(std::move(record));
  return applied;
}

AppliedObject apply_priority_class(const NamedPriorityClass& wanted, Cluster& cluster) {
  const PriorityClass* live = value_in(cluster.priority_classes, wanted.name);
  AppliedObject applied{.name = wanted.name, .effect = effect_of(live, wanted.definition)};
  if (live != nullptr &&
      (live->value != wanted.definition.value || live->may_preempt != wanted.definition.may_preempt)) {
    applied.refusal = "A PriorityClass's value and preemptionPolicy cannot be changed.";
  } else {
    cluster.priority_classes[wanted.name] = wanted.definition;
  }
  return applied;
}

AppliedObject apply_namespace(const Namespace& wanted, Cluster& cluster) {
  const Labels* live = value_in(cluster.namespaces, wanted.name);
  Labels labels = live != nullptr ? *live : Labels();
  for (const auto& [key, value] : wanted.labels) labels.set(key, value);
  AppliedObject applied{.name = wanted.name, .effect = effect_of(live, labels)};
  cluster.namespaces[wanted.name] = std::move(labels);
  return applied;
}

AppliedObject apply_service(const Service& wanted, const Cluster& cluster, SelectorOwners& owners) {
  const auto found = std::ranges::find_if(
      cluster.services, [&](const Service& each) { return each.name == wanted.name && each.ns == wanted.ns; });
  const Service* live = found == cluster.services.end() ? nullptr : &*found;
  if (live != nullptr) owners.remove(*live);
  owners.add(wanted);
  return {.name = wanted.ns + '/' + wanted.name, .effect = effect_of(live, wanted)};
}

}  // namespace

std::vector<AppliedObject> apply_objects(const std::vector<Change>& objects, Cluster& cluster, SelectorOwners& owners) {
  std::vector<AppliedObject> applied;
  for (const Change& object : objects) {
    applied.push_back(
        std::visit(Overloaded{[&](const Record& each) { return apply_record(each, cluster); },
                              [&](const NamedPriorityClass& each) { return apply_priority_class(each, cluster); },
                              [&](const Namespace& each) { return apply_namespace(each, cluster); },
                              [&](const Service& each) { return apply_service(each, cluster, owners); },
                              [](const auto&) { return AppliedObject(); }},
                   object));
    applied.back().kind = kind_of(object)->name;
  }
  return applied;
}

}  // namespace stowage::rollout
