#include "host/verify.h"

#include <gmock/gmock.h>

#include "host/reference/filters.h"
#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

/// Whether the reference scheduler's filters refuse the bind.
bool is_refused(const reference::State& state, const QueueEntry& entry, const Pod& pod, NodeIndex node) {
  const reference::Attempt attempt{state, entry, pod};
  const reference::Filters filters(attempt);
  const auto named = pod.spec->node_affinity.named_nodes();
  const bool narrows = named && entry.profile->runs(Plugin::kNodeAffinity, Stage::kPreFilter);
  return entry.gated || (narrows && std::ranges::count(*named, state.nodes[node].node->name) == 0) ||
         std::ranges::any_of(entry.profile->plugins(Stage::kFilter),
                             [&](Plugin plugin) { return !filters.objections(plugin, state.nodes[node]).empty(); });
}

TEST(Verify, FlagsExactlyTheBindsOfARandomPlanThatTheReferenceRefuses) {
  std::size_t flagged = 0;
  std::size_t binds = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Scenario scenario = random_scenario(seed, {.nodes = 12});
    const Backlog backlog(scenario.cluster, scenario.profiles, scenario.warnings);
    reference::State state(backlog);
    std::deque<Pod> pods;
    Plan plan(backlog.pod_count());
    Dice dice(seed);
    std::vector<std::string> expected;
    for (PodIndex index = 0; index < plan.size(); ++index, ++binds) {
      const QueueEntry& entry = backlog.entry_of(index);
      const Pod& pod = pods.emplace_back(entry.spell_out(index - entry.first, backlog.nodes()));
      const NodeIndex node =
          entry.pinned_to.empty() || dice.chance(0.1) ? dice.below(12) : entry.pinned_to[index - entry.first];
      if (is_refused(state, entry, pod, node)) expected.push_back(backlog.qualified_name(index));
      state.add(pod, node);
      plan.place(index, node, false);
    }
    std::vector<std::string> actual;
    for (const std::string& violation : host::verify(backlog, plan))
      actual.push_back(violation.substr(0, violation.find(' ')));
    ASSERT_EQ(actual, expected) << "seed " << seed;
    flagged += actual.size();
  }
  EXPECT_GT(flagged, binds / 10);
  EXPECT_LT(flagged, binds * 9 / 10);
}

TEST(Verify, NamesThePodTheNodeAndTheRule) {
  Scenario scenario = parse(node("n") + pod("p", "", "", "cpu: 5"));
  const Backlog backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  Plan plan(1);
  plan.place(0, 0, false);
  EXPECT_THAT(host::verify(backlog, plan), testing::ElementsAre("default/p on n: Insufficient cpu"));
}

}  // namespace
}  // namespace stowage::test
