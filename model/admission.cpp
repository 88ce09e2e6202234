#include "model/admission.h"

#include <algorithm>

namespace stowage {
namespace {

void require(std::optional<LabelSelector>& selector, Operator op, std::vector<std::string>& keys,
             const Labels& labels) {
  for (const std::string& key : std::exchange(keys, {})) {
    const std::string* value = labels.find(key);
    if (selector && value != nullptr) selector->requirements.push_back({key, op, {*value}});
  }
}

}  // namespace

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

Priorities::Priorities(const Cluster& cluster) : classes_(cluster.priority_classes) {
  classes_.emplace("system-cluster-critical", PriorityClass{.value = 2'000'000'000});
  classes_.emplace("system-node-critical", PriorityClass{.value = 2'000'001'000});
  for (const auto& [name, each] : classes_) {
    if (each.global_default && (!default_.global_default || each.value < default_.value)) default_ = each;
  }
}

const PriorityClass& Priorities::class_of(const PodSpec& spec) const {
  if (spec.priority_class.empty()) return default_;
  const auto named = classes_.find(spec.priority_class);
  return named == classes_.end() ? default_ : named->second;
}

}  // namespace stowage
