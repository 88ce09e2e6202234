// Fragmentation Gradient Descent (Weng et al., USENIX ATC 2023).
#pragma once

#include <cstdint>
#include <vector>

#include "model/gpu_policy.h"

namespace stowage::host {

/// Scores the change in the free GPU that typical pods cannot use. It looks only at the cards that a pod changes, and
/// at the requests that the node can still serve.
class Fragmentation {
 public:
  /// What the typical shapes can use of one node as it stands.
  struct Prospects {
    struct OfRequest {
      std::uint32_t request = 0;
      std::int32_t spare_cards = 0;  ///< Those with room, beyond the ones that it needs.
      std::uint64_t cards = 0;       ///< A bit for each that has room.
      std::int64_t usable = 0;       ///< The free thousandths of those.
    };

    std::vector<OfRequest> by_request;
    std::int64_t usable = 0;  ///< Summed over the typical pods.
  };

  explicit Fragmentation(TypicalShapes typical);

  void find_prospects(const GpuRoom& room, std::int64_t free_cpu, Prospects& prospects) const;
  /// `after` is `before` with one more pod, and `free_cpu` is what that leaves.
  std::int64_t score(const Prospects& prospects, const GpuRoom& before, const GpuRoom& after,
                     std::int64_t free_cpu) const;

 private:
  /// The typical shapes with one request.
  struct Shapes {
    const GpuRequest* request = nullptr;
    std::vector<std::pair<std::int64_t, std::int64_t>> pods_by_cpu;  ///< By rising cpu.

    std::int64_t pods_within(std::int64_t cpu) const;
  };

  TypicalShapes typical_;
  std::vector<Shapes> by_request_;
};

}  // namespace stowage::host
