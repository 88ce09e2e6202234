#include "model/selector_index.h"

#include <algorithm>

#include <absl/hash/hash.h>

namespace stowage {
namespace {

std::size_t bucket_of(std::optional<std::string_view> ns, std::string_view key = {}, std::string_view value = {}) {
  return absl::HashOf(ns, key, value);
}

}  // namespace

void SelectorIndex::add(std::uint32_t id, std::optional<std::string_view> ns, const LabelSelector& selector) {
  spans_namespaces_ |= !ns;

  // Any one `In` requirement will do. The least crowded is likely the one that tells workloads apart.
  const Requirement* rarest = nullptr;
  std::size_t least_crowd = SIZE_MAX;
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op != Operator::kIn) continue;
    std::size_t crowd = 0;
    for (const std::string& value : requirement.values) {
      const auto bucket = buckets_.find(bucket_of(ns, requirement.key, value));
      if (bucket != buckets_.end()) crowd += bucket->second.size();
    }
    if (crowd < least_crowd) {
      least_crowd = crowd;
      rarest = &requirement;
    }
  }
  if (rarest == nullptr) {
    buckets_[bucket_of(ns)].push_back(id);
    return;
  }
  for (const std::string& value : rarest->values) buckets_[bucket_of(ns, rarest->key, value)].push_back(id);
}

void SelectorIndex::find_candidates(std::string_view ns, const Labels& labels, std::vector<std::uint32_t>& ids) const {
  ids.clear();
  if (buckets_.empty()) return;
  const auto take = [&](std::size_t key) {
    const auto bucket = buckets_.find(key);
    if (bucket != buckets_.end()) ids.insert(ids.end(), bucket->second.begin(), bucket->second.end());
  };
  const auto take_scope = [&](std::optional<std::string_view> scope) {
    take(bucket_of(scope));
    for (const auto& [key, value] : labels) take(bucket_of(scope, key, value));
  };
  take_scope(ns);
  if (spans_namespaces_) take_scope(std::nullopt);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace stowage
