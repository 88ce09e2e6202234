#pragma once

#include <cstddef>
#include <cstdint>

namespace stowage::io {

inline constexpr std::uint32_t kStreamVersion = 1;

inline constexpr std::size_t kMostMessageBytes = 64 << 20;
inline constexpr std::size_t kMostChanges = 1'000'000;
inline constexpr std::size_t kMostValues = kMostChanges + 100;
inline constexpr int kMostStreams = 64;

/// Chunks stay well below the 4 MiB that gRPC's clients take by default.
inline constexpr std::size_t kChunkBytes = 256 << 10;
inline constexpr std::size_t kMostWarnings = 100;
inline constexpr std::size_t kMostWarningSubjects = 100;

}  // namespace stowage::io
