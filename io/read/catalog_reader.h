// Reads `--prices` and `--catalog`. docs/cost.md has the columns. All throw InputError.
#pragma once

#include <string_view>
#include <vector>

#include "io/read/source.h"
#include "whatif/instance_types.h"

namespace stowage::io {

std::vector<whatif::InstanceType> read_prices(const Source& source);
std::vector<whatif::InstanceType> read_catalog(const Source& source, Warnings& warnings);

/// Such as "cpu=100m,memory=1Gi". With `permille`, an amount may be a percentage, and then goes there.
Amounts parse_amounts(std::string_view text, Amounts* permille = nullptr);

}  // namespace stowage::io
