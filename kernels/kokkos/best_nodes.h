#pragma once

#include <span>
#include <vector>

#include "kernels/types.h"

namespace stowage::kernels {

/// Keeps the best few of a stream of nodes. They come in ascending order, so a node must beat, not just equal, the
/// worst merit that is kept, and merits alone are ever compared.
class BestNodes {
 public:
  void reset(std::uint32_t depth);

  /// At most `kBlockNodes` at a time.
  void offer(std::span<const NodeId> nodes, const Merit* merits);

  /// Writes the keys of the best `depth` nodes that have any merit.
  void write(Key* keys);

 private:
  void prune();

  std::vector<Merit> merits_;
  std::vector<NodeId> nodes_;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  Merit bar_ = 0;
};

}  // namespace stowage::kernels
