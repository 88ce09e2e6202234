// The answer of `consolidate`.
#pragma once

#include <string>

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/consolidate.h"

namespace stowage::whatif {

/// Unless `lists_all`, it fits on a screen.
void write_table(const ConsolidationAnswer& answer, bool lists_all, io::Output& out);
io::Json::Members members_of(const ConsolidationAnswer& answer);
io::Report report_of(const ConsolidationAnswer& answer);
/// For a POSIX shell.
void write_script(const ConsolidationAnswer& answer, io::Output& out);

/// The sentences that the table starts with.
std::string headline_of(const ConsolidationAnswer& answer);
/// Such as "pool=web,tier=a".
std::string describe_as_selector(const Labels& labels);

}  // namespace stowage::whatif
