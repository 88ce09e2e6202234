#include "controlplane/admission.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/limit_ranges.h"
#include "controlplane/resource_validation.h"

namespace stowage {
namespace {

void require(std::optional<LabelSelector>& selector, Operator op, std::vector<std::string>& keys,
             const Labels& labels) {
  for (const std::string& key : std::exchange(keys, {})) {
    const std::string* value = labels.find(key);
    if (selector && value != nullptr) selector->requirements.push_back({key, op, {*value}});
  }
}

std::optional<Pod> merge_label_keys(const Pod& pod) {
  const auto has_keys = [](const auto& rule) { return !rule.match_label_keys.empty(); };
  const auto has_mismatch_keys = [](const PodAffinityTerm& term) { return !term.mismatch_label_keys.empty(); };
  if (std::ranges::none_of(pod.spec->spread, has_keys) && std::ranges::none_of(pod.spec->affinity, has_keys) &&
      std::ranges::none_of(pod.spec->affinity, has_mismatch_keys)) {
    return std::nullopt;
  }
  auto spec = std::make_shared<PodSpec>(*pod.spec);
  for (SpreadConstraint& each : spec->spread) require(each.selector, Operator::kIn, each.match_label_keys, pod.labels);
  for (PodAffinityTerm& term : spec->affinity) {
    require(term.selector, Operator::kIn, term.match_label_keys, pod.labels);
    require(term.selector, Operator::kNotIn, term.mismatch_label_keys, pod.labels);
  }
  Pod merged = pod;
  merged.spec = std::move(spec);
  return merged;
}

/// Returns why the two conflict, or nothing.
std::string add_scheduling(const RuntimeClass& runtime, PodSpec& spec) {
  for (const Toleration& each : runtime.tolerations) {
    if (std::ranges::count(spec.tolerations, each) == 0) spec.tolerations.push_back(each);
  }
  for (const auto& [key, value] : runtime.node_selector) {
    if (const std::string* own = spec.node_affinity.selector.find(key); own != nullptr && *own != value)
      return fmt::format("its nodeSelector conflicts with that of RuntimeClass {} in {}", runtime.key, key);
    spec.node_affinity.selector.set(key, value);
  }
  return "";
}

constexpr std::array<std::string_view, 2> kOutageTaints = {kNotReadyTaint, kUnreachableTaint};

void add_tolerations(TolerationPlugins plugins, PodSpec& spec, const PodResources& resources) {
  for (const std::string_view key : kOutageTaints) {
    // One for another value does not tolerate the taint, and still keeps the default away.
    const auto replaces_default = [&](const Toleration& own) {
      return (own.key.empty() || own.key == key) && (!own.effect || own.effect == TaintEffect::kNoExecute);
    };
    if (plugins.default_tolerations && std::ranges::none_of(spec.tolerations, replaces_default))
      spec.tolerations.push_back({.key = std::string(key), .effect = TaintEffect::kNoExecute, .expires = true});
  }
  if (!plugins.extended_resources) return;
  for (const auto& [name, amount] : sum_over_containers(resources, &Requirements::requests)) {
    if (is_extended_resource(name))
      spec.tolerations.push_back({std::string(name), std::nullopt, TaintEffect::kNoSchedule});
  }
}

PodResources resources_in(const Draft& draft) {
  PodResources resources{.pod_level = {view_of(draft.requests), view_of(draft.limits)},
                         .overhead = view_of(draft.overhead)};
  for (const auto& [role, requests, limits] : draft.containers)
    resources.containers.push_back({role, {view_of(requests), view_of(limits)}});
  return resources;
}

/// False only if `invalidity_of` would find nothing.
bool may_be_invalid(const Draft& draft) {
  const auto requests_more = [](const Draft::Container& each) {
    return std::ranges::any_of(each.limits, [&](const auto& limit) {
      const auto request = std::ranges::find(each.requests, limit.first, &OwnedQuantities::value_type::first);
      return request != each.requests.end() && !may_request(limit.first, request->second, limit.second);
    });
  };
  return !draft.requests.empty() || !draft.limits.empty() || std::ranges::any_of(draft.containers, requests_more);
}

std::vector<std::string_view> unstated_in(const PodResources& pod) {
  std::vector<std::string_view> names;
  if (!pod.pod_level.requests.empty() || !pod.pod_level.limits.empty()) return names;
  const auto require = [&](std::string_view name, Quantities Requirements::*side, std::string_view resource) {
    const auto states_it = [&](const ContainerResources& each) { return (each.declared.*side).contains(resource); };
    if (!std::ranges::all_of(pod.containers, states_it)) names.push_back(name);
  };
  require("limits.cpu", &Requirements::limits, kCpu);
  require("limits.memory", &Requirements::limits, kMemory);
  require("requests.cpu", &Requirements::requests, kCpu);
  require("requests.memory", &Requirements::requests, kMemory);
  return names;
}

}  // namespace

bool have_taints_of_outages(std::span<const Node> nodes) {
  const auto is_of_outage = [](const Taint& taint) {
    return taint.effect == TaintEffect::kNoExecute && std::ranges::count(kOutageTaints, taint.key) > 0;
  };
  return std::ranges::any_of(nodes, [&](const Node& node) { return std::ranges::any_of(node.taints, is_of_outage); });
}

Admission admit(const Pod& pod, const Catalog& catalog, TolerationPlugins plugins) {
  Admission admission{merge_label_keys(pod)};
  if (!pod.draft) return admission;
  const Draft& draft = *pod.draft;
  const auto ranges = limit_ranges_in(pod.ns, catalog);
  const auto* runtime = draft.runtime_class.empty() ? nullptr : catalog.find<RuntimeClass>(draft.runtime_class);
  admission.lacks_runtime_class = runtime == nullptr && !draft.runtime_class.empty();
  if (!pod.node_name.empty()) plugins = {};
  if (ranges.empty() && runtime == nullptr && !plugins.default_tolerations && !plugins.extended_resources &&
      !catalog.has_any<ResourceQuota>() && !may_be_invalid(draft)) {
    return admission;
  }

  Pod& admitted = admission.pod ? *admission.pod : admission.pod.emplace(pod);
  const auto spec = std::make_shared<PodSpec>(*admitted.spec);
  const auto refuse = [&](std::string why) {
    if (admission.refusal.empty()) admission.refusal = std::move(why);
  };
  // The order matters: pod-level requests default to the containers' before a LimitRange adds to those.
  PodResources resources = resources_in(draft);
  default_requests(resources);
  refuse(invalidity_of(resources));
  refuse(apply_limit_ranges(ranges, resources));
  add_tolerations(plugins, *spec, resources);
  if (runtime != nullptr) {
    resources.overhead = view_of(runtime->overhead);
    refuse(add_scheduling(*runtime, *spec));
  }
  admission.unstated = unstated_in(resources);
  admitted.limits = total_limits(resources);
  spec->requests = total_requests(std::move(resources));
  update_gpu_request(*spec);
  admitted.spec = spec;
  admitted.draft.reset();
  return admission;
}

const std::string& class_of_claim(const Claim& claim, const Catalog& catalog) {
  if (!claim.spec.takes_default_class || claim.bind_completed) return claim.spec.storage_class;
  const auto rank = [](const StorageClass& each) {
    return std::pair(-each.created.value_or(INT64_MAX), std::string_view(each.key));
  };
  const StorageClass* newest = nullptr;
  catalog.for_each<StorageClass>([&](const StorageClass& each) {
    if (each.is_default && (newest == nullptr || rank(each) < rank(*newest))) newest = &each;
  });
  // A claim that exists gets a default class that comes after it, and has had its chance at the others.
  return newest != nullptr && (claim.uid == 0 || !newest->created) ? newest->key : claim.spec.storage_class;
}

Priorities::Priorities(const Cluster& cluster) : classes_(cluster.priority_classes) {
  classes_.emplace("system-cluster-critical", PriorityClass{.value = 2'000'000'000});
  classes_.emplace("system-node-critical", PriorityClass{.value = 2'000'001'000});
  for (const auto& [name, each] : classes_) {
    if (!each.global_default || (default_.global_default && each.value >= default_.value)) continue;
    default_ = each;
    default_name_ = name;
  }
}

const PriorityClass& Priorities::class_of(const PodSpec& spec) const {
  if (spec.priority_class.empty()) return default_;
  const auto named = classes_.find(spec.priority_class);
  return named == classes_.end() ? default_ : named->second;
}

}  // namespace stowage
