// The choice of a mix: which offers are worth a look, what each can hold, and what the NodePools allow.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "whatif/market.h"
#include "whatif/mix_demand.h"

namespace stowage::whatif {

/// How many nodes of each of a problem's choices. None has 0.
using Mix = std::map<std::uint32_t, std::int64_t>;

class MixProblem {
 public:
  struct Choice {
    std::uint32_t offer = 0;
    double price = 0;
    Demand::Amounts room;         ///< Beside its DaemonSet pods.
    std::uint32_t admission = 0;  ///< Choices with the same one admit the same pods, and are in the same NodePool.
    std::uint32_t domain = 0;     ///< Choices with the same one agree in the zone and in `Demand::topology_keys`.
    std::vector<std::pair<std::size_t, double>> uses;  ///< Of `limits`.
  };

  /// Some of the cluster's own nodes together.
  struct Vacancy {
    Demand::Amounts room;
    std::vector<double> most;  ///< By kind.
  };

  /// `backlog` is of a run of `trials` as they are now. The market must outlive it.
  MixProblem(const Backlog& backlog, const host::Trials& trials, Market& market, Warnings& warnings);

  const Offer& offer_of(std::uint32_t choice) const { return market_.offers()[choices[choice].offer]; }
  std::size_t admissions() const { return admissions_.size(); }
  bool admits(const Choice& choice, std::uint32_t rules) const { return admissions_[choice.admission][rules]; }
  /// How many pods of the kind one such node takes.
  double most_on(const Choice& choice, std::uint32_t kind) const;

  /// Of each of `limits`.
  std::vector<double> headroom_after(const Mix& mix) const;
  /// By choice: whether one more fits under the limits, and no heavier NodePool takes all pods that it could.
  std::vector<bool> open_choices(const Mix& mix) const;
  /// Whether it keeps to the NodePools' limits and weights.
  bool allows(const Mix& mix) const;

  Demand demand;
  std::vector<Choice> choices;
  std::vector<Vacancy> vacancies;
  std::vector<double> limits;
  std::uint32_t domains = 0;
  bool has_every_offer = true;  ///< Otherwise those are left out that another beats in both size and price.

 private:
  /// What the weights leave to the NodePools while some choices are within their limits.
  struct Claims {
    std::vector<bool> by_choice;
    std::vector<double> pods_by_pool;
  };

  std::vector<Choice> classify_offers();
  void drop_beaten(std::vector<Choice>& all);
  void measure_rooms(std::vector<Choice> all, Warnings& warnings);
  void measure_vacancies(const host::Trials& trials);
  void add_limits(const host::Trials& trials);
  std::vector<bool> within_limits(const Mix& mix) const;
  const Claims& claims_while(const std::vector<bool>& is_within_limits) const;
  void add_claims_of(std::uint32_t kind, const std::vector<bool>& is_within_limits, Claims& claims) const;

  Market& market_;
  const Cluster& cluster_;
  std::vector<std::vector<bool>> admissions_;  ///< By admission and by the demand's rules.
  bool has_weights_ = false;
  mutable std::map<std::vector<bool>, Claims> claims_;
};

}  // namespace stowage::whatif
