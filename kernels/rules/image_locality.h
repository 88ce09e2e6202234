// ImageLocality. An image is a `Row`: a column of one bit a node, and its size scaled by how many nodes have it.
#pragma once

#include "kernels/rules/resource_block.h"

namespace stowage::kernels {

inline constexpr double kLeastImageBytes = 23 << 20;
inline constexpr double kMostImageBytesPerContainer = 1000 << 20;

struct ImageBits {
  const std::uint32_t* words = nullptr;
  std::size_t words_per_image = 0;

  STOWAGE_PORTABLE double bytes_on(const Row& image, NodeId node) const {
    const std::uint32_t word = (words + image.column * words_per_image)[static_cast<std::int32_t>(node / 32)];
    return (word >> node % 32 & 1) != 0 ? static_cast<double>(image.amount) : 0;
  }
};

STOWAGE_PORTABLE double image_score(double bytes, double most_bytes) {
  const double clamped = bytes < kLeastImageBytes ? kLeastImageBytes : bytes > most_bytes ? most_bytes : bytes;
  return std::floor(100 * (clamped - kLeastImageBytes) / (most_bytes - kLeastImageBytes));
}

}  // namespace stowage::kernels
