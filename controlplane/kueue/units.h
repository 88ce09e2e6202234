// Finds the units of admission among a backlog's pods. Kueue calls each of them a Workload.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "controlplane/kueue/quotas.h"
#include "model/admissions.h"

namespace stowage::kueue {

/// For a resource group each.
using Offers = absl::InlinedVector<const Offer*, 1>;

/// Some replicas of one entry of the submitted queue.
struct Part {
  std::uint32_t entry = 0;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// Pending pods of one unit that ask for the same.
struct PodSet {
  const Pod* pod = nullptr;
  std::uint32_t count = 0;
  absl::InlinedVector<Part, 1> parts;
  Offers offers;
};

struct RunningPod {
  const BoundPod* pod = nullptr;
  Offers offers;
};

struct Unit {
  enum class State { kWaiting, kAdmittedBefore, kAdmitted, kEvicted };

  std::string_view ns;
  std::string_view kind;           ///< Of the workload that it stands for, if any.
  std::string_view name;           ///< Of that, or of a pod group. Empty if each of its pods is admitted by itself.
  const Labels* labels = nullptr;  ///< Those that submit it.
  Member* queue = nullptr;         ///< Null if it leads to none.
  std::string refusal;             ///< Why it does not even get in line, if it does not.
  State state = State::kWaiting;
  std::int32_t priority = 0;
  std::int64_t created = INT64_MAX;
  std::int64_t started = kNotStarted;
  std::vector<RunningPod> running;
  absl::InlinedVector<PodSet, 1> pod_sets;
  Charges charges;  ///< While it is admitted.

  std::int64_t sequence = 0;  ///< Rises with the time of its admission.
  bool may_be_evicted = true;
  bool may_evict = true;
  std::vector<const Unit*> victims;
  std::vector<const Admissions::Setback*> setbacks;  ///< Its own, and those of its like.
  bool is_proven = false;                            ///< Then they do not apply.

  /// The one that keeps the flavor from it or, for null, that keeps it from evicting. Null if there is none.
  const Admissions::Setback* setback_on(const ResourceFlavor* flavor) const;
  /// It stands for several that wait one behind the other.
  bool is_divisible() const { return name.empty(); }
  /// It must have pending pods.
  Admissions::WorkloadId id() const {
    return {pod_sets.front().parts.front().entry, pod_sets.front().parts.front().first};
  }
  std::uint32_t pending_pods() const;
  /// Such as "Job ml/train".
  std::string describe(const Backlog& backlog, std::span<const QueueEntry> submitted) const;
};

/// Those that were admitted before have their flavors and charges, which have been applied.
std::deque<Unit> find_units(const Backlog& backlog, const Admissions& admissions, Cohorts& cohorts, Warnings& warnings);

}  // namespace stowage::kueue
