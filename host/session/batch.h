#pragma once

#include <string>
#include <vector>

#include "host/run/improver.h"
#include "host/session/name_set.h"
#include "model/backlog.h"
#include "stowage/optimization.h"

namespace stowage::host {

inline constexpr std::size_t kMostPodsInABatch = 5'000'000;
inline constexpr std::size_t kMostRankedNodes = 10'000;

/// Throws InputError if the pod is on a node, has ended or is being deleted.
void require_pending(const Pod& pod);

/// The pods of one request to place.
class Batch {
 public:
  /// Pods that are alike but for their names, which are `names` if it has any, else as for `Replicas`.
  struct Pods {
    Pod pod;
    std::uint32_t count = 1;
    std::optional<std::uint32_t> first_ordinal;
    std::vector<std::string> names;

    Replicas slice(std::uint32_t first, std::uint32_t end) const;
  };

  /// Throws InputError if they are not pending, if a name is repeated, and past the limit.
  void add(Pods pods);

  std::vector<Pods>& pods() { return pods_; }
  /// Throws InputError for a pod that the policy cannot judge.
  void require_no_fault_under(const Policy& policy) const {
    for (const Pods& each : pods_) policy.require_no_fault_in(each.pod, "Pod");
  }
  std::size_t size() const { return size_; }
  bool has(const std::string& qualified_name) const { return names_.contains(qualified_name); }

  /// Pending pods that other schedulers have nominated to nodes. They get no decision.
  std::vector<const Pod*> foreign_nominees;
  bool with_stored_pods = false;
  bool with_missing_replicas = false;
  bool is_dry_run = false;
  Preemption preemption = Preemption::kOff;
  bool reclaims = false;
  Improver improve;  ///< May be empty.
  /// Set by a scheduler that runs on a cluster. Bookings then count from this time, victims stay until they are
  /// removed, and a pod that the policy cannot judge gets a reason instead of failing the batch.
  std::optional<Time> live_time;

 private:
  std::vector<Pods> pods_;
  NameSet names_;
  std::size_t size_ = 0;
};

}  // namespace stowage::host
