#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace stowage {

/// A number for each pod of a queue. Pages whose pods all have the same take no memory or time of their own, so the
/// tasks of an array that are never placed cost next to nothing.
class Outcomes {
 public:
  Outcomes(std::uint32_t size, std::uint32_t value) : size_(size), pages_(size / kPage + 1, {value, kUniform}) {
    values_.reserve(pages_.size() * kPage);
  }

  std::uint32_t size() const { return size_; }

  std::uint32_t operator[](std::uint32_t index) const {
    const Page page = pages_[index / kPage];
    return page.first == kUniform ? page.value : values_[page.first + index % kPage];
  }

  void set(std::uint32_t index, std::uint32_t value) {
    Page& page = pages_[index / kPage];
    if (page.first == kUniform) {
      page.first = static_cast<std::uint32_t>(values_.size());
      values_.resize(values_.size() + kPage, page.value);
    }
    values_[page.first + index % kPage] = value;
  }

  void fill(std::uint32_t first, std::uint32_t end, std::uint32_t value) {
    while (first < end) {
      Page& page = pages_[first / kPage];
      if (page.first == kUniform && first % kPage == 0 && end - first >= kPage) {
        page.value = value;
        first += kPage;
      } else {
        set(first++, value);
      }
    }
  }

  /// The first index whose value passes the test, or `end`.
  template <class Test>
  std::uint32_t find(std::uint32_t first, std::uint32_t end, Test test) const {
    while (first < end && !test((*this)[first]))
      first = pages_[first / kPage].first == kUniform ? (first / kPage + 1) * kPage : first + 1;
    return std::min(first, end);
  }

 private:
  static constexpr std::uint32_t kPage = 1024;
  static constexpr std::uint32_t kUniform = UINT32_MAX;

  struct Page {
    std::uint32_t value;
    std::uint32_t first;  ///< In `values_`, or `kUniform`.
  };

  std::uint32_t size_;
  std::vector<Page> pages_;
  std::vector<std::uint32_t> values_;
};

}  // namespace stowage
