// Kueue's classic preemption: whom a workload evicts to get its quota.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "controlplane/kueue/units.h"

namespace stowage::kueue {

struct Eviction {
  std::vector<Unit*> victims;
  int borrowing_level = 0;  ///< The preemptor's, once they have gone.
};

class Preemptor {
 public:
  Preemptor(const Backlog& backlog, std::size_t queues) : backlog_(backlog), admitted_(queues) {}

  // These follow which units may be evicted.
  void add(Unit& unit);
  void remove(const Unit& unit);

  /// What the queue's object and the run's options allow together.
  ClusterQueue::Victims victims_in_cohort(const ClusterQueue& queue) const;

  /// Victims without which the charges are available, none of them needless. It leaves the quotas as they were.
  std::optional<Eviction> find(const Unit& unit, const Charges& charges) const;

  /// Kueue itself takes any workload of a queue that borrows, even one that is larger than what it has borrowed.
  bool spares_nominal_quota = true;

 private:
  class Search;
  /// The lowest priority first, and then the latest admitted.
  using Admitted = std::map<std::pair<std::int32_t, std::int64_t>, Unit*>;

  const Backlog& backlog_;
  std::vector<Admitted> admitted_;  ///< By ClusterQueue.
};

}  // namespace stowage::kueue
