// The hand-written kernels. They only move data; the arithmetic is in the shared rules.
//
// A shortlist takes two. The first reduces each *tile* of 32 nodes to its best merit, so that no merit of a single
// node reaches memory. The best K nodes of a cell lie in its K best tiles, so the second scores just those again.
#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/local_score.h"

namespace stowage::kernels::gpu {

inline constexpr std::uint32_t kTileNodes = 32;
inline constexpr int kSelectThreads = 1 << kSelectThreadBits;
inline constexpr std::uint32_t kStagedColumns = 8;

struct Cluster {
  DemandTables tables;
  ResourceBlock resources;
  std::uint32_t resource_columns = 0;
};

/// Classes that scan the same slots: nodes by cell, each cell padded to whole tiles with `kNoNode`.
struct Batch {
  Cluster cluster;
  const NodeId* slots = nullptr;
  std::uint32_t slot_count = 0;
  const Demand* demands = nullptr;
  std::uint32_t demand_count = 0;
};

struct TileJob {
  Batch batch;
  Key* tile_keys = nullptr;  ///< By class and tile: the best merit above the inverted tile.
  std::uint8_t* tile_fitting = nullptr;
};

/// A thread takes one node through all the classes. It first copies the node to shared memory, since a cell's nodes
/// are scattered over the columns.
__global__ void summarise_tiles(TileJob job) {
  __shared__ std::int64_t free[kStagedColumns * kScoreThreads];
  __shared__ double capacity[kStagedColumns * kScoreThreads];
  __shared__ double reciprocal[kStagedColumns * kScoreThreads];
  const Batch& batch = job.batch;
  const std::uint32_t slot = blockIdx.x * kScoreThreads + threadIdx.x;
  if (slot >= batch.slot_count) return;  // Whole warps leave.

  const NodeId node = batch.slots[slot];
  ResourceBlock resources = batch.cluster.resources;
  std::size_t position = node;
  if (node != kNoNode && batch.cluster.resource_columns <= kStagedColumns && !resources.wide) {
    for (std::uint32_t column = 0; column < batch.cluster.resource_columns; ++column) {
      const std::size_t from = column * resources.stride + node;
      const std::size_t to = column * kScoreThreads + threadIdx.x;
      free[to] = resources.free[from];
      capacity[to] = resources.capacity[from];
      reciprocal[to] = resources.reciprocal[from];
    }
    resources = {free, nullptr, capacity, reciprocal, kScoreThreads, false};
    position = threadIdx.x;
  }

  const std::uint32_t tile = slot / kTileNodes;
  for (std::uint32_t i = 0; i < batch.demand_count; ++i) {
    const Merit merit = node == kNoNode ? 0 : batch.cluster.tables.merit(batch.demands[i], resources, position, node);
    const Key best = warp_max(make_key(merit, tile));
    const std::uint32_t fitting = warp_count(merit > 0);
    if (slot % kTileNodes != 0) continue;
    const std::size_t summary = std::size_t{i} * (batch.slot_count / kTileNodes) + tile;
    job.tile_keys[summary] = best;
    job.tile_fitting[summary] = static_cast<std::uint8_t>(fitting);
  }
}

/// A radix select by the whole block: the bound that exactly the `rank` largest keys reach, or 1 if fewer are above 0.
__device__ inline Key find_bound(const Key* keys, std::uint32_t count, std::uint32_t rank, int key_bits) {
  __shared__ std::uint32_t histogram[kSelectThreads];
  __shared__ std::uint32_t found_digit;
  __shared__ std::uint32_t rank_within_digit;
  if (count <= rank) return 1;

  Key bound = 0;
  for (int shift = (key_bits - 1) / kSelectThreadBits * kSelectThreadBits; shift >= 0; shift -= kSelectThreadBits) {
    histogram[threadIdx.x] = 0;
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < count; i += kSelectThreads) {
      // A key whose higher digits differ from the bound's gives something out of range.
      const Key digit = (keys[i] ^ bound) >> shift;
      if (digit < kSelectThreads) atomicAdd(&histogram[digit], 1U);
    }
    __syncthreads();
    const std::uint32_t digit = kSelectThreads - 1 - threadIdx.x;
    const std::uint32_t with_digit = histogram[digit];
    const std::uint32_t above = sum_of_lower_threads<kSelectThreads>(with_digit);
    if (above < rank && rank <= above + with_digit) {
      found_digit = digit;
      rank_within_digit = rank - above;
    }
    __syncthreads();
    bound |= Key{found_digit} << shift;
    rank = rank_within_digit;
  }
  return bound > 0 ? bound : 1;
}

/// Copies the `rank` largest keys above 0 to `out`, in any order, and returns how many there are. All of the block's
/// earlier writes are seen, and the whole block sees `out` afterwards.
__device__ inline std::uint32_t copy_largest(const Key* keys, std::uint32_t count, std::uint32_t rank, int key_bits,
                                             Key* out) {
  __shared__ std::uint32_t copied;
  __syncthreads();
  if (threadIdx.x == 0) copied = 0;
  const Key bound = find_bound(keys, count, rank, key_bits);
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < count; i += kSelectThreads) {
    if (keys[i] >= bound) out[atomicAdd(&copied, 1U)] = keys[i];
  }
  __syncthreads();
  return copied;
}

/// One class and one cell.
struct ListPlan {
  const NodeId* slots = nullptr;  ///< Of all the class's cells.
  std::size_t first_summary = 0;
  std::size_t first_candidate = 0;
  std::uint32_t tiles = 0;
  std::uint32_t demand = 0;
  std::uint32_t depth = 0;
  std::uint32_t first_key = 0;
  int key_bits = 0;
};

struct SelectJob {
  Cluster cluster;
  const Demand* demands = nullptr;
  const ListPlan* lists = nullptr;
  const Key* tile_keys = nullptr;
  const std::uint8_t* tile_fitting = nullptr;
  Key* candidates = nullptr;
  Key* keys = nullptr;
  std::uint32_t* fitting = nullptr;
};

/// A block makes one list.
__global__ void __launch_bounds__(kSelectThreads) select_best(SelectJob job) {
  const ListPlan list = job.lists[blockIdx.x];
  std::uint32_t fitting = 0;
  for (std::uint32_t i = threadIdx.x; i < list.tiles; i += kSelectThreads) {
    fitting += job.tile_fitting[list.first_summary + i];
  }
  fitting += sum_of_lower_threads<kSelectThreads>(fitting);
  if (threadIdx.x == kSelectThreads - 1) job.fitting[blockIdx.x] = fitting;

  // The list's own room holds the best tiles until the best nodes replace them.
  Key* best = job.keys + list.first_key;
  const std::uint32_t tiles =
      copy_largest(job.tile_keys + list.first_summary, list.tiles, list.depth, list.key_bits, best);
  Key* candidates = job.candidates + list.first_candidate;
  for (std::uint32_t i = threadIdx.x; i < tiles * kTileNodes; i += kSelectThreads) {
    const NodeId node = list.slots[row_of(best[i / kTileNodes]) * kTileNodes + i % kTileNodes];
    const Merit merit =
        node == kNoNode ? 0 : job.cluster.tables.merit(job.demands[list.demand], job.cluster.resources, node, node);
    candidates[i] = make_key(merit, node);
  }
  copy_largest(candidates, tiles * kTileNodes, list.depth, list.key_bits, best);
}

struct ShortageJob {
  Batch batch;
  std::uint32_t* counts = nullptr;  ///< Each class's `Shortages` in turn, zeroed.
};

__global__ void tally_shortages(ShortageJob job) {
  const Batch& batch = job.batch;
  const std::uint32_t slot = blockIdx.x * kScoreThreads + threadIdx.x;
  const NodeId node = slot < batch.slot_count ? batch.slots[slot] : kNoNode;
  std::uint32_t* count = job.counts;
  for (std::uint32_t i = 0; i < batch.demand_count; ++i) {
    const Range needs = batch.demands[i].needs;
    for (std::uint32_t need = needs.first; need < needs.end(); ++need, ++count) {
      const bool lacks = node != kNoNode && is_short(batch.cluster.tables.rows[need], batch.cluster.resources, node);
      const auto nodes = static_cast<std::uint32_t>(__syncthreads_count(lacks));
      if (threadIdx.x == 0 && nodes > 0) atomicAdd(count, nodes);
    }
  }
}

}  // namespace stowage::kernels::gpu
