// The local rules over a dense block of nodes, on the CPU's vector units. The CPU backend scans with them, and the
// host re-scores the nodes that it has touched.
#pragma once

#include <span>

#include "kernels/local_score.h"

namespace stowage::kernels {

inline constexpr std::size_t kBlockNodes = 256;

/// Sets `merits` to 1 where the class fits and 0 elsewhere, and returns the number of ones.
std::uint32_t fit_block(const DemandTables& tables, const Demand& demand, const ResourceBlock& resources,
                        std::size_t count, Merit* merits);

/// Gives the merits of `nodes`, at most `kBlockNodes` of them, and returns on how many the class fits.
std::uint32_t score_block(const DemandTables& tables, const Demand& demand, const ResourceBlock& resources,
                          std::span<const NodeId> nodes, Merit* merits);

/// The number of nodes that are short of `need`.
std::uint32_t count_short(const Row& need, const ResourceBlock& resources, std::size_t count);

}  // namespace stowage::kernels
