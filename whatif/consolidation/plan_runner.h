// Carries plans out in a rehearsal, just as their scripts would on a cluster.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "whatif/consolidation/limits.h"

namespace stowage::whatif::consolidation {

/// What one trial has made of a plan.
struct Trial {
  bool passes() const { return failures.empty(); }

  std::vector<std::pair<std::size_t, Stay>> failures;  ///< The positions of moves, and why they fail.
  // These are only of the first trial, and only whole if it passes.
  std::vector<ConsolidationAnswer::Addition> additions;
  std::vector<ConsolidationAnswer::Removal> removals;
  std::vector<NodeUse> after;
  Warnings warnings;
};

/// Drained nodes stay in the cluster, cordoned, until a plan ends. So a node keeps its index throughout.
class PlanRunner {
 public:
  struct Manner {
    /// A drain fails unless room is left for more pods like each of those that it has moved.
    bool wants_margin = false;
    /// If not, the nodes of a move that fails are uncordoned, and the plan goes on.
    bool stops_at_failure = false;
    std::size_t blames_for_outage = 1;  ///< So many moves, if the loss of a domain does more harm than before.
  };

  struct Extension {
    bool wants_margin = false;
    bool is_kept = true;  ///< If it works.
  };

  /// Plans start from the cluster as it is now. The arguments must outlive it.
  PlanRunner(Rehearsal& cluster, const Census& census, const Substitutes& substitutes,
             const ConsolidationSettings& settings, const DisruptionOptions& options);

  /// Each trial breaks ties and orders evictions in its own way. The cluster is left as the plan leaves it.
  Trial run(const Moves& moves, std::uint32_t trial, Manner manner);
  /// Makes one more move after the last run, or says why not and changes nothing.
  std::optional<Stay> extend(const Move& move, Extension how);
  void rewind() { cluster_.roll_back(start_); }

  std::uint64_t evictions_so_far() const { return evictions_; }
  bool is_small_cluster() const { return is_small_cluster_; }

 private:
  using Harm = std::map<std::string, std::vector<Availability::WorkloadId>>;  ///< By domain, the stranded pods'.

  ConsolidationAnswer::Addition add(std::uint32_t substitute, Warnings& warnings);
  void set_leaving(const Move& move, bool is_leaving);
  std::optional<Stay> drain(NodeIndex node, bool wants_margin, ConsolidationAnswer::Removal* record,
                            Warnings& warnings);
  std::optional<Stay> fault_of(const Replacement& replacement) const;
  std::optional<Stay> lack_of_room(NodeIndex node) const;
  bool has_room(Availability::WorkloadId workload, std::optional<NodeIndex> own, std::optional<NodeIndex> except) const;
  Harm find_harm();
  void blame_for_outages(const Moves& moves, const Harm& before, std::size_t most, Trial& trial);

  Rehearsal& cluster_;
  const Census& census_;
  const Substitutes& substitutes_;
  const ConsolidationSettings& settings_;
  const DisruptionOptions& options_;
  Rehearsal::Mark start_;
  bool is_small_cluster_;
  std::vector<bool> was_cordoned_;
  std::vector<bool> is_leaving_;
  std::vector<std::uint32_t> added_;             ///< The substitutes of the nodes beyond the cluster's own.
  std::map<std::uint32_t, Harm> harm_at_start_;  ///< By trial.
  std::uint32_t trial_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace stowage::whatif::consolidation
