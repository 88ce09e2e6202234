#pragma once

#include <string_view>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "controlplane/controllers.h"
#include "model/selector_index.h"

namespace stowage {

/// Finds the Services and the owner of a pod, whose selectors a profile's default spread constraints use. It points to
/// the objects that it is given.
class SelectorOwners {
 public:
  SelectorOwners() = default;
  explicit SelectorOwners(const Cluster& cluster, RangeRunner run = run_in_one_range);

  void add(const Service& service);
  void remove(const Service& service);
  void add(const Workload& workload);
  void remove(const Workload& workload);

  /// Whether the pod's owner is of a kind whose selector default spreading uses.
  static bool spreads_by_owner(const Pod& pod);

  /// Null if the pod's owner is absent or of a kind that default spreading does not know.
  const LabelSelector* selector_of_owner(const Pod& pod) const;
  std::vector<const Service*> services_of(const Pod& pod) const;
  /// The gang that the pod's Job makes of its pods. Null if the Job is absent or makes none.
  const GroupRef* gang_of_job(const Pod& pod) const;

 private:
  SelectorIndex<const Service*> services_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, const GroupRef*> gangs_of_jobs_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>, const Workload*> owners_;
};

/// Joins the selectors of a pod's Services and its owner, once for each distinct set of them.
class DefaultSelectors {
 public:
  DefaultSelectors(const SelectorOwners& owners, DerivedObjects& derived) : owners_(owners), derived_(derived) {}

  /// Null if the pod gets no default spreading.
  const LabelSelector* combined(const Pod& pod, const LabelSelector* owner_selector);

 private:
  const SelectorOwners& owners_;
  DerivedObjects& derived_;
  absl::flat_hash_map<std::pair<std::vector<const Service*>, const LabelSelector*>, const LabelSelector*> combined_;
};

}  // namespace stowage
