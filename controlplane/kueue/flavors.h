// Gives a unit's pod sets their flavors, or says why there are none.
#pragma once

#include <string>

#include "controlplane/kueue/preemption.h"

namespace stowage::kueue {

struct Assignment {
  /// From the worst. `kBlocked` would fit if others were evicted, but has no victims.
  enum class Mode { kNoFit, kBlocked, kEvicts, kFits };

  Mode mode = Mode::kNoFit;
  int borrowing_level = 0;
  Charges charges;
  std::vector<Unit*> victims;

  bool admits() const { return mode >= Mode::kEvicts; }
};

/// Sets the offers of the unit's pod sets. Of a divisible unit it takes one pod.
Assignment assign_flavors(Unit& unit, const Preemptor& preemptor);

/// Sentences that say why the unit, which is in line, is not admitted as things stand.
std::string explain_wait(const Unit& unit, const Preemptor& preemptor);

}  // namespace stowage::kueue
