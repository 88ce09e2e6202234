#include "host/session/cohorts.h"

#include <algorithm>

namespace stowage::host {

Cohort& Cohorts::of(const Pod& pod) {
  const Likeness likeness{&pod};
  if (const auto known = all_.find(likeness); known != all_.end()) return *known->second;
  auto owned = std::make_unique<Cohort>();
  Cohort& cohort = *owned;
  cohort.pod = {.ns = pod.ns,
                .labels = pod.labels,
                .spec = pod.spec,
                .volumes = pod.volumes,
                .resource_claims = pod.resource_claims,
                .group = pod.group,
                .limits = pod.limits,
                .owner = pod.owner,
                .run_seconds = pod.run_seconds,
                .terminating = pod.terminating,
                .is_preempted = pod.is_preempted,
                .is_static = pod.is_static};
  all_.emplace(Likeness{&cohort.pod, likeness.hashed}, std::move(owned));

  index_.add(&cohort, pod);
  ++by_priority_[{pod.spec->priority, pod.spec->priority_class}];
  using_stand_ins_ += pod.spec->requests.use_stand_ins() ? 1 : 0;
  return cohort;
}

void Cohorts::drop(Cohort& cohort) {
  const Pod& pod = cohort.pod;
  index_.remove(&cohort, pod);
  const auto priority = by_priority_.find({pod.spec->priority, pod.spec->priority_class});
  if (--priority->second == 0) by_priority_.erase(priority);
  using_stand_ins_ -= pod.spec->requests.use_stand_ins() ? 1 : 0;
  all_.erase(all_.find(Likeness{&pod}));
}

std::vector<const Cohort*> Cohorts::of_concern(const Concerns& concerns) const {
  std::vector<const Cohort*> found;
  for (const ConcernIndex::Group each : index_.find(concerns)) found.push_back(static_cast<const Cohort*>(each));
  return found;
}

std::int32_t Cohorts::lowest_priority(const Priorities& priorities) const {
  std::int32_t lowest = INT32_MAX;
  for (const auto& [source, cohorts] : by_priority_) {
    lowest = std::min(lowest, priorities.priority_of({.priority = source.first, .priority_class = source.second}));
  }
  return lowest;
}

}  // namespace stowage::host
