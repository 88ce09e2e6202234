#include "bench/workloads.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "bench/busy.h"
#include "bench/sketch.h"
#include "io/read/cluster_reader.h"
#include "model/kueue_objects.h"

namespace stowage::bench {
namespace {

constexpr std::string_view kRackLabel = "topology.kubernetes.io/rack";
constexpr std::uint32_t kPools = 10;
constexpr std::uint32_t kRackNodes = 32;

std::string pod_term(std::string_view app, std::string_view key) {
  return fmt::format(R"({{"labelSelector":{},"topologyKey":"{}"}})", own_pods(app), key);
}

std::string affinity(std::string_view kind, std::string_view strength, std::string_view terms) {
  return fmt::format(R"(,"affinity":{{"{}":{{"{}DuringSchedulingIgnoredDuringExecution":{}}}}})", kind, strength,
                     terms);
}

std::string one_to_a_host(std::string_view app) {
  return affinity("podAntiAffinity", "required", '[' + pod_term(app, kHostnameLabel) + ']');
}

std::string constraint(std::string_view app, std::string_view key, int max_skew, bool hard) {
  return fmt::format(R"({{"maxSkew":{},"topologyKey":"{}","whenUnsatisfiable":"{}","labelSelector":{}}})", max_skew,
                     key, hard ? "DoNotSchedule" : "ScheduleAnyway", own_pods(app));
}

std::string spread(const std::string& constraints) { return R"(,"topologySpreadConstraints":[)" + constraints + ']'; }

struct FleetShape {
  double mean_replicas = 10;
  bool over_racks = false;
};

std::vector<NodeSketch> fleet_nodes(std::uint32_t count, bool in_racks, SeededRandom& random) {
  std::vector<NodeSketch> nodes(count);
  std::array<std::uint32_t, kZones> in_zone{};
  for (std::uint32_t i = 0; i < count; ++i) {
    NodeSketch& node = nodes[i];
    node.name = fmt::format("node-{:08x}-{}", random.bits(), i);
    const std::uint32_t scale = 1U << random.below(4);
    const std::uint32_t pool = random.below(kPools);
    node.millicores = 16000 * scale - 110 - random.below(9600 * scale);
    node.kibibytes = ((64 * scale - 1) << 20) - 4 * random.below(9 * scale << 20);
    node.zone = random.below(kZones);
    node.tainted = pool == kPools - 1;
    node.more_labels = fmt::format(R"(,"pool":"p{}")", pool);
    if (!in_racks) continue;
    node.more_labels += fmt::format(R"(,"{}":"z{}-r{}")", kRackLabel, node.zone, in_zone.at(node.zone)++ / kRackNodes);
  }
  return nodes;
}

Sketch fleet(const WorkloadSize& size, FleetShape shape, SeededRandom& random) {
  Sketch sketch{fleet_nodes(size.nodes, shape.over_racks, random)};
  for (std::uint32_t left = size.pods.value_or(2 * size.nodes); left > 0; left -= sketch.apps.back().replicas) {
    App app{.name = fmt::format("app-{}", sketch.apps.size()), .replicas = 1};
    while (app.replicas < left && random.fraction() > 1 / shape.mean_replicas) ++app.replicas;
    app.millicores = 50 + random.below(4000);
    app.mebibytes = 64 + random.below(16000);
    if (random.fraction() < 0.3) {
      app.rules +=
          fmt::format(R"(,"nodeSelector":{{"pool":"p{}"}},"tolerations":[{{"key":"dedicated","operator":"Exists"}}])",
                      random.below(kPools));
    }
    if (random.fraction() < 0.2) app.rules += one_to_a_host(app.name);
    if (random.fraction() < 0.2) {
      app.rules += spread(constraint(app.name, shape.over_racks ? kRackLabel : kZoneLabel, 1, true));
    } else if (shape.over_racks) {
      app.rules +=
          spread(constraint(app.name, kHostnameLabel, 3, false) + ',' + constraint(app.name, kRackLabel, 5, false));
    }
    sketch.apps.push_back(std::move(app));
  }
  return sketch;
}

/// Scales every request so that the pods ask for 130% of the cluster's cpu and of its memory.
Sketch overbooked(Sketch sketch) {
  double millicores = 0;
  double mebibytes = 0;
  for (const NodeSketch& node : sketch.nodes) {
    millicores += node.millicores;
    mebibytes += node.kibibytes / 1024.0;
  }
  const auto scale = [&](std::int64_t App::*request, double capacity) {
    double demand = 0;
    for (const App& app : sketch.apps) demand += static_cast<double>(app.*request) * app.replicas;
    for (App& app : sketch.apps)
      app.*request = std::llround(static_cast<double>(app.*request) * 1.3 * capacity / demand);
  };
  scale(&App::millicores, millicores);
  scale(&App::mebibytes, mebibytes);
  return sketch;
}

Sketch shuffled(Sketch sketch) {
  sketch.shuffled = true;
  return sketch;
}

Sketch uniform(const WorkloadSize& size, App app) {
  Sketch sketch;
  for (std::uint32_t i = 0; i < size.nodes; ++i) {
    sketch.nodes.push_back(
        {.name = fmt::format("node-{}", i), .millicores = 4000, .kibibytes = 32 << 20, .zone = i % kZones});
  }
  sketch.apps.push_back(std::move(app));
  return sketch;
}

Sketch scheduler_perf(const WorkloadSize& size, std::string rules) {
  return uniform(
      size,
      {.name = "app", .replicas = size.pods.value_or(size.nodes), .rules = std::move(rules), .kind = App::Kind::kJob});
}

Sketch preemption(const WorkloadSize& size) {
  Sketch sketch = scheduler_perf(size, R"(,"priority":10)");
  sketch.apps.front().millicores = 3000;
  sketch.apps.push_back(
      {.name = "filler", .replicas = 4 * size.nodes, .millicores = 900, .kind = App::Kind::kJob, .is_running = true});
  return sketch;
}

Sketch stateful(Sketch sketch) {
  for (App& app : sketch.apps) app.kind = App::Kind::kStatefulSet;
  return sketch;
}

Sketch gangs(const WorkloadSize& size, SeededRandom& random) {
  constexpr std::uint32_t kGpusOnANode = 8;
  Sketch sketch;
  for (std::uint32_t i = 0; i < size.nodes; ++i) {
    sketch.nodes.push_back({.name = fmt::format("node-{}", i),
                            .millicores = 96000,
                            .kibibytes = 1 << 30,
                            .gpus = kGpusOnANode,
                            .zone = i / kRackNodes % kZones,
                            .more_labels = fmt::format(R"(,"{}":"r{}")", kRackLabel, i / kRackNodes)});
  }
  // The gangs ask for 110% of the GPUs, unless the pods are given.
  for (std::uint32_t left = size.pods.value_or(std::uint64_t{size.nodes} * kGpusOnANode * 11 / 10); left > 0;) {
    App app{.name = fmt::format("job-{}", sketch.apps.size()),
            .gpus = 1U << random.below(4),
            .kind = App::Kind::kJob,
            .is_gang = true};
    const std::uint32_t cost = size.pods ? 1 : app.gpus;
    app.replicas = std::min(8U << random.below(8), (left + cost - 1) / cost);
    app.millicores = std::int64_t{app.gpus} * (4000 + random.below(8000));
    app.mebibytes = std::int64_t{app.gpus} * (32000 + random.below(96000));
    app.is_held_to_a_zone = random.below(3) == 0;
    left -= std::min(left, app.replicas * cost);
    sketch.apps.push_back(std::move(app));
  }
  return sketch;
}

/// The nodes of `gangs`, and many small gangs. A zone stands for a block.
Sketch nested_gangs(const WorkloadSize& size, SeededRandom& random) {
  constexpr std::array<std::array<std::string_view, 2>, 4> kRequests = {
      {{"required", kRackLabel}, {"preferred", kRackLabel}, {"preferred", kHostnameLabel}, {"unconstrained", "true"}}};
  Sketch sketch = gangs(size, random);
  sketch.policy.push_back(
      fmt::format(R"({{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Topology","metadata":{{"name":"default"}},)"
                  R"("spec":{{"levels":[{{"nodeLabel":"{}"}},{{"nodeLabel":"{}"}},{{"nodeLabel":"{}"}}]}}}})",
                  kZoneLabel, kRackLabel, kHostnameLabel));
  for (const App& large : std::exchange(sketch.apps, {})) {
    for (std::uint32_t left = large.replicas; left > 0; left -= sketch.apps.back().replicas) {
      App& app = sketch.apps.emplace_back(large);
      const auto& [strength, level] = kRequests.at(random.below(kRequests.size()));
      app.name = fmt::format("job-{}", sketch.apps.size() - 1);
      app.replicas = std::min(1U << random.below(5), left);
      app.is_held_to_a_zone = false;
      app.annotations = fmt::format(R"("kueue.x-k8s.io/podset-{}-topology":"{}")", strength, level);
    }
  }
  return sketch;
}

Sketch devices(const WorkloadSize& size, SeededRandom& random) {
  constexpr std::uint32_t kGpusOnANode = 8;
  Sketch sketch;
  sketch.device_objects = {
      R"({"apiVersion":"resource.k8s.io/v1","kind":"DeviceClass","metadata":{"name":"gpu.nvidia.com"},"spec":{"selectors":)"
      R"([{"cel":{"expression":"device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}}]}})",
      R"({"apiVersion":"resource.k8s.io/v1","kind":"ResourceClaimTemplate","metadata":{"name":"one-gpu","namespace":"default"},)"
      R"("spec":{"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu.nvidia.com"}}]}}}})"};
  for (std::uint32_t i = 0; i < size.nodes; ++i) {
    sketch.nodes.push_back({.name = fmt::format("node-{}", i),
                            .millicores = 96000,
                            .kibibytes = 1 << 30,
                            .zone = i % kZones,
                            .claimable_gpus = kGpusOnANode});
  }
  for (std::uint32_t left = size.pods.value_or(size.nodes * kGpusOnANode); left > 0;
       left -= sketch.apps.back().replicas) {
    sketch.apps.push_back({.name = fmt::format("job-{}", sketch.apps.size()),
                           .replicas = std::min(8U << random.below(6), left),
                           .millicores = 4000 + random.below(8000),
                           .mebibytes = 32000 + random.below(96000),
                           .rules = R"(,"resourceClaims":[{"name":"gpu","resourceClaimTemplateName":"one-gpu"}])",
                           .kind = App::Kind::kJob});
  }
  return sketch;
}

std::string policy_object(std::string_view kind, std::string_view name, std::string_view spec) {
  return fmt::format(R"({{"apiVersion":"stowage.io/v1alpha1","kind":"{}","metadata":{{"name":"{}"}},"spec":{{{}}}}})",
                     kind, name, spec);
}

Sketch grid_engine(const WorkloadSize& size) {
  constexpr std::uint32_t kQueues = 25;
  constexpr std::uint32_t kArrays = 20;
  constexpr std::uint32_t kUsers = 10;
  Sketch sketch;
  for (std::uint32_t i = 0; i < size.nodes; ++i)
    sketch.nodes.push_back({.name = fmt::format("node-{}", i), .millicores = 64000, .kibibytes = 256 << 20});
  std::vector<std::string> superiors;
  for (std::uint32_t i = 1; i < kQueues; ++i) {
    sketch.policy.push_back(policy_object("Queue", fmt::format("q{}", i), R"("slotsPerNode":8)"));
    superiors.push_back(fmt::format(R"({{"queue":"q{}"}})", i));
  }
  sketch.policy.push_back(
      policy_object("Queue", "q0", fmt::format(R"("slotsPerNode":8,"subordinateTo":[{}])", fmt::join(superiors, ","))));
  // The last two bind, so that it takes most of the arrays to fill the cluster.
  for (const auto& [per, pods] : {std::pair("node", 8U), {"user", size.nodes}, {"queue", (size.nodes + 1) / 2}}) {
    sketch.policy.push_back(
        policy_object("LimitSet", fmt::format("per-{}", per),
                      fmt::format(R"("rules":[{{"per":["{}"],"limit":{{"pods":{}}}}}])", per, pods)));
  }
  for (std::uint32_t i = 0; i < kArrays; ++i) {
    const std::uint32_t tasks = i % 2 == 0 ? 100'000 : 10'000;
    sketch.apps.push_back(
        {.name = fmt::format("array-{}", i),
         .replicas = size.pods ? (*size.pods + i) / kArrays : tasks,
         .millicores = 1000,
         .kind = App::Kind::kJob,
         .more_labels = fmt::format(R"(,"{}":"q{}","{}":"u{}")", kQueueLabel, i, kUserLabel, i % kUsers)});
  }
  return sketch;
}

constexpr std::uint32_t kClusterQueues = 30;
constexpr std::uint32_t kCohorts = 5;
constexpr std::uint32_t kWorkloadPriorities = 3;

std::vector<std::string> kueue_objects(std::uint32_t nominal_cores) {
  std::vector<std::string> objects;
  const auto add = [&](std::string_view kind, std::string_view name, std::string_view rest) {
    objects.push_back(fmt::format(
        R"({{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"{}","metadata":{{"name":"{}"}},{}}})", kind, name, rest));
  };
  add("ResourceFlavor", "default", R"("spec":{})");
  for (std::uint32_t i = 0; i < kWorkloadPriorities; ++i)
    add("WorkloadPriorityClass", fmt::format("p{}", i), fmt::format(R"("value":{})", i));
  for (std::uint32_t i = 0; i < kClusterQueues; ++i) {
    const std::string name = fmt::format("q{}", i);
    add("LocalQueue", name, fmt::format(R"("spec":{{"clusterQueue":"{}"}})", name));
    add("ClusterQueue", name,
        fmt::format(
            R"("spec":{{"cohortName":"c{}","namespaceSelector":{{}},"preemption":{{"reclaimWithinCohort":"Any"}},)"
            R"("resourceGroups":[{{"coveredResources":["cpu","memory"],"flavors":[{{"name":"default","resources":)"
            R"([{{"name":"cpu","nominalQuota":{}}},{{"name":"memory","nominalQuota":"{}Gi"}}]}}]}}]}})",
            i % kCohorts, nominal_cores, 4 * nominal_cores));
  }
  return objects;
}

/// Pods that stand by themselves are submitted as a pod group.
void submit(App& app, std::uint32_t queue, std::uint32_t priority, bool as_pods) {
  app.kind = App::Kind::kJob;
  app.mebibytes = app.millicores * 4;
  app.submission = fmt::format(R"("{}":"q{}","{}":"p{}")", kKueueQueueLabel, queue, kKueuePriorityLabel, priority);
  if (!as_pods) return;
  app.more_labels = fmt::format(R"(,{},"{}":"{}")", app.submission, kKueueGroupLabel, app.name);
  app.annotations = fmt::format(R"("{}":"{}")", kKueueGroupSize, app.replicas);
}

/// The quotas add up to 80% of the cluster. A third of the queues are running at twice theirs.
Sketch queues(const WorkloadSize& size, SeededRandom& random) {
  constexpr std::uint32_t kCoresOnANode = 32;
  constexpr std::uint32_t kBorrowers = kClusterQueues / 3;
  constexpr std::uint32_t kRunningPods = 4;  // Of one workload, which come to a node's worth.
  const std::uint32_t nominal_cores = std::uint64_t{size.nodes} * kCoresOnANode * 4 / 5 / kClusterQueues;
  Sketch sketch{.policy = kueue_objects(nominal_cores)};
  for (std::uint32_t i = 0; i < size.nodes; ++i) {
    sketch.nodes.push_back(
        {.name = fmt::format("node-{}", i), .millicores = 1000 * kCoresOnANode, .kibibytes = 4 * kCoresOnANode << 20});
  }
  for (std::uint32_t i = 0; i < 2 * nominal_cores / kCoresOnANode * kBorrowers; ++i) {
    App& app = sketch.apps.emplace_back(App{.name = fmt::format("running-{}", i),
                                            .replicas = kRunningPods,
                                            .millicores = 1000 * kCoresOnANode / kRunningPods,
                                            .is_running = true,
                                            .first_node = i * kRunningPods});
    submit(app, i % kBorrowers, random.below(kWorkloadPriorities), true);
  }
  for (std::uint32_t i = 0, left = size.pods.value_or(UINT32_MAX); size.pods ? left > 0 : i < 3 * size.nodes; ++i) {
    App& app = sketch.apps.emplace_back(App{.name = fmt::format("job-{}", i),
                                            .replicas = std::min(1U << random.below(3), left),
                                            .millicores = std::int64_t{1000} * (1 + random.below(6))});
    submit(app, i % kClusterQueues, random.below(kWorkloadPriorities), size.explicit_pods);
    left -= app.replicas;
  }
  return sketch;
}

using Size = const WorkloadSize&;
using Random = SeededRandom&;

const std::vector<std::pair<std::string, Sketch (*)(Size, Random)>> kWorkloads = {
    {"fleet", [](Size size, Random random) { return fleet(size, {}, random); }},
    {"singletons", [](Size size, Random random) { return fleet(size, {.mean_replicas = 1}, random); }},
    {"interleaved", [](Size size, Random random) { return shuffled(fleet(size, {}, random)); }},
    {"full", [](Size size, Random random) { return overbooked(fleet(size, {}, random)); }},
    {"racks", [](Size size, Random random) { return fleet(size, {.over_racks = true}, random); }},
    {"one-class",
     [](Size size, Random) { return uniform(size, {.name = "app", .replicas = size.pods.value_or(2 * size.nodes)}); }},
    {"basic", [](Size size, Random) { return scheduler_perf(size, ""); }},
    {"node-affinity",
     [](Size size, Random) {
       const std::string in_two_zones = fmt::format(
           R"({{"nodeSelectorTerms":[{{"matchExpressions":[{{"key":"{}","operator":"In","values":["z0","z1"]}}]}}]}})",
           kZoneLabel);
       return scheduler_perf(size, affinity("nodeAffinity", "required", in_two_zones));
     }},
    {"anti-affinity", [](Size size, Random) { return scheduler_perf(size, one_to_a_host("app")); }},
    {"affinity",
     [](Size size, Random) {
       return scheduler_perf(size, affinity("podAffinity", "required", '[' + pod_term("app", kZoneLabel) + ']'));
     }},
    {"preferred-affinity",
     [](Size size, Random) {
       const std::string terms = R"([{"weight":1,"podAffinityTerm":)" + pod_term("app", kHostnameLabel) + "}]";
       return scheduler_perf(size, affinity("podAffinity", "preferred", terms));
     }},
    {"spread", [](Size size, Random) { return scheduler_perf(size, spread(constraint("app", kZoneLabel, 5, true))); }},
    {"preemption", [](Size size, Random) { return preemption(size); }},
    {"volumes", [](Size size, Random random) { return stateful(fleet(size, {}, random)); }},
    {"gangs", gangs},
    {"nested-gangs", nested_gangs},
    {"devices", devices},
    {"gridengine", [](Size size, Random) { return grid_engine(size); }},
    {"queues", queues},
};

}  // namespace

const std::vector<std::string>& workload_names() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names;
    for (const auto& [name, unused] : kWorkloads) names.push_back(name);
    names.emplace_back(kBusy);
    return names;
  }();
  return kNames;
}

void check_workload(std::string_view name, const WorkloadSize& size) {
  if (std::ranges::count(workload_names(), name) == 0)
    throw InputError(fmt::format("there is no workload called {}", name));
  if (name != kBusy && size.is_half) throw InputError("--half is only for busy");
  if (name == kBusy && size.pods)
    throw InputError("busy does not take --pods: it has about 29 running and 2 pending pods for each of its --nodes");
}

void generate(std::string_view name, const WorkloadSize& size, const std::function<void(std::string_view)>& emit) {
  check_workload(name, size);
  SeededRandom random(size.seed);
  WorkloadSize settled = size;
  if (size.nodes == 0) settled.nodes = name == "gridengine" ? 450 : 5000;
  if (name == kBusy) return emit_busy_cluster(settled, random, emit);
  const auto workload = std::ranges::find_if(kWorkloads, [&](const auto& each) { return each.first == name; });
  const Sketch sketch = workload->second(settled, random);
  emit_objects(sketch, size.explicit_pods, random, emit);
}

Cluster generate_cluster(std::string_view name, const WorkloadSize& size) {
  constexpr std::size_t kChunkBytes = 1 << 20;
  Warnings none;
  io::ClusterReader reader(none);
  std::string chunk;
  const auto flush = [&] { reader.read({std::string(name), std::exchange(chunk, {})}); };
  generate(name, size, [&](std::string_view object) {
    chunk += object;
    if (chunk.size() > kChunkBytes) flush();
  });
  if (!chunk.empty()) flush();
  return std::move(reader).finish();
}

}  // namespace stowage::bench
