#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "model/cluster.h"
#include "model/selector_index.h"

namespace stowage {

/// Finds the PodSets that a pod or a workload belongs to. They must outlive it.
class PodSets {
 public:
  PodSets() = default;
  explicit PodSets(const Cluster& cluster);

  /// It ignores other kinds of workload.
  void add(const Workload& set);

  bool empty() const { return empty_; }

  /// Replaces the contents of `sets`. There is seldom more than one.
  void find_sets_of(const Pod& pod, std::vector<const Workload*>& sets) const;

  /// Whether a PodSet creates its pods in its stead.
  bool stand_for(const Workload& workload) const;

 private:
  using Name = std::pair<std::string_view, std::string_view>;  // Namespace, name.

  bool empty_ = true;
  SelectorIndex<const Workload*> by_selector_;
  absl::flat_hash_map<Name, const Workload*> by_exact_name_;
  absl::flat_hash_map<Name, const Workload*> by_stem_;
  /// The kind that is stood for, and the controller's namespace, kind and name.
  absl::flat_hash_set<std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>> stand_ins_;
};

}  // namespace stowage
