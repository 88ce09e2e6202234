#pragma once

#include <string>

#include "io/write/json.h"
#include "whatif/mix.h"

namespace stowage::whatif {

/// The sentences that its table starts with.
std::string headline_of(const MixAnswer& answer);
void write_table(const MixAnswer& answer, io::Output& out);
io::Json::Members members_of(const MixAnswer& answer);

}  // namespace stowage::whatif
