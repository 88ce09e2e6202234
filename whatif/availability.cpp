#include "whatif/availability.h"

#include "whatif/drain.h"

namespace stowage::whatif {

Availability::WorkloadId Availability::workload_of(const Pod& pod) {
  const auto [known, is_new] =
      ids_.try_emplace(title_of_workload(pod, owners_), static_cast<WorkloadId>(names_.size()));
  if (is_new) {
    names_.push_back(known->first);
    running_.push_back(0);
  }
  return known->second;
}

}  // namespace stowage::whatif
