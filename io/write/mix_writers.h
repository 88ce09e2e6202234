#pragma once

#include <string>

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/mix.h"

namespace stowage::whatif {

/// With two to four decimals if it is money, and with as few as it needs if it is cpu.
std::string price_text(double price, bool is_cpu);

/// The sentences that its table starts with.
std::string headline_of(const MixAnswer& answer);
void write_table(const MixAnswer& answer, io::Output& out);
io::Json::Members members_of(const MixAnswer& answer);
/// The caller adds the states of the nodes.
io::Report report_of(const MixAnswer& answer);

}  // namespace stowage::whatif
