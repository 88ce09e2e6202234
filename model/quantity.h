#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stowage {

/// An exact amount in thousandths of a unit. An exbibyte of those needs more than 64 bits.
using Thousandths = __int128;

/// Parses a Kubernetes quantity ("250m", "1.5Gi", "1e3") in exact arithmetic. The magnitude is rounded up to a
/// thousandth and capped at 2^63 - 1 units. Returns nothing if the text is no quantity.
std::optional<Thousandths> parse_quantity(std::string_view text);

/// Both cap at 2^63 - 1.
std::int64_t to_thousandths(Thousandths amount);
std::int64_t round_up_to_units(Thousandths amount);

/// Parses all of `text` as a base-10 integer with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);

}  // namespace stowage
