#include "tests/emulation/thread_block.h"

#include <array>
#include <deque>
#include <map>
#include <thread>
#include <vector>

#include <pthread.h>

namespace stowage::emulation {
namespace {

constexpr int kWarpThreads = 32;

/// Threads that meet at a barrier. POSIX's sleeps at once, where std::barrier would spin against its own members.
class Team {
 public:
  explicit Team(int threads)
      : values_{std::vector<std::uint64_t>(threads), std::vector<std::uint64_t>(threads)}, turns_(threads) {
    pthread_barrier_init(&barrier_, nullptr, threads);
  }
  ~Team() { pthread_barrier_destroy(&barrier_); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  void meet() { pthread_barrier_wait(&barrier_); }

  /// Two buffers take turns, so one meeting is enough.
  std::span<const std::uint64_t> exchange(unsigned member, std::uint64_t value) {
    std::vector<std::uint64_t>& values = values_.at(turns_[member]++ % 2);
    values[member] = value;
    meet();
    return values;
  }

 private:
  pthread_barrier_t barrier_{};
  std::array<std::vector<std::uint64_t>, 2> values_;
  std::vector<unsigned> turns_;
};

class Block {
 public:
  explicit Block(int threads) : all_(threads), with_host_(threads + 1) {
    for (int first = 0; first < threads; first += kWarpThreads) warps_.emplace_back(kWarpThreads);
    for (int thread = 0; thread < threads; ++thread) threads_.emplace_back([this, thread] { serve(thread); });
  }
  ~Block() {
    kernel_ = nullptr;
    with_host_.meet();
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void run(unsigned blocks, const std::function<void()>& kernel) {
    blocks_ = blocks;
    kernel_ = &kernel;
    with_host_.meet();
    with_host_.meet();
  }

  Team& all() { return all_; }
  Team& warp() { return warps_[position.thread.x / kWarpThreads]; }

  static inline thread_local Block* current = nullptr;

 private:
  void serve(unsigned thread) {
    current = this;
    position.thread.x = thread;
    for (with_host_.meet(); kernel_ != nullptr; with_host_.meet()) {
      for (position.block.x = 0; position.block.x < blocks_; ++position.block.x) {
        if (position.block.x > 0) all_.meet();  // Shared memory is static, so blocks must not overlap.
        (*kernel_)();
      }
      with_host_.meet();
    }
  }

  Team all_;
  Team with_host_;
  std::deque<Team> warps_;
  unsigned blocks_ = 0;
  const std::function<void()>* kernel_ = nullptr;
  std::vector<std::jthread> threads_;
};

}  // namespace

void run_blocks(unsigned blocks, int threads, const std::function<void()>& kernel) {
  static std::map<int, Block> by_size;
  by_size.try_emplace(threads, threads).first->second.run(blocks, kernel);
}

void sync_block() { Block::current->all().meet(); }

std::span<const std::uint64_t> exchange_in_block(std::uint64_t value) {
  return Block::current->all().exchange(position.thread.x, value);
}

std::span<const std::uint64_t> exchange_in_warp(std::uint64_t value) {
  return Block::current->warp().exchange(position.thread.x % kWarpThreads, value);
}

}  // namespace stowage::emulation
