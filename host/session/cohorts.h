#pragma once

#include <map>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "controlplane/admission.h"
#include "host/session/concern_index.h"

namespace stowage::host {

struct SessionPod;

/// The pods on nodes that differ only in name, node and age.
struct Cohort {
  Pod pod;
  std::vector<SessionPod*> members;
};

class Cohorts {
 public:
  /// `pod` must have had its label keys merged.
  Cohort& of(const Pod& pod);
  void drop(Cohort& cohort);

  /// At least those of concern, once each.
  std::vector<const Cohort*> of_concern(const Concerns& concerns) const;

  bool any_uses_stand_ins() const { return using_stand_ins_ > 0; }
  std::int32_t lowest_priority(const Priorities& priorities) const;

 private:
  struct Likeness {
    const Pod* pod = nullptr;
    std::size_t hashed = absl::HashOf(fields());  ///< Kept, so that the map can grow without reading the pods.

    using Fields =
        std::tuple<const std::string&, const Labels&, ByValue<PodSpec>, ByValue<PodVolumes>, ByValue<PodResourceClaims>,
                   ByValue<GroupRef>, const std::string&, bool, bool, bool, std::int32_t, const PodLimits&>;

    Fields fields() const {
      return {pod->ns,
              pod->labels,
              {pod->spec.get()},
              {pod->volumes.get()},
              {pod->resource_claims.get()},
              {pod->group.get()},
              pod->owner.name,
              pod->terminating,
              pod->is_preempted,
              pod->is_static,
              pod->run_seconds,
              pod->limits};
    }
    bool operator==(const Likeness& other) const {
      return fields() == other.fields() && pod->owner == other.pod->owner;
    }

    template <class H>
    friend H AbslHashValue(H hash, const Likeness& likeness) {
      return H::combine(std::move(hash), likeness.hashed);
    }
  };

  absl::flat_hash_map<Likeness, std::unique_ptr<Cohort>> all_;
  ConcernIndex index_;
  std::map<std::pair<std::optional<std::int32_t>, std::string>, std::size_t> by_priority_;
  std::size_t using_stand_ins_ = 0;
};

}  // namespace stowage::host
