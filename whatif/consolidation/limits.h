// Sums that every plan must keep within: room, hosts, headroom, evictions and NodePools' limits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whatif/consolidation/substitutes.h"

namespace stowage::whatif::consolidation {

/// Nodes that go, and those that come in their place.
struct Move {
  std::vector<NodeIndex> nodes;
  std::vector<std::uint32_t> substitutes;
};

using Moves = std::vector<Move>;

class Limits {
 public:
  /// What a move is held to beyond what is certainly needed.
  struct Caution {
    /// The share of the cluster that stays free, unless less is free already. A narrower territory keeps half of that.
    double reserve = 0;
    bool heeds_outages = false;  ///< The room outside each domain of `--survive` must do too, which is a guess.
  };

  /// `market` may be null. All but `domains` must outlive it.
  Limits(const Rehearsal& cluster, const Census& census, const Substitutes& substitutes, const Market* market,
         const ConsolidationSettings& settings, std::span<const NodeGroup> domains);

  void take(const Move& move);
  /// Starts over with these moves, less the last of those that exceed a limit.
  void restart(Moves& moves);

  /// The limit that the move would exceed, after those that have been taken.
  std::optional<std::uint32_t> objection_to(const Move& move, Caution caution) const;
  Stay explain(std::uint32_t index) const;
  /// The fewest copies of the substitute with which the nodes can go. Nothing if no number would do.
  std::optional<std::size_t> copies_needed(const std::vector<NodeIndex>& nodes, std::uint32_t substitute,
                                           Caution caution) const;
  /// The largest share of some room that the node's removal uses up, at the start.
  double strain_of(NodeIndex node) const;
  /// How large its largest pod is, beside the room on an average node that the pod may use, at the start.
  double awkwardness_of(NodeIndex node) const;

  /// No plan saves more. Nodes that have a blocker stay.
  double most_saving() const;

 private:
  struct Limit {
    enum class Kind { kRoom, kHosts, kHeadroom, kEvictions, kPool };

    Kind kind = Kind::kRoom;
    std::uint32_t territory = 0;
    std::size_t column = 0;
    std::string domain;  ///< If it is not empty, the limit holds without that domain's nodes.
  };

  /// What a limit has left, or what a move takes of that.
  struct Amount {
    std::uint32_t limit = 0;
    double slack = 0;
    double capacity = 0;  ///< For `kRoom` without a domain: the allocatable, of which the reserve is a share.
  };

  using Uses = std::vector<Amount>;  ///< In order of limit.

  std::uint32_t add_limit(Limit limit, double slack, double capacity = 0);
  void add_room_limits();
  void add_room_limit(std::uint32_t territory, std::size_t column, std::span<const std::pair<NodeIndex, Sizes>> loads);
  void add_host_limit(std::uint32_t territory);
  void add_outage_limits(const NodeGroup& domain);
  void add_headroom_limit(std::size_t column);
  void add_pool_limits();
  Uses uses_of(const Move& move) const;
  double shortfall(const Amount& use, Caution caution) const;
  double reserve_of(std::uint32_t limit, Caution caution) const;
  double gain_from(const Offer& offer, const Limit& limit) const;

  const Rehearsal& cluster_;
  const Census& census_;
  const Substitutes& substitutes_;
  const Market* market_;
  const ConsolidationSettings& settings_;
  std::vector<Limit> limits_;
  std::vector<Amount> at_start_;
  std::vector<Amount> left_;
  std::vector<Sizes> mean_room_;  ///< By territory.
  std::vector<Uses> of_nodes_;
  std::vector<Uses> of_substitutes_;
};

}  // namespace stowage::whatif::consolidation
