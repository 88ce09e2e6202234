// What `--trials` adds to an answer.
#pragma once

#include <string>

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/seeds.h"

namespace stowage::whatif {

/// Whether the answer depends on luck, in whole sentences. Empty for a single trial.
std::string describe(const Luck& luck);

/// That text and, if the trials differ, a row for each outcome. Writes nothing for a single trial.
void write_table(const Luck& luck, io::Output& out);

/// The same in a report.
io::Report with_luck(io::Report report, const Luck& luck);

/// For the member "trials".
io::Json json_of(const Luck& luck);

}  // namespace stowage::whatif
