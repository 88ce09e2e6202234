#pragma once

#include <cstdint>
#include <string_view>

namespace stowage {

/// The same on every platform and in every release, since `--seed` orders and plan digests rest on it.
/// FNV-1a, with SplitMix64's finaliser before and after so that near seeds and near names land far apart.
constexpr std::uint64_t stable_hash(std::string_view text, std::uint64_t seed = 0) {
  const auto scramble = [](std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  std::uint64_t hash = scramble(seed + 0x9e3779b97f4a7c15);
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return scramble(hash);
}

}  // namespace stowage
