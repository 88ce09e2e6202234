#include "whatif/growing_cluster.h"

#include <algorithm>

namespace stowage::whatif {

GrowingCluster::GrowingCluster(Input input, const Cluster& templates, Warnings& warnings)
    : input_(std::move(input)), templates_(factory_.read(templates, warnings)) {}

void GrowingCluster::begin(host::PlaceOptions options, Warnings& warnings) {
  options.preemption = Preemption::kOff;
  trials_.emplace(input_.cluster, input_.profiles, options, warnings);
}

void GrowingCluster::set_added_nodes(std::int64_t added) {
  if (added < std::ssize(marks_)) {
    trials_->journal().roll_back(marks_[added]);
    marks_.resize(added);
  }
  for (std::int64_t number = std::ssize(marks_); number < added; ++number) {
    marks_.push_back(trials_->journal().mark());
    const NodeTemplate& next = templates_[number % templates_.size()];
    factory_.add(next, name_of_copy(next.shape, number), *trials_);
  }
}

std::vector<Replicas> GrowingCluster::misfits() const {
  std::vector<Replicas> all;
  for (std::size_t shape = 0; shape < std::min(templates_.size(), marks_.size()); ++shape) {
    for (Replicas daemons : templates_[shape].misfits) {
      for (std::size_t number = shape; number < marks_.size(); number += templates_.size())
        daemons.pinned_to.push_back(static_cast<NodeIndex>(own_nodes_ + number));
      daemons.count = static_cast<std::uint32_t>(daemons.pinned_to.size());
      all.push_back(std::move(daemons));
    }
  }
  return all;
}

}  // namespace stowage::whatif
