// Each backend's shortlists against scoring every node and sorting.
#include <algorithm>

#include <gtest/gtest.h>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/kokkos/cpu_backend.h"
#include "tests/support/dice.h"
#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using namespace kernels;

class BackendTest : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(GetParam()); }

  void build(std::size_t resource_columns, std::int64_t largest_amount, bool on_edges = false) {
    constexpr std::array<std::uint32_t, 4> kCellSizes = {1, 32, 33, 2500};
    for (const std::uint32_t size : kCellSizes) cells_.starts.push_back(cells_.starts.back() + size);
    for (NodeId slot = 0; slot < cells_.starts.back(); ++slot) cells_.nodes.push_back(2 * slot);
    columns_.nodes = 2 * cells_.nodes.size();

    ResourceColumns& resources = columns_.resources;
    resources.resize(resource_columns, columns_.nodes);
    resources.wide = largest_amount >= kWideAmount;
    for (std::size_t i = 0; i < resources.free.size(); ++i) {
      resources.allocatable[i] = dice_.chance(0.05) ? 0 : dice_.between(1, largest_amount);
      resources.free[i] = dice_.between(-1, resources.allocatable[i]);
      resources.capacity[i] = static_cast<double>(resources.allocatable[i]);
      resources.reciprocal[i] = resources.allocatable[i] > 0 ? 1 / resources.capacity[i] : 0;
    }
    for (std::size_t i = 0; i < columns_.words_per_image(); ++i)
      columns_.image_bits.push_back(dice_.between(0, UINT32_MAX));
    for (int i = 0; i < kCurvePoints; ++i) columns_.curves.push_back(dice_.below(101));

    for (const std::uint32_t depth : {1, 2, 7, 20, 40, 100, 300, 5000})
      scans_.push_back({&cells_, demand(largest_amount / 4), depth});
    if (on_edges) move_to_edges();
    backend_ =
        GetParam() == BackendKind::kCpu ? make_cpu_backend(columns_, 2, clock_) : make_cuda_backend(columns_, clock_);
  }

  /// Gives every scan one plain demand, which leaves nodes within a unit of a whole percentage or of not fitting.
  void move_to_edges() {
    const Range rows{static_cast<std::uint32_t>(columns_.rows.size()), 2};
    constexpr std::int64_t kAmount = (1 << 30) + 77;
    columns_.rows.insert(columns_.rows.end(), {{0, 1, kAmount}, {1, 3, kAmount}});
    for (Scan& scan : scans_) {
      scan.demand = {rows, rows, rows, {}, static_cast<Strategy>(dice_.below(2)), 0, 1, 1};
    }
    ResourceColumns& resources = columns_.resources;
    for (std::size_t i = 0; i < resources.free.size(); ++i) {
      if (!dice_.chance(i % resources.stride < 2000 ? 0.03 : 0.9)) continue;
      const std::int64_t percent = dice_.chance(0.002) ? 0 : dice_.between(1, 99);
      resources.free[i] =
          std::min(resources.allocatable[i], resources.allocatable[i] * percent / 100 + kAmount + dice_.between(-1, 1));
    }
  }

  Demand demand(std::int64_t most) {
    const auto rows = [&](std::uint32_t count) {
      const Range range{static_cast<std::uint32_t>(columns_.rows.size()), count};
      for (std::uint32_t i = 0; i < count; ++i) {
        columns_.rows.push_back(
            {static_cast<std::uint32_t>(dice_.below(columns_.resources.columns)), 1 + i, dice_.between(0, most)});
      }
      return range;
    };
    Demand demand{.needs = rows(1 + dice_.below(4)),
                  .fit = rows(1 + dice_.below(5)),
                  .balance = rows(dice_.pick({2, 2, 3})),
                  .strategy = static_cast<Strategy>(dice_.below(3)),
                  .fit_weight = dice_.pick({1.0, 1.0, 3.0, 1e9}),
                  .balance_weight = 1,
                  .image_weight = 2};
    demand.images = {static_cast<std::uint32_t>(columns_.rows.size()), 1};
    columns_.rows.push_back({.amount = 90 << 20});
    return demand;
  }

  std::vector<Key> all_keys(const Scan& scan, std::uint32_t cell) const {
    std::vector<Key> keys;
    for (const NodeId node : cells_[cell]) {
      const Merit merit = columns_.demand_tables().merit(scan.demand, columns_.resources.block(), node, node);
      if (merit > 0) keys.push_back(make_key(merit, node));
    }
    std::ranges::sort(keys, std::greater());
    return keys;
  }

  void check_shortlists() {
    Shortlists lists;
    backend_->shortlist(scans_, lists);
    for (std::size_t scan = 0; scan < scans_.size(); ++scan) {
      for (std::uint32_t cell = 0; cell < cells_.count(); ++cell) {
        std::vector<Key> expected = all_keys(scans_[scan], cell);
        const std::uint32_t list = lists.first_list[scan] + cell;
        EXPECT_EQ(lists.fitting[list], expected.size());
        expected.resize(std::min<std::size_t>(expected.size(), scans_[scan].depth));
        std::vector<Key> actual(lists.keys_of(list).begin(), lists.keys_of(list).end());
        std::ranges::sort(actual, std::greater());
        EXPECT_EQ(actual, expected) << "scan " << scan << ", cell " << cell;
      }
    }
  }

  Dice dice_{1};
  PhaseClock clock_;
  Columns columns_;
  std::unique_ptr<Backend> backend_;
  Cells cells_;
  std::vector<Scan> scans_;
};

TEST_P(BackendTest, ShortlistsAreTheBestKeys) {
  build(4, 1 << 30);
  check_shortlists();
}

TEST_P(BackendTest, ShortlistsBreakManyTiesByRow) {
  build(2, 4);
  check_shortlists();
}

TEST_P(BackendTest, ShortlistsTakeManyColumnsAndWideOnes) {
  build(12, INT64_MAX / 2);
  check_shortlists();
}

TEST_P(BackendTest, ShortlistsAreExactWhereSinglePrecisionCannotTell) {
  build(2, kWideAmount - 1, true);
  check_shortlists();
}

TEST_P(BackendTest, ShortlistsSeeRefreshedNodes) {
  build(3, 1000);
  check_shortlists();
  std::vector<NodeId> changed;
  ResourceColumns& resources = columns_.resources;
  for (NodeId node = 0; node < columns_.nodes; node += 7) {
    for (std::size_t i = node; i < resources.free.size(); i += resources.stride) {
      resources.free[i] = dice_.between(-1, resources.allocatable[i]);
    }
    changed.push_back(node);
  }
  backend_->refresh(changed);
  check_shortlists();
}

TEST_P(BackendTest, ShortagesCountEachNeed) {
  build(4, 1000);
  const std::vector<Shortages> actual = backend_->count_shortages(scans_);
  for (std::size_t scan = 0; scan < scans_.size(); ++scan) {
    const Range needs = scans_[scan].demand.needs;
    Shortages expected(needs.size);
    for (const NodeId node : cells_.nodes) {
      for (std::uint32_t i = 0; i < needs.size; ++i) {
        expected[i] += is_short(columns_.rows[needs.first + i], columns_.resources.block(), node) ? 1 : 0;
      }
    }
    EXPECT_EQ(actual[scan], expected);
  }
}

INSTANTIATE_TEST_SUITE_P(, BackendTest, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace stowage::test
