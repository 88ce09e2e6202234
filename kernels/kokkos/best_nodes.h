#pragma once

#include <span>
#include <vector>

#include "kernels/types.h"

namespace stowage::kernels {

/// Keeps the best few of a stream of nodes, by their merits as `Value`s. They come in ascending order, so a node must
/// beat, not just equal, the worst that is kept, and rows are never compared.
template <class Value>
class BestNodes {
 public:
  void reset(std::size_t depth);

  /// What a node must exceed to be kept.
  Value bar() const { return bar_; }

  /// At most `kBlockNodes` at a time, and `values` must be that long. They are whole numbers, and those of 0 are never
  /// kept.
  void offer(std::span<const NodeId> nodes, const Value* values);

  /// Writes the keys of the best `depth` nodes, or of all if there are fewer.
  void write(Key* keys);

 private:
  void prune();

  std::vector<Value> values_;
  std::vector<NodeId> nodes_;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  Value bar_ = 0;
};

}  // namespace stowage::kernels
