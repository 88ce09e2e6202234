// The engine against the reference scheduler, on random clusters. A seed is a full bug report.
// STOWAGE_SEED_FACTOR=100 runs a hundred times as many.
#include <gtest/gtest.h>

#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

std::optional<std::uint64_t> tie_seed_for(std::uint64_t seed) {
  return seed % 4 == 0 ? std::optional(seed) : std::nullopt;
}

class MatchesReference : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(GetParam()); }

  static std::uint64_t seeds(int on_cpu) { return seeds_for(GetParam(), on_cpu); }

  static void compare(std::uint64_t seed, Size size) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Scenario scenario = random_scenario(seed, size);
    const auto tie_seed = tie_seed_for(seed);
    const Outcome expected = place(scenario, {.backend = BackendKind::kReference, .seed = tie_seed});
    const Outcome actual = place(scenario, {.backend = GetParam(),
                                            .threads = 1 + static_cast<int>(seed % 2),
                                            .seed = tie_seed,
                                            .tuning = random_tuning(seed)});
    ASSERT_EQ(actual.decisions.size(), expected.decisions.size());
    for (std::size_t i = 0; i < actual.decisions.size(); ++i) ASSERT_EQ(actual.decisions[i], expected.decisions[i]);
    EXPECT_EQ(actual.bind_order, expected.bind_order);
    EXPECT_TRUE(actual.report == expected.report);
    EXPECT_EQ(actual.warnings.list(), expected.warnings.list());
    EXPECT_EQ(actual.violations, std::vector<std::string>{});
  }
};

Size small_size(std::uint64_t seed) {
  Dice dice(seed);
  return {.nodes = dice.below(30), .workloads = 1 + dice.below(12)};
}

constexpr std::uint64_t kFirstPolicySeed = 3'000'000;

Size policy_size(std::uint64_t seed) {
  Dice dice(seed - kFirstPolicySeed);
  return {.nodes = dice.below(20), .workloads = 1 + dice.below(12), .has_policy = true};
}

TEST_P(MatchesReference, OnSmallClusters) {
  for (std::uint64_t seed = 0; seed < seeds(1200) && !HasFailure(); ++seed) compare(seed, small_size(seed));
}

TEST_P(MatchesReference, UnderPolicies) {
  for (std::uint64_t seed = kFirstPolicySeed; seed < kFirstPolicySeed + seeds(800) && !HasFailure(); ++seed)
    compare(seed, policy_size(seed));
}

TEST_P(MatchesReference, WithDevices) {
  for (std::uint64_t seed = 0; seed < seeds(400) && !HasFailure(); ++seed) {
    Size size = seed % 4 == 3 ? policy_size(seed) : small_size(seed);
    size.has_devices = true;
    compare(4'000'000 + seed, size);
  }
}

TEST_P(MatchesReference, WithSharedGpus) {
  for (std::uint64_t seed = 0; seed < seeds(200) && !HasFailure(); ++seed) {
    Size size = seed % 4 == 3 ? policy_size(seed) : small_size(seed);
    if (seed % 50 == 49) size.nodes = 150;
    size.shares_gpus = true;
    compare(5'000'000 + seed, size);
  }
}

TEST_P(MatchesReference, OnLongRuns) {
  for (std::uint64_t seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    compare(1'000'000 + seed, {.nodes = 70, .workloads = 3, .most_replicas = 150, .has_policy = seed % 4 == 3});
  }
}

TEST_P(MatchesReference, OnCellsOfSeveralBlocks) {
  for (std::uint64_t seed = 0; seed < seeds(8) && !HasFailure(); ++seed) {
    compare(2'000'000 + seed, {.nodes = 1100, .workloads = 10, .has_policy = seed % 4 == 3});
  }
}

INSTANTIATE_TEST_SUITE_P(, MatchesReference, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         [](const auto& test) { return std::string(name_of(test.param)); });

/// The clusters above must give every kind of outcome, or agreeing on them would show little.
class RandomClusters : public testing::Test {
 protected:
  void SetUp() override {
    if (seeds_for(BackendKind::kCpu, 100) < 100)
      GTEST_SKIP() << "STOWAGE_SEED_FACTOR leaves too few seeds to see every kind of outcome";
  }

  void await_refusals(bool of_policy) {
    for (const RefusalTraits& each : kRefusals) {
      if (each.has(RefusalTraits::kOfPolicy) == of_policy) unseen.push_back(describe({each.refusal}));
    }
  }

  void observe(std::uint64_t seed, Size size) {
    const Outcome outcome =
        place(random_scenario(seed, size), {.backend = BackendKind::kCpu, .threads = 1, .seed = tie_seed_for(seed)});
    for (const std::string& decision : outcome.decisions)
      std::erase_if(unseen, [&](const std::string& sign) { return (decision + '\n').find(sign) != std::string::npos; });
    withdrawals += outcome.withdrawals;
  }

  std::vector<std::string> unseen;
  std::size_t withdrawals = 0;
};

TEST_F(RandomClusters, GiveEveryOutcome) {
  unseen = {" -default/",     "=pv", "=\n", "fitted in rack=", "and no rack has room for", ",rack=", "=gpu.io/",
            "=nic.io/fabric", " !"};
  await_refusals(false);
  for (std::uint64_t seed = 0; seed < 1200 && (!unseen.empty() || withdrawals == 0); ++seed)
    observe(seed, small_size(seed));
  EXPECT_EQ(unseen, std::vector<std::string>{});
  EXPECT_GT(withdrawals, 0);
}

TEST_F(RandomClusters, GiveEveryOutcomeOfPolicy) {
  unseen = {"the grant of queue", "limits pods", "It is booked", "The gang is booked", "would not end in time"};
  await_refusals(true);
  for (std::uint64_t seed = kFirstPolicySeed; seed < kFirstPolicySeed + 800 && !unseen.empty(); ++seed)
    observe(seed, policy_size(seed));
  EXPECT_EQ(unseen, std::vector<std::string>{});
}

}  // namespace
}  // namespace stowage::test
