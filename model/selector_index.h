#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "model/labels.h"
#include "model/sort_unique.h"

namespace stowage {

/// Stands for a label, or without one for all pods, in a namespace or in all of them.
inline std::size_t label_bucket(std::optional<std::string_view> ns, std::string_view key = {},
                                std::string_view value = {}) {
  return absl::HashOf(ns, key, value);
}

/// The buckets that hold every match of `selector` between them: those of its least crowded `In` requirement, which is
/// likely the one that tells workloads apart, or else that of the whole namespace.
template <class Buckets>
absl::InlinedVector<std::size_t, 1> narrowest_buckets(const Buckets& buckets, std::optional<std::string_view> ns,
                                                      const LabelSelector& selector) {
  absl::InlinedVector<std::size_t, 1> narrowest;
  std::size_t least_crowd = SIZE_MAX;
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op != Operator::kIn) continue;
    absl::InlinedVector<std::size_t, 1> keys;
    std::size_t crowd = 0;
    for (const std::string& value : requirement.values) {
      const auto bucket = buckets.find(keys.emplace_back(label_bucket(ns, requirement.key, value)));
      if (bucket != buckets.end()) crowd += bucket->second.size();
    }
    if (crowd < least_crowd) {
      least_crowd = crowd;
      narrowest = std::move(keys);
    }
  }
  if (narrowest.empty()) narrowest.push_back(label_bucket(ns));
  return narrowest;
}

/// Finds, among many selectors, the few that might match a pod. Callers confirm each candidate.
template <class Id>
class SelectorIndex {
 public:
  /// A selector without a `ns` is a candidate in every namespace.
  void add(Id id, std::optional<std::string_view> ns, const LabelSelector& selector) {
    spans_namespaces_ |= !ns;
    for (const std::size_t key : narrowest_buckets(buckets_, ns, selector)) buckets_[key].push_back(id);
  }

  /// Other selectors under the same `id` may go too.
  void remove(Id id, std::optional<std::string_view> ns, const LabelSelector& selector) {
    const auto remove_from = [&](std::size_t key) {
      const auto bucket = buckets_.find(key);
      if (bucket == buckets_.end()) return;
      auto& ids = bucket->second;
      ids.erase(std::remove(ids.begin(), ids.end(), id), ids.end());
      if (ids.empty()) buckets_.erase(bucket);
    };
    remove_from(label_bucket(ns));
    for (const Requirement& requirement : selector.requirements) {
      for (const std::string& value : requirement.values) remove_from(label_bucket(ns, requirement.key, value));
    }
  }

  /// Replaces the contents of `ids` with the candidates, ascending.
  void find_candidates(std::string_view ns, const Labels& labels, std::vector<Id>& ids) const {
    ids.clear();
    if (buckets_.empty()) return;
    const auto take = [&](std::size_t key) {
      const auto bucket = buckets_.find(key);
      if (bucket != buckets_.end()) ids.insert(ids.end(), bucket->second.begin(), bucket->second.end());
    };
    const auto take_scope = [&](std::optional<std::string_view> scope) {
      take(label_bucket(scope));
      for (const auto& [key, value] : labels) take(label_bucket(scope, key, value));
    };
    take_scope(ns);
    if (spans_namespaces_) take_scope(std::nullopt);
    sort_unique(ids);
  }

 private:
  absl::flat_hash_map<std::size_t, absl::InlinedVector<Id, 4>> buckets_;
  bool spans_namespaces_ = false;
};

}  // namespace stowage
