// Mixes that are like one that has been run.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "whatif/mix_relaxation.h"
#include "whatif/mix_runs.h"

namespace stowage::whatif {

double cost_of(const Mix& mix, std::span<const double> costs);
std::int64_t nodes_in(const Mix& mix);
Mix without_empty_nodes(const MixRun& run);

/// The random numbers are the same on every machine.
class MixNeighbours {
 public:
  /// The arguments must outlive it.
  MixNeighbours(const MixProblem& problem, const MixBound& bound, std::span<const double> costs);

  /// Without its empty nodes, and with each other one as cheap as its pods allow.
  Mix trimmed(const MixRun& run) const;

  /// One that costs at most `budget`. It moves money toward the nodes that could take the `missing` pods, by kind.
  /// `boldness` is about how many nodes change.
  Mix draw(const MixRun& run, std::span<const double> missing, double budget, std::size_t boldness);

 private:
  using Family = std::vector<std::uint32_t>;  ///< The choices of one admission and domain, the cheapest first.

  struct Slot {
    std::uint32_t choice = 0;
    double idle_share = 0;  ///< Of the resource that it has least left of.
    bool is_new = false;
  };

  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool serves(std::uint32_t choice) const { return focus_ && problem_.most_on(problem_.choices[choice], *focus_) > 0; }

  void choose_focus(const MixRun& run, std::span<const double> missing);
  std::optional<std::uint32_t> pick(const Family& family, double least_cost, double most_cost, bool must_serve);
  std::size_t pick_donor();
  void put(std::optional<std::uint32_t> choice);
  std::uint32_t take(std::size_t slot);
  void help();
  void reshape();
  void save(double excess);
  void spend(double money);

  const MixProblem& problem_;
  const MixBound& bound_;
  std::span<const double> costs_;
  std::vector<Family> families_;
  std::vector<std::size_t> family_of_;  ///< By choice.
  std::mt19937_64 random_;
  // Of the mix that is being drawn.
  std::vector<Slot> slots_;
  double cost_ = 0;
  std::optional<std::uint32_t> focus_;  ///< A kind that has missing pods.
  std::vector<std::size_t> helpful_families_;
};

}  // namespace stowage::whatif
