// Asks the scheduler what it makes of a mix.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "whatif/mix_problem.h"

namespace stowage::whatif {

struct MixRun {
  struct AddedNode {
    std::uint32_t choice = 0;
    Demand::Amounts load;  ///< Beside its DaemonSet pods.
    bool is_empty = true;
  };

  static constexpr std::uint32_t kNowhere = UINT32_MAX;
  static constexpr std::uint32_t kOwnNode = UINT32_MAX - 1;

  Mix mix;
  std::uint32_t unplaced = 0;  ///< Leaves out the added nodes' own pods.
  std::vector<double> placed;  ///< By kind.
  std::vector<AddedNode> nodes;
  /// By kind, and by its pods in the order of the queue: a position in `nodes`, or one of the two constants.
  std::vector<std::vector<std::uint32_t>> seats;
};

class MixRunner {
 public:
  /// The arguments must outlive it. `first` is of a run without added nodes.
  MixRunner(const MixProblem& problem, Market& market, std::span<const Replicas> further, const Backlog& first);

  /// Of so many nodes of the choice. The cluster has none of them.
  std::vector<std::string> names_for(std::uint32_t choice, std::int64_t count) const;

  /// Calls `look` while the mix's nodes are in the cluster, and leaves the cluster as it was.
  void run(const Mix& mix, host::Trials& trials, Warnings& warnings, const std::function<void(host::Placement&)>& look);
  MixRun run(const Mix& mix, host::Trials& trials);

 private:
  const MixProblem& problem_;
  Market& market_;
  std::span<const Replicas> further_;
  std::size_t own_nodes_;
  std::set<std::string> taken_names_;
};

}  // namespace stowage::whatif
