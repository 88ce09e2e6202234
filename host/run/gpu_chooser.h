#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "host/run/node_trial.h"

namespace stowage::host {

/// Finds the best node of a pod that `--gpu-policy` scores. Such a score depends on the pod and the node alone, so like
/// pods share a table of scores, in which only the nodes that have changed are scored again.
class GpuChooser {
 public:
  explicit GpuChooser(RunState& state) : state_(state) {}

  static bool is_for(const PendingPod& pending) { return part_of<GpuSharing>(pending.needs).is_scored; }

  /// `kNoNode` if none is feasible.
  NodeId choose(const PendingPod& pending);
  /// The node must be feasible.
  std::int64_t score(const PendingPod& pending, NodeId node);

 private:
  static constexpr std::int32_t kUnfit = INT32_MIN;
  static constexpr std::size_t kBlockRows = 64;

  struct Table {
    std::vector<std::int32_t> scores;  ///< By row. `kUnfit` if its labels, taints, resources or GPUs rule it out.
    std::vector<std::int32_t> best_by_block;
    std::size_t log_read = 0;
  };

  const Table& table_for(const PendingPod& pending);
  std::int32_t score_if_fit(const PendingPod& pending, NodeId node);
  GpuLedger& ledger() { return state_.cluster().rules().rule<GpuSharing>().ledger(); }

  RunState& state_;
  absl::flat_hash_map<std::tuple<const StaticSignature*, const kernels::Demand*, const GpuRequest*, std::int64_t>,
                      Table>
      tables_;
  std::vector<std::uint64_t> stale_;  ///< A word for each block, and a bit for each row.
};

}  // namespace stowage::host
