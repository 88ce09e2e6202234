#include "host/ledger.h"

namespace stowage::host {

Ledger::Ledger(const kernels::Columns& columns) : all_(columns.resources), latest_(columns.nodes, kUntouched) {
  after_.wide = all_.wide;
}

void Ledger::open(std::size_t expected_changes) {
  for (const NodeId node : distinct_nodes_) latest_[node] = kUntouched;
  nodes_.clear();
  distinct_nodes_.clear();
  if (expected_changes > after_.stride) grow(expected_changes);
}

void Ledger::grow(std::size_t stride) {
  const auto widen = [&](auto& columns) {
    const auto narrow = std::exchange(columns, {});
    columns.resize(all_.columns * stride);
    for (std::size_t column = 0; column < all_.columns && size() > 0; ++column) {
      std::copy_n(&narrow[column * after_.stride], size(), &columns[column * stride]);
    }
  };
  widen(free_before_);
  widen(after_.free);
  widen(after_.allocatable);
  widen(after_.capacity);
  widen(after_.reciprocal);
  after_.resize(all_.columns, stride);
}

void Ledger::note_before(NodeId node) {
  const std::size_t position = nodes_.size();
  if (position == after_.stride) grow(2 * position + 1);
  for (std::size_t column = 0; column < all_.columns; ++column) {
    free_before_[column * after_.stride + position] = all_.free[column * all_.stride + node];
  }
}

void Ledger::note_after(NodeId node) {
  const std::size_t position = nodes_.size();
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
