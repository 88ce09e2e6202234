// A CUDA thread block made of CPU threads, and a device memory that can run out.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace stowage::emulation {

struct Position {
  struct Index {
    unsigned x = 0;
  };
  Index thread;
  Index block;
};
inline thread_local Position position;

/// Runs the blocks one after another, all threads of each at once.
void run_blocks(unsigned blocks, int threads, const std::function<void()>& kernel);

void sync_block();

/// Every thread's value. The result is valid until the caller's next exchange.
std::span<const std::uint64_t> exchange_in_block(std::uint64_t value);
std::span<const std::uint64_t> exchange_in_warp(std::uint64_t value);

struct Memory {
  std::size_t capacity = std::size_t{1} << 30;
  std::size_t overstated = 0;  ///< Reported as free, as if another process took it afterwards.
  std::size_t used = 0;
  std::size_t peak = 0;
  std::size_t refusals = 0;
};
inline Memory memory;

}  // namespace stowage::emulation
