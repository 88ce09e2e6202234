#pragma once

#include <string_view>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "model/controllers.h"
#include "model/selector_index.h"

namespace stowage {

/// Finds the selector that a profile's default spread constraints use: that of a pod's Services and its owner.
class DefaultSelectors {
 public:
  DefaultSelectors(const Cluster& cluster, DerivedObjects& derived);

  /// Whether the pod's owner is of a kind whose selector default spreading uses.
  static bool spreads_by_owner(const Pod& pod);

  /// Null if the pod's owner is absent or of a kind that default spreading does not know.
  const LabelSelector* of_owner(const Pod& pod) const;

  /// Null if the pod gets no default spreading.
  const LabelSelector* combined(const Pod& pod, const LabelSelector* owner_selector);

 private:
  const Cluster& cluster_;
  DerivedObjects& derived_;
  SelectorIndex services_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>, const Workload*> owners_;
  absl::flat_hash_map<std::pair<std::vector<std::uint32_t>, const LabelSelector*>, const LabelSelector*> combined_;
};

}  // namespace stowage
