#include "host/ledger.h"

namespace stowage::host {

Ledger::Ledger(PackedCluster& cluster) : cluster_(cluster), latest_(cluster.nodes().size(), kUntouched) {
  after_.wide = cluster.columns().resources.wide;
}

void Ledger::open(std::size_t most_changes) {
  for (const NodeId node : distinct_nodes_) latest_[node] = kUntouched;
  nodes_.clear();
  distinct_nodes_.clear();
  if (most_changes <= after_.stride) return;
  after_.resize(cluster_.columns().resources.columns, most_changes);
  free_before_.resize(after_.free.size());
}

void Ledger::bind(const PodClass& pod_class, NodeId node) {
  const kernels::ResourceColumns& all = cluster_.columns().resources;
  const std::size_t position = nodes_.size();
  for (std::size_t column = 0; column < all.columns; ++column) {
    free_before_[column * after_.stride + position] = all.free[column * all.stride + node];
  }
  cluster_.bind(pod_class.footprint, pod_class.memberships, node);
  for (std::size_t column = 0; column < all.columns; ++column) {
    const std::size_t from = column * all.stride + node;
    const std::size_t to = column * after_.stride + position;
    after_.free[to] = all.free[from];
    after_.capacity[to] = all.capacity[from];
    after_.reciprocal[to] = all.reciprocal[from];
    if (all.wide) after_.allocatable[to] = all.allocatable[from];
  }
  if (latest_[node] == kUntouched) distinct_nodes_.push_back(node);
  latest_[node] = static_cast<std::uint32_t>(position);
  nodes_.push_back(node);
}

}  // namespace stowage::host
