// Which nodes to add so that the pending pods fit, at the least cost.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whatif/drain.h"
#include "whatif/market.h"
#include "whatif/mix_search.h"

namespace stowage::whatif {

struct MixOptions {
  Minimize minimize = Minimize::kCost;
  /// Unless it is hit, the answer does not depend on the machine. The first mix that works is sought beyond it.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  double effort = 1;  ///< Scales the number of mixes that are run. At 1, a large search takes about ten seconds.
  std::function<void(std::uint64_t, std::uint64_t)> report_progress;  ///< With mixes run, and the most. May be empty.
};

struct MixAnswer {
  struct Purchase {
    std::uint32_t offer = 0;  ///< Of the market, whose `add` takes it and each of the names.
    std::string type;
    std::string pool;  ///< Empty if there are no NodePools.
    double price = 0;  ///< Of one.
    std::vector<Node> nodes;
  };

  struct LeftOut {
    std::string pod;
    std::string workload;  ///< The pod's own name if it has no controller.
    std::string reason;
  };

  std::int64_t nodes() const;
  double cost() const;
  bool helps_all() const { return left_out.empty() && (!drain || drain->stranded() == 0); }

  Minimize minimize = Minimize::kCost;
  std::vector<Purchase> purchases;
  bool is_priced_by_cpu = false;
  /// In nodes or in money. No mix below it holds the pods that this one places, wherever they are put.
  double bound = 0;
  bool is_best = false;  ///< Every better mix has been run or ruled out.
  bool hit_time_limit = false;
  std::uint64_t mixes_run = 0;
  std::uint32_t pods = 0;
  std::vector<LeftOut> left_out;
  std::optional<DrainAnswer> drain;
};

/// For the cluster's own pending pods and `further` ones. Each of `trials` must be of the market's cluster as it is now
/// and evict nobody, and they may differ in their seeds. The mix works in all, and they are left as they were.
MixAnswer find_mix(std::span<host::Trials* const> trials, Market& market, std::span<const Replicas> further,
                   const MixOptions& options, Warnings& warnings);

}  // namespace stowage::whatif
