#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "host/classify/pod_class.h"

namespace stowage::host {

/// Keeps the best node of each class while pods come and go, for classes whose verdict on a node depends on that node
/// alone. A class has a tournament over the keys of each of its cells. It scores the nodes that have changed only when
/// it is next asked, so a class that has no pod to place costs nothing.
class BestNodes {
 public:
  /// `columns` must outlive it, and have no spare rows.
  BestNodes(const kernels::Columns& columns, std::size_t budget_bytes);

  /// The node's free amounts have changed.
  void note_change(NodeId node);
  void close(NodeId node, bool closes);

  /// Where kube-scheduler would put the class's next pod, or `kNoNode`. A node that is not admitted is not asked about
  /// again until it changes or `readmit` is called, which must be before another class is asked about.
  NodeId choose(const PodClass& pod_class, absl::FunctionRef<bool(NodeId)> is_admitted);
  void readmit();

 private:
  static constexpr std::uint32_t kNoPlace = UINT32_MAX;
  static constexpr std::uint32_t kEntrants = 16;  ///< Of one match.

  /// How the keys lie for one set of static rules: the nodes' keys, cell by cell, and then the winners of each round.
  struct Draw {
    struct Cell {
      ScoredGroup group;
      std::uint32_t winner = 0;
    };

    std::vector<Cell> cells;
    std::vector<std::uint32_t> places;   ///< By row.
    std::vector<std::uint32_t> winners;  ///< By match: the place of its winner. The cells' winners come after all.
    std::uint32_t size = 0;
  };

  struct Tournament {
    const Draw* draw = nullptr;
    const kernels::Demand* demand = nullptr;
    std::vector<kernels::Key> keys;
    std::uint64_t changes_read = 0;
  };

  const Draw& draw_for(const StaticSignature& statics);
  Tournament& tournament_of(const PodClass& pod_class);
  void catch_up(Tournament& tournament);
  void score_all(Tournament& tournament) const;
  void score(Tournament& tournament, NodeId node) const;
  static void enter(Tournament& tournament, NodeId node, kernels::Key key);
  NodeId best_of(Tournament& tournament, const PodClass& pod_class, absl::FunctionRef<bool(NodeId)> is_admitted);

  const kernels::Columns& columns_;
  std::size_t budget_bytes_;
  std::size_t held_bytes_ = 0;
  std::vector<NodeId> rows_;
  std::vector<bool> is_closed_;

  std::vector<NodeId> changes_;
  std::uint64_t changes_forgotten_ = 0;
  std::vector<std::uint64_t> latest_;  ///< By row: the number of its last change.

  absl::node_hash_map<const StaticSignature*, Draw> draws_;
  absl::node_hash_map<std::pair<const StaticSignature*, const kernels::Demand*>, Tournament> tournaments_;
  Tournament* current_ = nullptr;
  std::vector<NodeId> refused_;
  std::vector<ScoredGroup> groups_;
};

}  // namespace stowage::host
