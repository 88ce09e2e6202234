// Chooses moves greedily, among those that the limits allow.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "whatif/consolidation/limits.h"

namespace stowage::whatif::consolidation {

double saving_of(std::span<const Move> moves, const Census& census, const Substitutes& substitutes);
std::size_t evictions_of(std::span<const Move> moves, const Census& census);

/// Several orders in which to try the nodes that have no blocker. The first suits the scheduler best.
std::vector<std::vector<NodeIndex>> rank_nodes(const Census& census, const Limits& limits);

class Proposer {
 public:
  /// Has the last word on a move: says why it fails, or makes it.
  using Judge = std::function<std::optional<Stay>(const Move&)>;

  /// It starts with no moves. The references must outlive it, and nothing else may use `limits` meanwhile.
  Proposer(const Census& census, const Substitutes& substitutes, Limits& limits, std::vector<NodeIndex> order);

  const Moves& moves() const { return moves_; }
  bool removes(NodeIndex node) const { return goes_[node]; }
  /// Why the node's last move has failed, if one has.
  const std::optional<Stay>& failure_of(NodeIndex node) const { return failures_[node]; }

  /// Each tries the nodes that stay, but for moves that have failed. `judge` may be empty.
  void remove_nodes(Limits::Caution caution, const Judge& judge);
  void replace_nodes(Limits::Caution caution, const Judge& judge);

  void drop(std::span<const std::pair<std::size_t, Stay>> failures);
  void forget_failures();
  /// The room that a pod needs is best taken before others have spread over it. So moves that add nodes come first, and
  /// then those with the most awkward pods.
  void put_hardest_first();
  void set_moves(Moves moves);

 private:
  bool offer(const Move& move, const Judge& judge);
  void note_failure(const Move& move, const Stay& why);
  std::optional<Move> best_replacement(std::span<const NodeIndex> group, Limits::Caution caution) const;
  double share_saved_by(const Move& move) const;
  bool fits_each_pod(NodeIndex node, std::uint32_t substitute) const;

  const Census& census_;
  const Substitutes& substitutes_;
  Limits& limits_;
  std::vector<NodeIndex> order_;
  Moves moves_;
  std::vector<bool> goes_;
  std::vector<std::optional<Stay>> failures_;
  /// By node: the least share of their cost that a move which has failed would have saved. The next must save less.
  std::vector<double> ceilings_;
};

}  // namespace stowage::whatif::consolidation
