// A mix as a linear programme, for a bound and for first guesses.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "optimize/covering.h"
#include "whatif/mix_problem.h"

namespace stowage::whatif {

/// The open choices. Those that differ only in their domain share a bin.
std::vector<std::vector<std::uint32_t>> bins_of_choices(const MixProblem& problem, const std::vector<bool>& is_open);

/// What every mix that holds some pods must have, however the pods are placed.
class MixBound {
 public:
  /// `pods` is by kind, and `costs` by choice.
  MixBound(const MixProblem& problem, std::span<const double> pods, std::span<const double> costs);

  double cost() const { return cover_.bound; }
  /// What such a node can do for the pods, in the units of the costs. It is about its cost if it is a good buy.
  double worth_of(std::uint32_t choice) const { return cover_.worths[bin_of_[choice]]; }
  double needed_worth() const { return cover_.needed_worth * (1 - 1e-9); }
  /// False if it cannot, which saves a run.
  bool might_hold(const Mix& mix) const;

 private:
  optimize::Covering covering_;
  std::vector<std::size_t> bin_of_;  ///< By choice.
  optimize::Cover cover_;
};

struct Guess {
  /// The room that each node is expected to leave unused, in pods of the mean size.
  double waste = 0;
  /// Whether the pods are extra to a mix, and so cannot count on the cluster's own nodes.
  bool is_extra = false;
  /// If set, only choices in this domain are taken.
  std::optional<std::uint32_t> domain;
  /// The nodes are multiplied by it.
  double factor = 1;
};

/// `mix` and about the cheapest nodes for `pods`, as far as the NodePools allow. They are spread over the domains that
/// have the same price.
Mix add_nodes_for(std::span<const double> pods, Mix mix, const MixProblem& problem, std::span<const double> costs,
                  const Guess& guess);

}  // namespace stowage::whatif
