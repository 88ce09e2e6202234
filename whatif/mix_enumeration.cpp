#include "whatif/mix_enumeration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stowage::whatif {
namespace {

class MixLister {
 public:
  MixLister(const MixRange& range, std::size_t most, const std::function<bool(const Mix&)>& is_wanted)
      : range_(range), most_(most), is_wanted_(is_wanted), order_(range.costs.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [&](std::uint32_t choice) { return yield_of(choice); });
  }

  std::optional<std::vector<Mix>> run() && {
    if (!extend(0, range_.most_cost, range_.least_worth, range_.most_nodes)) return std::nullopt;
    return std::move(found_);
  }

 private:
  double yield_of(std::uint32_t choice) const {
    return range_.costs[choice] > 0 ? range_.worths[choice] / range_.costs[choice] * (1 + 1e-9) : INFINITY;
  }

  /// With choices from `first` on, which are ever worse buys. Returns false to give up.
  bool extend(std::size_t first, double money, double worth_needed, std::int64_t nodes) {
    if (worth_needed <= 0 && is_wanted_(mix_)) found_.push_back(mix_);
    for (std::size_t i = first; i < order_.size() && nodes > 0; ++i) {
      const std::uint32_t choice = order_[i];
      if (range_.costs[choice] > 0 && money * yield_of(choice) < worth_needed) break;
      if (--steps_left_ < 0) return false;
      for (std::int64_t count = 1; count <= nodes; ++count) {
        const double left = money - range_.costs[choice] * static_cast<double>(count);
        if (left < 0) break;
        mix_[choice] = count;
        const double needed = worth_needed - range_.worths[choice] * static_cast<double>(count);
        if (--steps_left_ < 0 || !extend(i + 1, left, needed, nodes - count)) return false;
      }
      mix_.erase(choice);
    }
    return found_.size() <= most_;
  }

  const MixRange& range_;
  std::size_t most_;
  const std::function<bool(const Mix&)>& is_wanted_;
  std::vector<std::uint32_t> order_;
  std::int64_t steps_left_ = 200'000;
  Mix mix_;
  std::vector<Mix> found_;
};

}  // namespace

std::optional<std::vector<Mix>> list_mixes(const MixRange& range, std::size_t most,
                                           const std::function<bool(const Mix&)>& is_wanted) {
  return MixLister(range, most, is_wanted).run();
}

}  // namespace stowage::whatif
