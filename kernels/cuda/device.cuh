// All that the backend uses of the CUDA runtime and of CUB. tests/emulation/ has a stand-in for this one header, so
// that everything else in this folder also runs without a device.
#pragma once

#include <new>
#include <string>

#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/functional>

#include "kernels/types.h"
#include "model/errors.h"

namespace stowage::kernels::gpu {

inline constexpr int kScoreThreads = 128;
inline constexpr int kSelectThreadBits = 9;

inline void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw DeviceError(std::string(doing) + ": " + cudaGetErrorString(status));
}

inline std::string device_name() {
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "no usable CUDA device");
  check(cudaGetDeviceProperties(&properties, device), "no usable CUDA device");
  if (properties.major < 8) throw DeviceError(std::string(properties.name) + " is older than compute capability 8.0");
  check(cudaFree(nullptr), "starting CUDA");
  return properties.name;
}

inline std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return free;
}

inline void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // Clears it, so that the next launch is not blamed.
    throw std::bad_alloc();
  }
  check(status, "allocating GPU memory");
  return memory;
}

/// After a fault every call fails, this one too, and it runs in destructors.
inline void deallocate(void* memory, std::size_t /*bytes*/) noexcept { cudaFree(memory); }

/// Returns before the kernel has run.
template <class Arguments>
void launch(void (*kernel)(Arguments), unsigned blocks, int threads, const Arguments& arguments) {
  if (blocks == 0) return;
  kernel<<<blocks, threads>>>(arguments);
  check(cudaGetLastError(), "launching a kernel");
}

inline void wait_for_kernels() { check(cudaDeviceSynchronize(), "running a kernel"); }

/// The result is valid in the warp's first lane.
__device__ inline Key warp_max(Key value) {
  __shared__ cub::WarpReduce<Key>::TempStorage storage[32];
  const Key largest = cub::WarpReduce<Key>(storage[threadIdx.x / 32]).Reduce(value, cuda::maximum<>());
  __syncwarp();
  return largest;
}

__device__ inline std::uint32_t warp_count(bool condition) { return __popc(__ballot_sync(~0U, condition)); }

/// The sum over the block's lower threads. There must be a barrier between two calls.
template <int kThreads>
__device__ std::uint32_t sum_of_lower_threads(std::uint32_t value) {
  __shared__ typename cub::BlockScan<std::uint32_t, kThreads>::TempStorage storage;
  cub::BlockScan<std::uint32_t, kThreads>(storage).ExclusiveSum(value, value);
  return value;
}

}  // namespace stowage::kernels::gpu
