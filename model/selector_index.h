#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "model/labels.h"

namespace stowage {

/// Finds, among many selectors, the few that might match a pod. Callers confirm each candidate.
class SelectorIndex {
 public:
  /// A selector without a `ns` is a candidate in every namespace.
  void add(std::uint32_t id, std::optional<std::string_view> ns, const LabelSelector& selector);

  /// Replaces the contents of `ids` with the candidates, ascending.
  void find_candidates(std::string_view ns, const Labels& labels, std::vector<std::uint32_t>& ids) const;

 private:
  absl::flat_hash_map<std::size_t, absl::InlinedVector<std::uint32_t, 4>> buckets_;
  bool spans_namespaces_ = false;
};

}  // namespace stowage
