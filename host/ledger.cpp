#include "host/ledger.h"

namespace stowage::host {

Ledger::Ledger(const kernels::Columns& columns) : all_(columns.resources), latest_(columns.nodes, kUntouched) {
  after_.wide = all_.wide;
}

void Ledger::open(std::size_t most_changes) {
  for (const NodeId node : distinct_nodes_) latest_[node] = kUntouched;
  nodes_.clear();
  distinct_nodes_.clear();
  if (most_changes <= after_.stride) return;
  after_.resize(all_.columns, most_changes);
  free_before_.resize(after_.free.size());
}

void Ledger::bind(PackedCluster& cluster, const PodClass& pod_class, NodeId node) {
  const std::size_t position = nodes_.size();
  for (std::size_t column = 0; column < all_.columns; ++column) {
    free_before_[column * after_.stride + position] = all_.free[column * all_.stride + node];
  }
  cluster.bind(pod_class.footprint, pod_class.memberships, node);
  for (std::size_t column = 0; column < all_.columns; ++column) {
    const std::size_t from = column * all_.stride + node;
    const std::size_t to = column * after_.stride + position;
    after_.free[to] = all_.free[from];
    after_.capacity[to] = all_.capacity[from];
    after_.reciprocal[to] = all_.reciprocal[from];
    if (all_.wide) after_.allocatable[to] = all_.allocatable[from];
  }
  if (latest_[node] == kUntouched) distinct_nodes_.push_back(node);
  latest_[node] = static_cast<std::uint32_t>(position);
  nodes_.push_back(node);
}

}  // namespace stowage::host
