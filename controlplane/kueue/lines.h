// Admits the waiting units, each at its turn.
#pragma once

#include <deque>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "controlplane/kueue/units.h"

namespace stowage::kueue {

/// Why each unit that is in line still waits.
using Waits = absl::flat_hash_map<const Unit*, std::string>;

/// A pod that is admitted out of a divisible unit becomes a unit of its own, at the end of `units`.
Waits admit_in_turn(const Backlog& backlog, const Admissions& admissions, std::size_t queues, std::deque<Unit>& units,
                    Warnings& warnings);

}  // namespace stowage::kueue
