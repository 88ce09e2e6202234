// Finds a plan by counting, and corrects it by exact runs until it passes every trial.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "whatif/consolidation/plan_runner.h"
#include "whatif/consolidation/proposer.h"

namespace stowage::whatif::consolidation {

/// So many trials show well enough whether a tight fit holds, and no margin is asked for.
inline constexpr std::uint32_t kThoroughTrials = 16;

/// A plan that has passed every trial.
struct Confirmed {
  Moves moves;
  Trial first_trial;
  std::vector<std::optional<Stay>> failures;  ///< By node: why its removal has failed, if it was tried.
};

class Search {
 public:
  /// The references must outlive it.
  Search(const Census& census, const Substitutes& substitutes, Limits& limits, PlanRunner& runner, std::uint32_t trials)
      : census_(census), substitutes_(substitutes), limits_(limits), runner_(runner), trials_(trials) {}

  /// Leaves the plan's moves taken from the limits.
  Confirmed run();
  /// Whether every cheaper set of nodes has been tried.
  bool was_exhaustive() const { return was_exhaustive_; }

 private:
  void choose_order();
  void propose(Proposer& proposer, double reserve, bool replaces) const;
  Confirmed search_from(double reserve, bool replaces);
  bool correct(Proposer& proposer, std::uint32_t trial, bool wants_margin);
  bool extend(Proposer& proposer, bool wants_margin, bool replaces);
  Confirmed confirm(Proposer& proposer, std::uint32_t first);
  std::optional<Stay> try_instead(Moves moves, Confirmed& best);
  void try_all_sets(Confirmed& best);
  void try_each_node(Confirmed& best);
  bool is_better(const Moves& a, const Moves& b) const;

  const Census& census_;
  const Substitutes& substitutes_;
  Limits& limits_;
  PlanRunner& runner_;
  std::uint32_t trials_;
  std::vector<NodeIndex> order_;
  Trial first_trial_;  ///< Its last run.
  std::size_t blames_for_outage_ = 1;
  bool was_exhaustive_ = false;
};

}  // namespace stowage::whatif::consolidation
