#pragma once

#include <functional>
#include <span>
#include <vector>

#include "whatif/upgrade.h"

namespace stowage::whatif {

/// One attempt to replace the nodes of a pool, wave after wave. The caller keeps its steps or rolls them back.
class PoolRollover {
 public:
  struct Options {
    std::int64_t surge = 0;
    std::int64_t unavailable = 0;  ///< The two are not both 0.
    bool stops_at_obstacle = false;
    bool lists_moves = false;
    std::function<void(std::size_t nodes_replaced)> report_progress;
  };

  /// Each template has the name of the node that its copy replaces.
  PoolRollover(Rehearsal& cluster, std::span<const NodeTemplate> nodes, Options options);

  bool works() const { return obstacles.empty(); }
  /// Whether it has met an obstacle that no surge would lift.
  bool is_hopeless() const { return is_hopeless_; }

  std::vector<Wave> waves;
  std::vector<Obstacle> obstacles;
  Warnings warnings;

 private:
  /// What is known of a replacement.
  struct Note {
    std::size_t wave = 0;
    std::optional<std::size_t> obstacle;
  };

  bool must_stop() const { return options_.stops_at_obstacle && !works(); }
  void run_wave(std::span<const NodeTemplate> nodes);
  void bring_up(std::span<const NodeTemplate> nodes, std::size_t position);
  void force_out(std::vector<Rehearsal::Slot>& pods);
  void note_obstacles(std::span<const NodeTemplate> nodes);
  Obstacle obstacle_of(const Replacement& replacement, std::span<const NodeTemplate> nodes) const;
  void forget_settled_pods();

  Rehearsal& cluster_;
  Options options_;
  Replacements replacements_;
  std::vector<Note> notes_;  ///< For the first so many replacements.
  bool is_hopeless_ = false;
};

}  // namespace stowage::whatif
