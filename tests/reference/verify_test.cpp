#include "reference/verify/verify.h"

#include <gmock/gmock.h>

#include "controlplane/queue.h"
#include "reference/filters.h"
#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

/// Whether the reference scheduler's filters refuse the bind.
bool is_refused(const reference::State& state, const QueueEntry& entry, PodIndex index, NodeIndex node) {
  const Pod pod = entry.spell_out(index - entry.first, state.cluster.nodes);
  const reference::Attempt attempt{state, entry, pod, state.claims.mounts_of(index)};
  const reference::Filters filters(attempt);
  const auto named = pod.spec->node_affinity.named_nodes();
  const bool narrows = named && entry.profile->runs(Plugin::kNodeAffinity, Stage::kPreFilter);
  return entry.held_back != nullptr || reference::find_rejection(state, entry, index) ||
         (narrows && std::ranges::count(*named, state.nodes[node].node->name) == 0) ||
         std::ranges::any_of(entry.profile->plugins(Stage::kFilter),
                             [&](Plugin plugin) { return !filters.objections(plugin, state.nodes[node]).empty(); });
}

TEST(Verify, FlagsExactlyTheBindsOfARandomPlanThatTheReferenceRefuses) {
  std::size_t flagged = 0;
  std::size_t binds = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Scenario scenario = random_scenario(seed, {.nodes = 12});
    const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
    reference::State state(backlog);
    Plan plan(backlog.pod_count());
    Dice dice(seed);
    std::vector<std::string> expected;
    for (PodIndex index{}; index < plan.size(); ++index, ++binds) {
      const QueueEntry& entry = backlog.entry_of(index);
      const NodeIndex node{entry.pinned_to.empty() || dice.chance(0.1) ? dice.below(12)
                                                                       : entry.pinned_to[index - entry.first]};
      if (is_refused(state, entry, index, node)) expected.push_back(backlog.qualified_name(index));
      state.place(index, node);
      plan.place(index, node);
    }
    std::vector<std::string> actual;
    for (const std::string& violation : reference::verify(backlog, plan)) {
      if (!violation.starts_with("gang ")) actual.push_back(violation.substr(0, violation.find(' ')));
    }
    ASSERT_EQ(actual, expected) << "seed " << seed;
    flagged += actual.size();
  }
  EXPECT_GT(flagged, binds / 10);
  EXPECT_LT(flagged, binds * 9 / 10);
}

TEST(Verify, NamesThePodTheNodeAndTheRule) {
  Scenario scenario = parse(node("n") + pod("p", "", "", "cpu: 5"));
  const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  Plan plan(1);
  plan.place(PodIndex{0}, NodeIndex{0});
  EXPECT_THAT(reference::verify(backlog, plan), testing::ElementsAre("default/p on n: Insufficient cpu"));
}

TEST(Verify, FlagsUnfairVictims) {
  Scenario scenario =
      parse(node("n") + pod("equal", "nodeName: n") +
            pod("mirror", "nodeName: n, priority: -1", "annotations: {kubernetes.io/config.mirror: x}") + pod("p"));
  const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  Plan plan(1);
  for (const BoundPod& bound_pod : backlog.bound_pods()) plan.evict(bound_pod, PodIndex{0});
  EXPECT_THAT(reference::verify(backlog, plan),
              testing::ElementsAre("default/p evicts default/equal: its priority is not lower",
                                   "default/p evicts default/mirror: it is a static pod"));
}

TEST(Verify, FlagsAGangThatIsPartialOrScattered) {
  Scenario scenario = parse(node("a", "rack: a") + node("b", "rack: b") + pod_group("g", 3, "rack") +
                            pod("p", "", in_group("g")) + pod("q", "", in_group("g")));
  const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  Plan plan(2);
  plan.place(PodIndex{0}, NodeIndex{0});
  plan.place(PodIndex{1}, NodeIndex{1});
  EXPECT_THAT(reference::verify(backlog, plan),
              testing::ElementsAre("gang default/g is left with 2 of the 3 members that it needs",
                                   "gang default/g is not within one domain of rack"));
}

TEST(Verify, FlagsAPodSetInNamesakeRacksOfTwoBlocks) {
  const std::string metadata = in_group("g") + ", annotations: {kueue.x-k8s.io/podset-required-topology: rack}";
  Scenario scenario =
      parse(node("a", "block: a, rack: r") + node("b", "block: b, rack: r") + pod_group("g", 2) +
            "--- {kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: block}, {nodeLabel: rack}]}}\n" +
            pod("p", "", metadata) + pod("q", "", metadata));
  const Backlog backlog = make_backlog(scenario.cluster, scenario.profiles, scenario.warnings);
  Plan plan(2);
  plan.place(PodIndex{0}, NodeIndex{0});
  plan.place(PodIndex{1}, NodeIndex{1});
  EXPECT_THAT(reference::verify(backlog, plan),
              testing::ElementsAre("gang default/g is not within one domain of rack"));
}

}  // namespace
}  // namespace stowage::test
