// Mixes for a scheduler that takes the pods in order and fills all nodes evenly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "optimize/purchase.h"
#include "whatif/mix_problem.h"

namespace stowage::whatif {

/// When 90% of the queue has been placed, each node has about a tenth of its room left. Pods that come then and may use
/// only some nodes need ten times their requests there, or, if they keep to one a host, as many nodes of ten times
/// their size. This buys the cheapest nodes for all such needs, and learns from runs where it was too hopeful.
class MixForecast {
 public:
  /// The problem must outlive it. `costs` is by choice.
  MixForecast(const MixProblem& problem, std::span<const double> costs);

  Mix propose();
  /// From a run of the last proposal, by kind.
  void learn(std::span<const double> missing);
  /// Forgets some of what it has learnt, after a proposal has worked.
  void dare_more();

 private:
  /// Kinds that the same NodePools admit, and that ask for the same resources.
  struct Group {
    std::vector<bool> bins;
    std::vector<bool> dimensions;
    Demand::Amounts requests;  ///< With those of the groups that can use no other bins.
    double pods = 0;           ///< Likewise.
    std::size_t first_need = 0;
    std::size_t end_need = 0;
    double slack = 0;  ///< The share by which its nodes exceed its requests.
  };

  /// Like pods that come together.
  struct Wave {
    std::uint32_t kind = 0;
    double count = 0;
    double margin = 0;                    ///< In pods.
    std::vector<Demand::Amounts> before;  ///< By admission: the share of its pods' requests that has come already.
  };

  const MixProblem::Choice& choice_of(std::size_t bin) const { return problem_.choices[bins_[bin].front()]; }
  void form_groups();
  void add_needs_of(Group& group);
  void form_waves();
  void update_needs();
  double fractional_cost();
  void adjust_slack(Group& group);

  const MixProblem& problem_;
  std::vector<std::vector<std::uint32_t>> bins_;  ///< Of choices.
  std::vector<double> costs_;                     ///< By bin.
  std::vector<Group> groups_;
  std::vector<std::size_t> main_groups_;  ///< By bin: the largest group that can use it.
  std::vector<Wave> waves_;
  std::vector<optimize::Need> needs_;  ///< Of the groups, of the limits, and then one for each wave.
  std::vector<double> requests_;       ///< By need of a group, without its slack.
  std::vector<double> counts_;         ///< By bin, in the last solution.
  std::size_t proposals_ = 0;
};

}  // namespace stowage::whatif
