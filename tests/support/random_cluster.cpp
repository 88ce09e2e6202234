#include "tests/support/random_cluster.h"

#include <algorithm>

#include "tests/support/random_additions.h"
#include "tests/support/random_policy.h"

namespace stowage::test {
namespace {

constexpr std::int64_t kMebi = 1 << 20;
const std::string kHost(kHostnameLabel);
const std::string kZone(kZoneLabel);
const std::string kGpu = "example.com/gpu";

class Generator {
 public:
  Generator(std::uint64_t seed, Size size) : dice_(seed), size_(size) {}

  Scenario run() && {
    Cluster& cluster = scenario_.cluster;
    for (int i = 0; i < size_.nodes; ++i) cluster.nodes.push_back(node(i));
    cluster.namespaces["other"] = {{"team", "red"}};
    if (dice_.chance(0.5)) scenario_.profiles = {profile("default-scheduler"), profile("second")};
    for (int i = 0; i < size_.workloads; ++i) add_workload(i);
    for (Pod& pod : cluster.pods) {
      if (interleaved_) pod.created = dice_.below(1000);
    }
    return std::move(scenario_);
  }

 private:
  double leaning() { return dice_.pick({0.0, 0.0, 0.2, 0.6}); }
  std::string numbered(const char* stem, int bound) { return stem + std::to_string(dice_.below(bound)); }
  std::string topology_key() { return dice_.pick<std::string>({kHost, kHost, kZone, kZone, "rack", "rack", "pool"}); }

  Node node(int index) {
    Node node{.name = "n" + std::to_string(index)};
    const auto label = [&](const std::string& key, const std::string& value) {
      if (!dice_.chance(ragged_ / 4)) node.labels.set(key, dice_.chance(ragged_ / 6) ? "" : value);
    };
    label(kHost, node.name);
    label("rack", "r" + std::to_string(index / rack_size_));
    label(kZone, dice_.chance(ragged_) ? numbered("z", 3) : "z" + std::to_string(index / rack_size_ % 3));
    label("pool", numbered("", 4));

    Resources& room = node.allocatable;
    room = {.cpu = 4000, .memory = 8192 * kMebi, .pods = dice_.chance(0.1) ? 3 : 110};
    if (!uniform_) {
      room.cpu = dice_.chance(0.03) ? 0 : dice_.between(1000, 16000);
      room.memory = dice_.between(1024 * kMebi, 32768 * kMebi) * (huge_ ? 1 << 20 : 1);
    }
    if (dice_.chance(0.7)) room.ephemeral_storage = dice_.between(1, 100) * 1024 * kMebi;
    if (dice_.chance(0.5)) room.set(kGpu, Thousandths{dice_.below(9)} * 1000);

    for (const char* key : {"a", "b", "c"}) {
      using enum TaintEffect;
      if (dice_.chance(taints_ / 2)) {
        node.taints.push_back({key, "v", dice_.pick({kNoSchedule, kNoExecute, kPreferNoSchedule, kPreferNoSchedule})});
      }
      if (dice_.chance(images_)) node.images.push_back({key + std::string(":1"), dice_.between(10, 3000) * kMebi});
    }
    node.unschedulable = dice_.chance(taints_ / 6);
    return node;
  }

  NodeSelectorTerm node_term() {
    using enum Operator;
    NodeSelectorTerm term;
    switch (dice_.below(8)) {
      case 0: term.labels = {{"pool", dice_.pick({kGt, kLt}), {dice_.chance(0.1) ? "x" : numbered("", 4)}}}; break;
      case 1: term.labels = {{"rack", dice_.pick({kExists, kDoesNotExist}), {}}}; break;
      case 2: term.name = {{"metadata.name", dice_.pick({kIn, kIn, kNotIn}), {numbered("n", size_.nodes + 1)}}}; break;
      case 3: term.labels = {{kHost, kNotIn, {numbered("n", size_.nodes + 1)}}, {kZone, kExists, {}}}; break;
      default: term.labels = {{kZone, dice_.pick({kIn, kNotIn}), {numbered("z", 4), numbered("z", 3)}}};
    }
    if (!term.name.empty() && dice_.chance(0.1)) term.name.push_back({"metadata.name", kIn, {"n0"}});
    return dice_.chance(0.03) ? NodeSelectorTerm{} : term;
  }

  std::optional<LabelSelector> selector(const std::string& own_app) {
    switch (dice_.below(12)) {
      case 0: return dice_.chance(0.5) ? std::nullopt : std::optional(LabelSelector{});
      case 1: return LabelSelector{{{"tier", Operator::kNotIn, {numbered("t", 3)}}}};
      case 2: return LabelSelector{{{"app", Operator::kIn, {own_app, numbered("w", size_.workloads)}}}};
      case 3:
      case 4: return LabelSelector::requiring({{"tier", numbered("t", 3)}});
      case 5:
      case 6: return LabelSelector::requiring({{"app", numbered("w", size_.workloads)}});
      default: return LabelSelector::requiring({{"app", own_app}});
    }
  }

  std::vector<SpreadConstraint> spread(const std::string& own_app) {
    std::vector<SpreadConstraint> constraints;
    for (int i = dice_.below(3); i >= 0; --i) {
      constraints.push_back({.topology_key = topology_key(),
                             .max_skew = dice_.pick({1, 1, 2, 5}),
                             .hard = dice_.chance(0.4),
                             .selector = selector(own_app),
                             .min_domains = dice_.pick({1, 1, 1, 3, 6}),
                             .honors_node_affinity = dice_.chance(0.7),
                             .honors_taints = dice_.chance(0.3)});
      if (dice_.chance(0.1)) constraints.back().match_label_keys = {"revision"};
    }
    return constraints;
  }

  PodAffinityTerm affinity_term(const std::string& own_app) {
    PodAffinityTerm term{.kind = static_cast<PodAffinityTerm::Kind>(dice_.below(4)),
                         .topology_key = topology_key(),
                         .selector = selector(own_app)};
    if (term.is_preferred()) term.weight = dice_.pick({1, 29, 50, 100});
    if (dice_.chance(0.2)) term.namespaces = {"other"};
    if (dice_.chance(0.2))
      term.namespace_selector = {{{"team", dice_.pick({Operator::kIn, Operator::kNotIn}), {"red"}}}};
    if (dice_.chance(0.1)) term.mismatch_label_keys = {"revision"};
    return term;
  }

  Requests requests() {
    PodResources pod;
    for (int i = dice_.pick({1, 1, 2}); i > 0; --i) {
      Quantities& asked = pod.containers.emplace_back().declared.requests;
      if (!dice_.chance(best_effort_)) asked[kCpu] = uniform_ ? dice_.pick({100, 200, 1000}) : dice_.between(0, 1500);
      if (!dice_.chance(best_effort_))
        asked[kMemory] = Thousandths{dice_.between(1, 20)} * 128 * kMebi * (huge_ ? 1 << 20 : 1) * 1000;
      if (dice_.chance(0.1)) asked[kEphemeralStorage] = Thousandths{dice_.between(1, 9000)} * kMebi * 1000;
      if (dice_.chance(0.1)) asked[kMemory] += 1000;  // More digits than a float has.
      if (dice_.chance(0.1)) asked[kGpu] = 1000;
    }
    if (dice_.chance(best_effort_)) pod.pod_level.requests[kCpu] = 700;
    return total_requests(std::move(pod));
  }

  PodSpec spec(const std::string& app) {
    PodSpec spec{.requests = requests(), .images = {dice_.pick<std::string>({"a:1", "b:1", "z:1"})}};
    if (dice_.chance(0.3)) spec.images.emplace_back("c:1");
    if (dice_.chance(ports_)) {
      spec.ports.push_back(
          {dice_.pick({80, 81}), dice_.pick({"TCP", "TCP", "UDP"}), dice_.pick({"0.0.0.0", "10.0.0.1", "::"})});
    }
    for (const char* key : {"a", "b", ""}) {
      if (dice_.chance(0.2)) spec.tolerations.push_back({key, std::nullopt, std::nullopt});
    }
    if (dice_.chance(node_affinity_ / 2)) spec.node_affinity.selector = {{"pool", numbered("", 4)}};
    if (dice_.chance(node_affinity_ / 6)) spec.node_affinity.selector.set(kHost, numbered("n", size_.nodes + 1));
    while (dice_.chance(node_affinity_ * 0.8)) spec.node_affinity.required.push_back(node_term());
    while (dice_.chance(node_affinity_)) spec.node_affinity.preferred.push_back({1 + dice_.below(100), node_term()});
    if (dice_.chance(spread_ * 1.5)) spec.spread = spread(app);
    while (dice_.chance(pod_affinity_ * 0.8)) spec.affinity.push_back(affinity_term(app));
    spec.scheduler_name = scenario_.profiles[dice_.below(scenario_.profiles.size())].name;
    if (!interleaved_) spec.priority = dice_.pick({0, 0, 10});
    spec.gated = dice_.chance(0.02);
    return spec;
  }

  void add_workload(int index) {
    using enum Workload::Kind;
    Cluster& cluster = scenario_.cluster;
    const std::string app = "w" + std::to_string(index);
    Workload workload{.kind = dice_.pick({kDeployment, kReplicaSet, kReplicaSet, kStatefulSet, kJob, kJob}),
                      .pod = {.name = app,
                              .ns = dice_.pick({"default", "default", "default", "other"}),
                              .labels = {{"app", app}, {"tier", numbered("t", 3)}, {"revision", "new"}},
                              .spec = std::make_shared<PodSpec>(spec(app)),
                              .position = position_++},
                      .selector = LabelSelector::requiring({{"app", app}}),
                      .replicas = static_cast<std::uint32_t>(dice_.between(1, size_.most_replicas))};
    if (dice_.chance(0.05)) workload.kind = kDaemonSet;
    if (dice_.chance(0.15))
      cluster.services.push_back({workload.pod.ns, workload.pod.name, {{"tier", numbered("t", 3)}}});

    const int running = size_.nodes > 0 && dice_.chance(0.4) ? dice_.below(size_.most_replicas) : 0;
    const int pending = interleaved_ ? static_cast<int>(workload.replicas) : 0;
    for (int i = 0; i < running + pending; ++i) {
      Pod& pod = cluster.pods.emplace_back(workload.pod);
      pod.name += '-' + std::to_string(i);
      pod.owner = {"apps/v1", std::string(name_of(workload.kind)), app};
      pod.position = position_++;
      if (dice_.chance(0.15)) pod.labels.set("revision", "old");
      if (i >= running) continue;
      pod.node_name = numbered("n", size_.nodes);
      pod.terminating = dice_.chance(0.1);
    }
    cluster.workloads.push_back(std::move(workload));
  }

  Profile profile(const char* name) {
    Profile profile;
    profile.name = name;
    for (std::int32_t& weight : profile.weights) {
      if (dice_.chance(0.3)) weight = dice_.pick({1, 2, 7, 100, INT32_MAX});
    }
    for (const Stage stage : {Stage::kFilter, Stage::kScore}) {
      std::erase_if(profile.plugins(stage), [&](Plugin) { return dice_.chance(0.08); });
    }
    for (const Stage stage : {Stage::kPreFilter, Stage::kPreScore}) {
      std::erase_if(profile.plugins(stage),
                    [&](Plugin each) { return dice_.chance(each == Plugin::kNodeAffinity ? 0.2 : 0.01); });
    }
    std::vector<Plugin>& filters = profile.plugins(Stage::kFilter);
    if (dice_.chance(0.3)) std::ranges::rotate(filters, filters.begin() + dice_.below(filters.size()));

    profile.fit_strategy = static_cast<FitStrategy>(dice_.below(3));
    profile.fit_curve = {
        {dice_.below(30), dice_.below(11)}, {30 + dice_.below(30), dice_.below(11)}, {90, dice_.below(11)}};
    for (const char* extra : {"example.com/gpu", "ephemeral-storage", "pods", "cpu"}) {
      if (dice_.chance(0.4)) profile.fit_resources.push_back({extra, 1 + dice_.below(100)});
      if (dice_.chance(0.4) && extra != kCpu) profile.balanced_resources.emplace_back(extra);
    }
    if (dice_.chance(0.1)) profile.ignored_resource_groups = {"example.com"};
    if (dice_.chance(0.3)) {
      profile.system_spreading = false;
      profile.default_spread = spread("");
    }
    profile.hard_pod_affinity_weight = dice_.pick({0, 1, 1, 40});
    profile.ignores_existing_preferences = dice_.chance(0.2);
    if (dice_.chance(0.2)) profile.added_affinity.required = {{.labels = {{"pool", Operator::kNotIn, {"0"}}}}};
    if (dice_.chance(0.2)) profile.added_affinity.preferred = {{30, {.labels = {{kZone, Operator::kIn, {"z1"}}}}}};
    return profile;
  }

  Dice dice_;
  Size size_;
  Scenario scenario_;
  std::uint64_t position_ = 0;
  const int rack_size_ = dice_.pick({2, 4, 9});
  const bool uniform_ = dice_.chance(0.3);
  const bool huge_ = !uniform_ && dice_.chance(0.1);
  const bool interleaved_ = dice_.chance(0.4);
  const double ragged_ = leaning();
  const double taints_ = leaning();
  const double images_ = leaning();
  const double ports_ = leaning() / 2;
  const double best_effort_ = leaning() / 2;
  const double node_affinity_ = leaning();
  const double spread_ = dice_.pick({0.0, 0.3, 0.6});
  const double pod_affinity_ = dice_.pick({0.0, 0.3, 0.6});
};

}  // namespace

Scenario random_scenario(std::uint64_t seed, Size size) {
  Scenario scenario = Generator(seed, size).run();
  Dice dice(seed * 7919 + 1);
  if (dice.chance(0.5)) add_contention(scenario.cluster, dice);
  if (dice.chance(0.35)) add_volumes(scenario.cluster, dice);
  if (dice.chance(0.35)) add_gangs(scenario.cluster, dice);
  if (size.has_policy) add_policy(scenario.cluster, dice);
  if (dice.chance(0.25)) add_topology(scenario.cluster, dice);
  if (dice.chance(0.15) || size.has_devices) add_devices(scenario.cluster, dice);
  if (dice.chance(0.15) || size.shares_gpus) add_shared_gpus(scenario.cluster, dice);
  return scenario;
}

host::Tuning random_tuning(std::uint64_t seed) {
  Dice dice(~seed);
  const auto perhaps = [&](std::initializer_list<std::size_t> values) {
    return dice.chance(0.25) ? std::nullopt : std::optional(dice.pick(values));
  };
  return {.window_area = perhaps({1, 8, 60, 100000}),
          .shortlist_depth = perhaps({1, 1, 2, 5}),
          .coarse_domains = perhaps({0, 3, 1000}),
          .most_marked_nodes = perhaps({0, 3, 20}),
          .grouping_cost = seed % 3 == 0 ? std::nullopt : std::optional(0.0),
          .spare_rows = perhaps({0, 2, 100}),
          .cell_map_bytes = dice.pick<std::size_t>({1, 5000, 1 << 30, 1 << 30})};
}

}  // namespace stowage::test
