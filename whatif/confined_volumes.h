#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/cluster.h"

namespace stowage::whatif {

inline constexpr std::uint32_t kNoDomain = UINT32_MAX;

/// For each of so many domains, the keys of the bound claims whose volumes can be reached from its nodes alone, sorted.
/// `domain_of` has each node's domain, or `kNoDomain`.
std::vector<std::vector<std::string>> claims_confined_to_domains(const Cluster& cluster,
                                                                 std::span<const std::uint32_t> domain_of,
                                                                 std::size_t domains);

}  // namespace stowage::whatif
