#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "host/pack/bound_pods.h"
#include "host/pack/node_table.h"
#include "host/rules/class_core.h"
#include "host/rules/gpu_sharing/fragmentation.h"
#include "model/plan.h"

namespace stowage::host {

/// Who holds which cards during one run, and what the policy makes of each node.
class GpuLedger {
 public:
  /// The arguments must outlive it.
  GpuLedger(const Backlog& backlog, const NodeTable& nodes, const BoundPods& bound_pods);

  GpuPolicy policy() const { return policy_; }
  CardOrder order() const { return card_order_of(policy_); }
  const GpuRoom& room(NodeId node) const { return sites_[node].room; }
  /// The nodes whose rooms or scores have changed, in order.
  std::span<const NodeId> log() const { return log_; }

  /// The policy's, for a pod that fits the node. `request` is null if it wants no GPU.
  std::int64_t score(NodeId node, const GpuRequest* request, std::int64_t cpu) {
    return best_offer(node, request, cpu).score;
  }
  GpuHolding choose(NodeId node, const GpuRequest& request, std::int64_t cpu);

  /// Of a pod that is on the node, or was last on it. Null if it wants no GPU.
  const GpuHolding* holding_of(const PodOnNode& pod, NodeId node) const;
  /// For the pod's next stay on a node. Returns what it had on its last.
  GpuHolding assign(PodIndex pod, GpuHolding holding) { return std::exchange(placed_[pod], std::move(holding)); }
  void count(const PodOnNode& pod, NodeId node, int sign);

  void add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const;

 private:
  struct Site {
    GpuRoom room;
    std::int64_t free_cpu = 0;  ///< Negative if the node is overfilled.
    const RunningGpuPods* running = nullptr;
    std::vector<BoundPod> running_pods;  ///< Those that want GPUs.
    Fragmentation::Prospects prospects;
    bool has_prospects = false;
  };

  struct Offer {
    std::int64_t score = INT64_MIN;
    GpuHolding holding;
  };

  Offer best_offer(NodeId node, const GpuRequest* request, std::int64_t cpu);
  std::int64_t score_with(Site& site, const GpuHolding& holding, std::int64_t cpu);

  const Backlog& backlog_;
  const NodeTable& nodes_;
  GpuPolicy policy_ = backlog_.cluster().gpu_policy;
  std::deque<NodeGpus> layouts_;
  std::deque<RunningGpuPods> running_;
  std::vector<Site> sites_;  ///< By row.
  absl::flat_hash_map<PodIndex, GpuHolding> placed_;
  std::optional<Fragmentation> fragmentation_;
  std::vector<NodeId> log_;
};

}  // namespace stowage::host
