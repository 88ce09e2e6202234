// Trials against the reference on a plain copy of the cluster, through random steps and roll-backs.
#include "host/session/trials.h"

#include <gmock/gmock.h>

#include "controlplane/admission.h"
#include "reference/scheduler.h"
#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

/// Takes the same steps in a `Trials` and in plain lists, which it rolls back by copying.
class TrialHistory {
 public:
  TrialHistory(BackendKind backend, std::uint64_t seed, Size size)
      : dice_(seed),
        given_(random_scenario(seed, size)),
        donor_(random_scenario(~seed, size)),
        tie_seed_(seed % 4 == 0 ? std::optional(seed) : std::nullopt),
        trials_(changing_, given_.profiles,
                {.backend = backend,
                 .threads = 1 + static_cast<int>(seed % 2),
                 .seed = tie_seed_,
                 .tuning = random_tuning(seed)},
                given_.warnings) {
    plain_.nodes = given_.cluster.nodes;
    for (const BoundPod& pod : original_.bound_pods())
      plain_.pods[plain_.pods.size()] = {pod, plain_.nodes[pod.node].name};
  }

  void step() {
    if (dice_.chance(0.5)) marks_.emplace_back(trials_.journal().mark(), plain_);
    for (int steps = dice_.pick({0, 1, 1, 2, 6}); steps > 0; --steps) take_random_step();
    if (!marks_.empty() && dice_.chance(0.3)) {
      marks_.resize(1 + dice_.below(marks_.size()));
      trials_.journal().roll_back(marks_.back().first);
      plain_ = marks_.back().second;
    }
    ASSERT_TRUE(trials_.nodes() == plain_.nodes);
    compare_runs();
  }

  const host::Trials& trials() const { return trials_; }

 private:
  struct Plain {
    std::vector<Node> nodes;
    std::map<host::Trials::Slot, std::pair<BoundPod, std::string>> pods;  ///< With its node's name.
  };

  Node new_node(const std::string& name) {
    const std::vector<Node>& pool = (dice_.chance(0.85) ? given_ : donor_).cluster.nodes;
    Node node = pool[dice_.below(pool.size())];
    node.name = name;
    if (node.labels.contains(kHostnameLabel)) node.labels.set(kHostnameLabel, name);
    return node;
  }

  void take_random_step() {
    const auto node = static_cast<NodeIndex>(dice_.below(plain_.nodes.size()));
    const std::string name = plain_.nodes[node].name;
    const auto pod = std::next(plain_.pods.begin(), plain_.pods.empty() ? 0 : dice_.below(plain_.pods.size()));
    switch (dice_.below(pod == plain_.pods.end() ? 6 : 9)) {
      case 0:
      case 1: trials_.add_node(plain_.nodes.emplace_back(new_node("added-" + std::to_string(names_++)))); break;
      case 2: trials_.change_node(node, plain_.nodes[node] = new_node(name)); break;
      case 3:
        if (plain_.nodes.size() == 1) break;
        trials_.remove_node(node);
        std::swap(plain_.nodes[node], plain_.nodes.back());
        plain_.nodes.pop_back();
        std::erase_if(plain_.pods, [&](const auto& each) { return each.second.second == name; });
        break;
      case 4:
      case 5: {
        Pod& made = made_.emplace_back(given_.cluster.workloads[dice_.below(given_.cluster.workloads.size())].pod);
        made = admit(made, given_.cluster.catalog).pod.value_or(made);
        made.name = "bound-" + std::to_string(names_++);
        plain_.pods[trials_.bind(made, node)] = {{&made, node, made.name}, name};
        break;
      }
      case 6: {
        BoundPod moved = pod->second.first;
        moved.node = node;
        moved.gpu_shares = nullptr;
        trials_.depart(pod->first);
        plain_.pods[trials_.bind(moved)] = {moved, name};
        plain_.pods.erase(pod);
        break;
      }
      default: trials_.depart(pod->first); plain_.pods.erase(pod);
    }
  }

  NodeIndex index_of(const std::string& name) const {
    return static_cast<NodeIndex>(std::ranges::find(plain_.nodes, name, &Node::name) - plain_.nodes.begin());
  }

  void compare_runs() {
    Cluster cluster = given_.cluster;
    cluster.nodes = plain_.nodes;
    cluster.may_share_gpus = true;
    GivenPods pods;
    if (original_.policy() != nullptr) pods.latest_start = original_.now();
    for (const auto& [slot, each] : plain_.pods) pods.bound.emplace_back(each.first).node = index_of(each.second);
    for (Replicas replicas : original_.queue()) {
      for (NodeIndex& node : replicas.pinned_to) node = index_of(given_.cluster.nodes[node].name);
      replicas.count -= std::erase_if(replicas.pinned_to, [&](NodeIndex node) { return node == plain_.nodes.size(); });
      if (replicas.count > 0) pods.pending.push_back(replicas);
    }
    std::vector<Replicas> further;
    if (dice_.chance(0.2)) further.push_back({.pod = &extra_, .count = 1U + dice_.below(4), .first_ordinal = 0});
    std::ranges::copy(further, std::back_inserter(pods.pending));

    const Backlog backlog =
        make_backlog(cluster, given_.profiles, SelectorOwners(cluster), pods, given_.warnings, Preemption::kOn);
    const host::Placement placement = trials_.run(further, given_.warnings);
    ASSERT_EQ(as_text(*placement.backlog, placement.plan), as_text(backlog, reference::schedule(backlog, tie_seed_)));
  }

  Dice dice_;
  Scenario given_;
  Scenario donor_;
  Cluster changing_ = given_.cluster;
  const Backlog original_ = make_backlog(given_.cluster, given_.profiles, given_.warnings);
  Pod extra_ = parse(pod("extra")).cluster.pods.front();
  std::deque<Pod> made_;
  std::optional<std::uint64_t> tie_seed_;
  host::Trials trials_;
  Plain plain_;
  std::vector<std::pair<host::Journal::Mark, Plain>> marks_;
  int names_ = 0;
};

class TrialsMatchReference : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(GetParam()); }
};

TEST_P(TrialsMatchReference, ThroughRandomSteps) {
  constexpr int kRuns = 8;
  const std::uint64_t seeds = seeds_for(GetParam(), 250);
  std::uint64_t compilations = 0;
  for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    TrialHistory history(GetParam(), 7'000'000 + seed,
                         {.nodes = 1 + dice.below(20), .workloads = 1 + dice.below(8), .has_policy = seed % 5 == 4});
    for (int run = 0; run < kRuns && !HasFailure(); ++run) history.step();
    compilations += history.trials().compilations();
  }
  EXPECT_LT(compilations, kRuns * seeds) << "no run used kept classes";
}

INSTANTIATE_TEST_SUITE_P(, TrialsMatchReference, testing::Values(BackendKind::kCpu, BackendKind::kCuda),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Trials, PackAndCompileOnceWhileNodesAndPodsComeAndGo) {
  Scenario scenario =
      parse(node("a") + node("b") + pod("running", "nodeName: a") + workload("Deployment", "web", "replicas: 90"));
  host::Trials trials(scenario.cluster, scenario.profiles, {}, scenario.warnings);
  const auto placed = [&] { return trials.run({}, scenario.warnings).plan.placed_count(); };
  EXPECT_EQ(placed(), 79);

  const host::Journal::Mark before = trials.journal().mark();
  trials.depart(trials.bound_pods().on(NodeIndex{0}).front());
  EXPECT_EQ(placed(), 80);
  trials.add_node(parse(node("c")).cluster.nodes.front());
  EXPECT_EQ(placed(), 90);
  trials.journal().roll_back(before);
  EXPECT_EQ(placed(), 79);
  EXPECT_EQ(trials.packings(), 1);
  EXPECT_EQ(trials.compilations(), 1);
}

TEST(Journal, UndoesInReverseAndRefusesASettledMark) {
  host::Journal journal;
  std::string undone;
  const host::Journal::Mark first = journal.mark();
  journal.record([&] { undone += 'a'; });
  journal.settle();
  const host::Journal::Mark second = journal.mark();
  journal.record([&] { undone += 'b'; });
  journal.record([&] { undone += 'c'; });
  journal.roll_back(second);
  EXPECT_EQ(undone, "cb");
  EXPECT_THROW(journal.roll_back(first), std::logic_error);
}

}  // namespace
}  // namespace stowage::test
