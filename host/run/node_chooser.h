#pragma once

#include "host/merge/window.h"
#include "host/run/gpu_chooser.h"
#include "host/run/node_trial.h"
#include "host/run/stale_nodes.h"

namespace stowage::host {

/// Finds a pod's best node: from its class's view where it can, and otherwise by trying its nodes one by one.
class NodeChooser {
 public:
  using Choice = ClassView::Choice;

  NodeChooser(RunState& state, Window& window) : state_(state), window_(window) {}

  /// The window must have scanned the pod's class, if that needs a scan. `trial` is the pending pod's, to check the
  /// backend's offer.
  Choice choose(const PendingPod& pending, NodeTrial& trial);
  /// Needs no window.
  Choice choose_by_trial(const PendingPod& pending);

  bool has_feasible_node(const PendingPod& pending);

  /// The best `most` nodes. It opens a window of its own, and leaves the reason to the caller.
  Ranking rank(const PendingPod& pending, std::size_t most);

 private:
  struct Follower {
    StaleNodes stale_nodes;
    Meters::Watermark policy;
  };

  /// The nodes before this place in its rotation are closed to a class, until there has been another opening.
  struct Bookmark {
    std::uint64_t place = 0;
    std::size_t openings = 0;
  };

  static bool suits_view(const PendingPod& pending);
  Choice choose_from_view(const PendingPod& pending);
  void update_closed_nodes(const PendingPod& pending);

  /// Null unless the pod takes its nodes in turn.
  const Rotation* rotation_of(const PendingPod& pending);
  Choice choose_in_turn(const PendingPod& pending, const Rotation& rotation);
  /// A group for each feasible node, scored if there are several.
  std::span<ScoredGroup> try_candidates(const PendingPod& pending);
  bool is_better(const ScoredGroup& a, const ScoredGroup& b) const;

  RunState& state_;
  Window& window_;
  GpuChooser gpu_chooser_{state_};
  absl::flat_hash_map<const ClosedNodes*, Follower> followers_;
  absl::flat_hash_map<ClassId, Bookmark> bookmarks_;  ///< By class.
  std::vector<NodeId> stale_;
  std::vector<ScoredGroup> scored_groups_;
};

}  // namespace stowage::host
