#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/types.h"

namespace stowage::host {

/// A max-queue of keys, some of which go stale. Most pools are asked for only a few keys, so a pool searches until it
/// has spent what a heap would cost, and only then builds one.
class KeyPool {
 public:
  void assign(std::span<const kernels::Key> keys) {
    keys_.assign(keys.begin(), keys.end());
    searches_ = 0;
    is_ordered_ = false;
  }

  void push(kernels::Key key) {
    keys_.push_back(key);
    if (is_heap()) {
      std::ranges::push_heap(keys_);
    } else if (is_ordered_ && key > keys_.front()) {
      std::swap(keys_.front(), keys_.back());
    }
  }

  std::span<const kernels::Key> keys() const { return keys_; }

  /// The largest key that `is_current`, or 0. Drops the stale ones above it.
  template <class IsCurrent>
  kernels::Key best(IsCurrent is_current) {
    while (!keys_.empty()) {
      if (!is_ordered_) order(is_current);
      if (keys_.empty() || is_current(keys_.front())) break;
      if (is_heap()) {
        std::ranges::pop_heap(keys_);
      } else {
        keys_.front() = keys_.back();
        is_ordered_ = false;
      }
      keys_.pop_back();
    }
    return keys_.empty() ? 0 : keys_.front();
  }

 private:
  static constexpr int kSearchesBeforeHeap = 12;

  bool is_heap() const { return searches_ > kSearchesBeforeHeap; }

  /// Puts the largest key first.
  template <class IsCurrent>
  void order(IsCurrent is_current) {
    is_ordered_ = true;
    if (++searches_ > kSearchesBeforeHeap) {
      std::erase_if(keys_, [&](kernels::Key key) { return !is_current(key); });
      std::ranges::make_heap(keys_);
      return;
    }
    kernels::Key largest = 0;
    for (const kernels::Key key : keys_) largest = std::max(largest, key);
    std::iter_swap(keys_.begin(), std::ranges::find(keys_, largest));
  }

  std::vector<kernels::Key> keys_;
  int searches_ = 0;
  bool is_ordered_ = false;
};

}  // namespace stowage::host
