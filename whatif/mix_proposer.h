// The cheapest mixes that a forecast expects to work.
#pragma once

#include <span>

#include "whatif/mix_forecast.h"

namespace stowage::whatif {

struct MixAim {
  double price_of_risk = 0;  ///< What it is worth to make success e times as likely.
  Mix near;                  ///< An earlier proposal, or none.
  double inertia = 0;        ///< To give up one of its nodes must save this share of the node's cost.
  double budget = 0;         ///< Exceeded, at most twofold, where the forecast sees little hope within it.
};

/// Keeps to the NodePools' limits. `costs` is by choice.
Mix propose_mix(const MixProblem& problem, MixForecast& forecast, std::span<const double> costs, const MixAim& aim);

}  // namespace stowage::whatif
