// `size --minimize` against every mix of a few templates, each run by the reference scheduler.
#include "whatif/mix.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "optimize/knapsack.h"
#include "tests/support/dice.h"
#include "tests/support/random_cluster.h"
#include "whatif/mix_neighbours.h"
#include "whatif/mix_proposer.h"
#include "whatif/mix_relaxation.h"

namespace stowage::test {
namespace {

struct MixCase {
  Scenario scenario;
  whatif::Supply supply;
};

std::string mix_app(const std::string& kind, const std::string& name, const std::string& count,
                    const std::string& requests, const std::string& rule) {
  std::string text = workload(kind, name, count, rule);
  const std::string usual = "cpu: 100m";
  return text.replace(text.find(usual), usual.size(), requests);
}

std::string random_mix_rule(const std::string& app, Dice& dice) {
  return dice.pick<std::string>(
      {"", "", "nodeSelector: {zone: z1}", "tolerations: [{operator: Exists}]",
       "affinity: {podAntiAffinity: " + required_term("kubernetes.io/hostname", app) + '}',
       "affinity: {podAntiAffinity: " + required_term("kubernetes.io/hostname", "a0") + '}',
       "affinity: {podAffinity: " + required_term("zone", "a0") + '}',
       "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, minDomains: 2, whenUnsatisfiable: DoNotSchedule, "
       "labelSelector: {matchLabels: {app: " +
           app + "}}}]"});
}

MixCase random_mix_case(Dice& dice) {
  const auto random_node = [&](const std::string& name) {
    const int zone = dice.below(2);
    const std::int64_t cores = dice.between(2, 9);
    const std::int64_t memory = dice.between(4, 16);
    return node(name, fmt::format("zone: z{}", zone), fmt::format("cpu: {}, memory: {}Gi", cores, memory),
                dice.chance(0.1) ? "taints: [{key: special, effect: NoSchedule}]" : "");
  };
  std::string objects = dice.chance(0.3) ? random_node("own") : "";
  if (dice.chance(0.4)) objects += mix_app("DaemonSet", "agent", "", "cpu: 500m", "priority: 1000");
  for (int app = dice.below(3); app >= 0; --app) {
    const std::string name = fmt::format("a{}", app);
    const std::string replicas = fmt::format("replicas: {}", dice.between(1, 3));
    const std::int64_t millicores = 500 * dice.between(1, 6);
    const std::string requests = fmt::format("cpu: {}m, memory: {}Gi", millicores, dice.between(1, 6));
    objects.insert(0, mix_app("Deployment", name, replicas, requests, random_mix_rule(name, dice)));
  }
  std::string templates;
  std::vector<whatif::InstanceType> prices;
  for (const char* name : {"t0", "t1", "t2"}) {
    templates += random_node(name);
    prices.push_back({.name = name, .price = static_cast<double>(dice.between(3, 12)) / 4});
  }
  return {parse(objects), {.templates = parse(templates).cluster, .prices = {"prices", prices}}};
}

std::uint32_t unplaced_with(Scenario scenario, const std::vector<Node>& added) {
  scenario.cluster.nodes.insert(scenario.cluster.nodes.end(), added.begin(), added.end());
  const host::Placement placement =
      host::place(scenario.cluster, scenario.profiles,
                  {.backend = BackendKind::kReference, .preemption = Preemption::kOff}, scenario.warnings);
  return placement.plan.size() - placement.plan.placed_count();
}

/// The least cost, or number of nodes, among the mixes of up to `most` nodes that place every pod.
std::optional<double> best_of_all_mixes(const MixCase& given, whatif::Minimize goal, int most) {
  const std::vector<Node>& shapes = given.supply.templates->nodes;
  std::optional<double> best;
  for (int code = 0; code < (most + 1) * (most + 1) * (most + 1); ++code) {
    std::vector<Node> added;
    double value = 0;
    for (int shape = 0, rest = code; shape < 3; ++shape, rest /= most + 1) {
      for (int copy = 0; copy < rest % (most + 1); ++copy) {
        added.push_back(whatif::NodeTemplate{shapes[shape]}.copy_named(whatif::name_of_copy(shapes[shape], copy)));
        value += goal == whatif::Minimize::kNodes ? 1 : given.supply.prices.of(shapes[shape]);
      }
    }
    if (std::ssize(added) <= most && value < best.value_or(1e9) && unplaced_with(given.scenario, added) == 0)
      best = value;
  }
  return best;
}

/// The search's own bound is never above its answer, so this one is worked out apart from it.
struct MixSetting {
  explicit MixSetting(const MixCase& given)
      : input{given.scenario.cluster, given.scenario.profiles}, market(input, factory, given.supply, warnings) {}

  whatif::MixAnswer find(whatif::Minimize goal, double effort = 1) {
    return whatif::find_mix(std::array{&trials}, market, {}, {.minimize = goal, .effort = effort}, warnings);
  }

  double bound_for_all_pods(whatif::Minimize goal) {
    const host::Placement first = trials.run({}, warnings);
    const whatif::MixProblem problem(*first.backlog, trials, market, warnings);
    std::vector<double> pods;
    for (const auto& kind : problem.demand.kinds) pods.push_back(kind.count);
    std::vector<double> costs;
    for (const auto& choice : problem.choices) costs.push_back(goal == whatif::Minimize::kNodes ? 1 : choice.price);
    return whatif::MixBound(problem, pods, costs).cost();
  }

  Warnings warnings;
  Input input;
  whatif::NodeFactory factory{input};
  whatif::Market market;
  host::Trials trials{input.cluster, input.profiles, {.threads = 1, .preemption = Preemption::kOff}, warnings};
};

std::vector<Node> nodes_bought(const whatif::MixAnswer& answer) {
  std::vector<Node> nodes;
  for (const auto& each : answer.purchases) nodes.insert(nodes.end(), each.nodes.begin(), each.nodes.end());
  return nodes;
}

TEST(Mix, MatchesExhaustiveSearch) {
  constexpr int kMostNodesTried = 6;
  std::uint64_t solvable = 0;
  const std::uint64_t seeds = seeds_for(BackendKind::kCpu, 40);
  for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    const MixCase given = random_mix_case(dice);
    const whatif::Minimize goal = seed % 3 == 0 ? whatif::Minimize::kNodes : whatif::Minimize::kCost;
    MixSetting setting(given);
    const whatif::MixAnswer answer = setting.find(goal, 0.1);
    EXPECT_EQ(unplaced_with(given.scenario, nodes_bought(answer)), answer.left_out.size());
    const std::optional<double> best = best_of_all_mixes(given, goal, kMostNodesTried);
    if (!best) continue;
    ++solvable;
    const double value = goal == whatif::Minimize::kNodes ? static_cast<double>(answer.nodes()) : answer.cost();
    EXPECT_THAT(answer.left_out, testing::IsEmpty());
    EXPECT_LE(value, *best);
    EXPECT_TRUE(answer.is_best);
    EXPECT_LE(setting.bound_for_all_pods(goal), value + 1e-9);
  }
  EXPECT_GT(solvable, seeds / 3);
}

TEST(Mix, TheBoundMatchesNodesThatPodsWereCutFrom) {
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 4); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    whatif::Supply supply;
    std::string objects;
    double cores = 0;
    for (int type = 0; type < (seed % 2 == 0 ? 40 : 8); ++type) {  // With 40, offers are dropped and pods are lumped.
      std::int64_t millicores = 1000 * dice.between(2, 16);
      std::int64_t mebibytes = 1024 * dice.between(4, 64);
      const double price = static_cast<double>(millicores) / 1000;
      cores += price;
      supply.catalog.push_back({.name = fmt::format("t{}", type),
                                .price = price,
                                .capacity = {{"cpu", millicores}, {"memory", mebibytes << 20}}});
      for (int piece = 2; piece >= 0; --piece) {
        const std::int64_t cpu = piece == 0 ? millicores : dice.between(1, millicores / 2);
        const std::int64_t memory = piece == 0 ? mebibytes : dice.between(1, mebibytes / 2);
        objects += pod(fmt::format("p{}-{}", type, piece), "", "", fmt::format("cpu: {}m, memory: {}Mi", cpu, memory));
        millicores -= cpu;
        mebibytes -= memory;
      }
    }
    const double bound = MixSetting({parse(objects), supply}).bound_for_all_pods(whatif::Minimize::kCost);
    EXPECT_LE(bound, cores + 1e-9);
    EXPECT_GT(bound, 0.999 * cores);
  }
}

TEST(Mix, MatchesTheReferenceOnClustersWithEveryRule) {
  std::int64_t bought = 0;
  const auto seeds = [&] { return bought == 0 ? 12 : seeds_for(BackendKind::kCpu, 12); };
  for (std::uint64_t seed = 0; seed < seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    MixCase given{random_scenario(9'000'000 + seed, {.nodes = 3, .workloads = 5, .has_policy = seed % 4 == 0})};
    Cluster& cluster = given.scenario.cluster;
    // The test's own run would queue the pods of new nodes, which `size` binds first.
    std::erase_if(cluster.workloads, [](const Workload& each) { return each.kind == Workload::Kind::kDaemonSet; });
    for (Node& shape : given.supply.templates.emplace().nodes = cluster.nodes) shape.name.insert(0, "like-");
    const whatif::MixAnswer answer = MixSetting(given).find(whatif::Minimize::kCost, 0.01);
    EXPECT_EQ(unplaced_with(given.scenario, nodes_bought(answer)), answer.left_out.size());
    EXPECT_LE(answer.left_out.size(), unplaced_with(given.scenario, {}));
    bought += answer.nodes();
  }
  EXPECT_GT(bought, 0);
}

std::string mix_replicas(const std::string& name, int count, int cores, const std::string& rule = "") {
  return mix_app("Deployment", name, fmt::format("replicas: {}", count), fmt::format("cpu: {}", cores), rule);
}

/// A node costs its cpu.
MixCase case_of_two_pools(const std::string& workloads, int plain_cores, int special_cores) {
  const std::string templates = node("plain", "pool: plain", fmt::format("cpu: {}", plain_cores)) +
                                node("special", "pool: special", fmt::format("cpu: {}", special_cores));
  return {parse(workloads), {.templates = parse(templates).cluster}};
}

TEST(Mix, FindsAnExactFitOfManyNodesAtOnce) {
  const std::string by_size = mix_replicas("a", 50, 40) + mix_replicas("b", 120, 3);
  const std::string by_label = mix_replicas("a", 50, 39, "nodeSelector: {pool: special}") + mix_replicas("b", 120, 3);
  for (const std::string& workloads : {by_size, by_label}) {
    const whatif::MixAnswer answer = MixSetting(case_of_two_pools(workloads, 6, 41)).find(whatif::Minimize::kCost);
    EXPECT_EQ(answer.cost(), 50 * 41 + 60 * 6);
    EXPECT_TRUE(answer.is_best);
    EXPECT_LT(answer.mixes_run, 30);
  }
}

/// The least cost among the first few proposals that work.
double cheapest_proposal(const MixCase& given) {
  MixSetting setting(given);
  const host::Placement first = setting.trials.run({}, setting.warnings);
  const whatif::MixProblem problem(*first.backlog, setting.trials, setting.market, setting.warnings);
  whatif::MixRunner runner(problem, setting.market, {}, *first.backlog);
  std::vector<double> costs;
  for (const auto& choice : problem.choices) costs.push_back(choice.price);
  whatif::MixForecast forecast(problem);
  double least = 1e9;
  for (int round = 0; round < 30; ++round) {
    const whatif::Mix mix = whatif::propose_mix(problem, forecast, costs, {.price_of_risk = 100, .budget = 10'000});
    const whatif::MixRun run = runner.run(mix, setting.trials);
    std::vector<double> missing;
    for (const auto& kind : problem.demand.kinds) missing.push_back(kind.count - run.placed[missing.size()]);
    forecast.learn(run, missing);
    if (run.unplaced == 0) least = std::min(least, whatif::cost_of(mix, costs));
  }
  return least;
}

TEST(MixForecast, LearnsThatNodesWasteNothing) {
  const MixCase given = case_of_two_pools(mix_replicas("a", 50, 40) + mix_replicas("b", 120, 3), 6, 41);
  EXPECT_LE(cheapest_proposal(given), 1.05 * (50 * 41 + 60 * 6));
}

TEST(MixForecast, LearnsThatEarlyPodsTakeTheRoomOfLateOnes) {
  // The first pods fill the special nodes evenly, and one that has two of them has no room for a late pod.
  const std::string workloads = mix_replicas("a", 120, 2) + mix_replicas("b", 30, 4, "nodeSelector: {pool: special}");
  EXPECT_LE(cheapest_proposal(case_of_two_pools(workloads, 4, 7)), 1.1 * 75 * 7);
}

TEST(Knapsack, MatchesEveryLoad) {
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 200); ++seed) {
    Dice dice(seed);
    const auto draw = [&](int least, int most) { return static_cast<double>(dice.between(least, most)); };
    const std::array room = {draw(12, 30), draw(12, 30)};
    std::array<std::array<double, 2>, 4> sizes{};
    std::vector<optimize::KnapsackItem> items;
    for (auto& size : sizes) items.push_back({draw(1, 20), 3, size = {draw(0, 12), draw(0, 12)}});
    double best = 0;
    for (int code = 0; code < 256; ++code) {
      std::array<double, 3> sum{};
      for (int i = 0; i < 4; ++i) {
        const int copies = code >> (2 * i) & 3;
        sum = {sum[0] + copies * items[i].size[0], sum[1] + copies * items[i].size[1],
               sum[2] + copies * items[i].value};
      }
      if (sum[0] <= room[0] && sum[1] <= room[1]) best = std::max(best, sum[2]);
    }
    const optimize::KnapsackLoad load = optimize::fill_with_whole_items(items, room);
    EXPECT_NEAR(load.value, best, 1e-6) << seed;
    EXPECT_NEAR(load.most_value, best, 1e-6) << seed;
    EXPECT_GE(optimize::fill_with_fractions(items, room).most_value, best - 1e-9) << seed;
  }
}

}  // namespace
}  // namespace stowage::test
