#pragma once

#include "host/run/run_state.h"
#include "model/usage.h"
#include "optimize/device_counts.h"

namespace stowage::optimize {

using namespace host;  // The optimiser works on a run of the engine.

/// The nodes that preemptors must keep.
using Homes = std::map<PodIndex, NodeId>;

/// A backlog as vector packing: resources, and the rules that look at a node alone. Other rules only narrow it.
struct Problem {
  using Vector = absl::InlinedVector<std::int64_t, 4>;  ///< By dimension.

  /// Pods that are interchangeable.
  struct Kind {
    std::vector<PodRange> ranges;
    std::int64_t count = 0;
    Vector size;        ///< No less than a pod needs or holds,
    Vector least_size;  ///< and no more.
    std::uint32_t mask = 0;
    std::int64_t most_on_a_node = INT32_MAX;
    /// Whether all its rules seem to be here, so that its pods can be moved about without the engine.
    bool is_movable = false;
    double bulk = 0;  ///< Its size as one number.

    const QueueEntry& entry() const { return *ranges.front().entry; }
    bool belongs_to_nodes() const { return belongs_to_its_node(*entry().pod, entry().workload); }
  };

  /// Of the pods that `chosen` places, or of all if that is null. `in_use` is by node index.
  Problem(RunState& state, const Plan* chosen, const std::vector<bool>& in_use, Homes preemptors);

  std::size_t dimensions() const { return columns.size() + (devices ? 1 : 0); }
  /// What a pod needs of each dimension, or holds if that is more.
  Vector size_of(const PodRange& range, const PackedCluster& cluster) const;
  std::span<const std::int64_t> room_of(NodeId node) const {
    return std::span(room).subspan(node * dimensions(), dimensions());
  }
  bool allows(const Kind& kind, NodeId node) const { return masks[kind.mask][node]; }

  NodeId nodes{};
  std::vector<std::uint32_t> columns;   ///< The engine's, by dimension.
  std::optional<DeviceCounts> devices;  ///< The last dimension.
  std::vector<std::int64_t> room;       ///< By node and dimension. Never negative.
  std::vector<double> scale;            ///< By dimension: one over the mean room of the nodes that have any.
  std::vector<bool> is_in_use;
  std::vector<std::vector<bool>> masks;
  std::vector<Kind> kinds;
  Homes homes;
  std::vector<PodRange> fixed;  ///< Pods that are held or nominated to one node, have a home, or are in a nested gang.
                                ///< They are not among the kinds.

 private:
  void group_pods(PackedCluster& cluster, const Plan* chosen);
  void measure(PackedCluster& cluster);
  void draw_masks(PackedCluster& cluster);
};

}  // namespace stowage::optimize
