// Stands in for kernels/cuda/device.cuh, so that the CUDA backend's own source runs without a device: a CPU thread for
// each CUDA thread, barriers for the collectives, and Thrust's host system. It checks logic and races, not speed.
#pragma once

#include <algorithm>
#include <atomic>
#include <new>
#include <string>

#include "kernels/types.h"
#include "model/errors.h"
#include "tests/emulation/thread_block.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names.
#undef __global__
#undef __device__
#undef __shared__
#define __global__ inline
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
#define threadIdx (stowage::emulation::position.thread)
#define blockIdx (stowage::emulation::position.block)

namespace stowage::kernels::gpu {

inline void __syncthreads() { emulation::sync_block(); }

inline int __syncthreads_count(bool condition) {
  const auto votes = emulation::exchange_in_block(condition ? 1 : 0);
  return static_cast<int>(std::ranges::count(votes, 1));
}

inline std::uint32_t atomicAdd(std::uint32_t* counter, std::uint32_t amount) {
  return std::atomic_ref(*counter).fetch_add(amount, std::memory_order_relaxed);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Smaller blocks than a GPU's, since a barrier costs a context switch for each thread.
#ifndef STOWAGE_EMULATED_THREAD_BITS
#define STOWAGE_EMULATED_THREAD_BITS 6
#endif
inline constexpr int kSelectThreadBits = STOWAGE_EMULATED_THREAD_BITS;
inline constexpr int kScoreThreads = std::min(128, 1 << kSelectThreadBits);

inline void* allocate(std::size_t bytes) {
  emulation::Memory& memory = emulation::memory;
  if (memory.used + bytes > memory.capacity) {
    ++memory.refusals;
    throw std::bad_alloc();
  }
  memory.used += bytes;
  memory.peak = std::max(memory.peak, memory.used);
  return ::operator new(bytes);
}

inline void deallocate(void* memory, std::size_t bytes) noexcept {
  emulation::memory.used -= bytes;
  ::operator delete(memory);
}

inline std::string device_name() { return "emulated"; }

inline std::size_t free_bytes() {
  return emulation::memory.capacity - emulation::memory.used + emulation::memory.overstated;
}

template <class Arguments>
void launch(void (*kernel)(Arguments), unsigned blocks, int threads, const Arguments& arguments) {
  emulation::run_blocks(blocks, threads, [&] { kernel(arguments); });
}

inline void wait_for_kernels() {}

inline Key warp_max(Key value) {
  const Key largest = std::ranges::max(emulation::exchange_in_warp(value));
  return threadIdx.x % 32 == 0 ? largest : UINT64_MAX;  // Undefined on a GPU, so wrong here.
}

inline std::uint32_t warp_count(bool condition) {
  return static_cast<std::uint32_t>(std::ranges::count(emulation::exchange_in_warp(condition ? 1 : 0), 1));
}

template <int kThreads>
std::uint32_t sum_of_lower_threads(std::uint32_t value) {
  std::uint64_t sum = 0;
  for (const std::uint64_t lower : emulation::exchange_in_block(value).first(threadIdx.x)) sum += lower;
  return static_cast<std::uint32_t>(sum);
}

}  // namespace stowage::kernels::gpu
