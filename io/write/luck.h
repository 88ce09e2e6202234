// What `--trials` adds to an answer.
#pragma once

#include <string>

#include "io/write/json.h"
#include "whatif/seeds.h"

namespace stowage::whatif {

/// Whether the answer depends on luck, in whole sentences. Empty for a single trial.
std::string describe(const Luck& luck);

/// That text and, if the trials differ, a row for each outcome. Writes nothing for a single trial.
void write_table(const Luck& luck, io::Output& out);

/// For the member "trials".
io::Json json_of(const Luck& luck);

}  // namespace stowage::whatif
