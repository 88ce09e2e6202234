// The workload is defined by the order of its draws, so no expression here has two of them.
#include "bench/busy.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bench/sketch.h"
#include "model/labels.h"

namespace stowage::bench {
namespace busy {
namespace {

struct PriorityClass {
  std::string_view name;
  int value = 0;
};

constexpr PriorityClass kLow{"low", 0};
constexpr PriorityClass kMid{"mid", 100};
constexpr PriorityClass kHigh{"high", 1000};
constexpr std::array kPriorityChoices = {kLow, kMid, kMid, kHigh};
constexpr std::array kMillicoreChoices = {100, 250, 250, 500, 500, 1000, 2000};
constexpr std::array kCoresByPool = {8, 16, 16, 32};
constexpr std::uint32_t kNodesInAPool = 25;
constexpr std::uint32_t kNodesForANamespace = 10;
constexpr std::uint32_t kAppsForANode = 3;
constexpr int kDaemons = 5;
constexpr int kDaemonMillicores = 50;
constexpr int kFilledMillicoresOfACore = 850;
constexpr std::string_view kTemplateHash = "5d8f7c";

struct Identity {
  std::string_view api_version;
  std::string_view kind;
  std::string name;
  std::string ns;
  const Identity* owner = nullptr;
};

/// JSON members.
struct PodTemplate {
  std::string labels;
  std::string spec;
};

/// The nodes `first`, `first + step`, and so on.
struct NodeRange {
  std::uint32_t first = 0;
  std::uint32_t step = 1;
};

std::string node_name(std::uint32_t node) { return fmt::format("node-{:07}", node); }

std::string object_json(const Identity& object, std::string_view labels, std::string_view members) {
  std::string metadata =
      fmt::format(R"("name":"{0}","uid":"{1}-{0}","labels":{{{2}}})", object.name, object.kind, labels);
  if (!object.ns.empty()) metadata += fmt::format(R"(,"namespace":"{}")", object.ns);
  if (const Identity* owner = object.owner) {
    metadata += fmt::format(
        R"(,"ownerReferences":[{{"apiVersion":"{0}","kind":"{1}","controller":true,"name":"{2}","uid":"{1}-{2}"}}])",
        owner->api_version, owner->kind, owner->name);
  }
  return fmt::format(R"({{"apiVersion":"{}","kind":"{}","metadata":{{{}}},{}}})", object.api_version, object.kind,
                     metadata, members);
}

std::string controller_json(const Identity& controller, const PodTemplate& pod, std::string_view more_spec = "") {
  return object_json(controller, "",
                     fmt::format(R"("spec":{{"selector":{{"matchLabels":{{{0}}}}},)"
                                 R"("template":{{"metadata":{{"labels":{{{0}}}}},"spec":{{{1}}}}}{2}}})",
                                 pod.labels, pod.spec, more_spec));
}

PodTemplate pod_template(std::string_view app, std::string_view image, int millicores) {
  return {
      fmt::format(R"("app":"{}")", app),
      fmt::format(
          R"("containers":[{{"name":"main","image":"{}","resources":{{"requests":{{"cpu":"{}m","memory":"{}Mi"}}}}}}])",
          image, millicores, 3 * millicores)};
}

std::string spreading_rule(std::string_view app, double draw) {
  const std::string term = fmt::format(R"({{"topologyKey":"{}","labelSelector":{}}})", kHostnameLabel, own_pods(app));
  const auto anti_affinity = [](std::string_view strength, std::string_view entry) {
    return fmt::format(R"(,"affinity":{{"podAntiAffinity":{{"{}DuringSchedulingIgnoredDuringExecution":[{}]}}}})",
                       strength, entry);
  };
  if (draw < 0.25) return anti_affinity("required", term);
  if (draw < 0.5) return anti_affinity("preferred", R"({"weight":100,"podAffinityTerm":)" + term + '}');
  if (draw >= 0.65) return "";
  return fmt::format(R"(,"topologySpreadConstraints":[{{"maxSkew":2,"topologyKey":"{}",)"
                     R"("whenUnsatisfiable":"DoNotSchedule","labelSelector":{}}}])",
                     kZoneLabel, own_pods(app));
}

class Generator {
 public:
  Generator(const WorkloadSize& size, SeededRandom& random, const std::function<void(std::string_view)>& emit)
      : nodes_(size.nodes), explicit_pods_(size.explicit_pods), is_half_(size.is_half), random_(random), emit_(emit) {}

  void run() {
    for (const auto& [name, value] : {kLow, kMid, kHigh}) {
      emit_(object_json({"scheduling.k8s.io/v1", "PriorityClass", std::string(name)}, "",
                        fmt::format(R"("value":{})", value)));
    }
    for (std::uint32_t node = 0; node < nodes_; ++node) add_node(node);
    for (int daemon = 0; daemon < kDaemons; ++daemon) add_daemon_set(daemon);
    for (std::uint32_t app = 0; app < kAppsForANode * nodes_; ++app) add_app(app);
  }

 private:
  void add_node(std::uint32_t node) {
    const int cores = kCoresByPool.at(node % pools_ % kCoresByPool.size()) * (is_half_ ? 2 : 1);
    free_millicores_.push_back(cores * kFilledMillicoresOfACore - kDaemons * kDaemonMillicores);
    emit_(object_json(
        {"v1", "Node", node_name(node)},
        fmt::format(R"("{}":"{}","{}":"{}","pool":"p{}","node.kubernetes.io/instance-type":"c{}")", kHostnameLabel,
                    node_name(node), kZoneLabel, "abc"[node / pools_ % kZones], node % pools_, cores),
        fmt::format(R"("status":{{"allocatable":{{"cpu":"{}","memory":"{}Gi","pods":"110"}}}})", cores, 4 * cores)));
  }

  void add_daemon_set(int daemon) {
    const Identity daemon_set{"apps/v1", "DaemonSet", fmt::format("agent-{}", daemon), "kube-system"};
    PodTemplate pod = pod_template(daemon_set.name, "agent", kDaemonMillicores);
    pod.spec += R"(,"tolerations":[{"operator":"Exists"}],"priority":1000000000)";
    emit_(controller_json(daemon_set, pod));
    for (std::uint32_t node = 0; node < nodes_; ++node) add_running_pod(daemon_set, pod, node, node);
  }

  void add_app(std::uint32_t app) {
    const std::string name = fmt::format("app-{}", app);
    const std::string ns = fmt::format("team-{}", app % std::max(1U, nodes_ / kNodesForANamespace));
    const int millicores = random_.choice(kMillicoreChoices);
    const PriorityClass priority = random_.choice(kPriorityChoices);
    PodTemplate pod = pod_template(name, name, millicores);
    pod.spec += spreading_rule(name, random_.fraction());
    pod.spec += fmt::format(R"(,"priorityClassName":"{}","priority":{})", priority.name, priority.value);
    NodeRange allowed;
    if (random_.fraction() < 0.4) {
      allowed = {random_.below(pools_), pools_};
      pod.spec += fmt::format(R"(,"nodeSelector":{{"pool":"p{}"}})", allowed.first);
    }
    const std::vector<std::uint32_t> hosts = take_hosts(allowed, millicores);
    const std::uint32_t missing = random_.fraction() < 1.0 / 9 && !is_half_ ? random_.between(1, 11) : 0;

    const Identity deployment{"apps/v1", "Deployment", name, ns};
    const Identity replica_set{"apps/v1", "ReplicaSet", fmt::format("{}-{}", name, kTemplateHash), ns, &deployment};
    const std::string replicas = fmt::format(R"(,"replicas":{})", hosts.size() + missing);
    if (!explicit_pods_) emit_(controller_json(deployment, pod, replicas));
    pod.labels += fmt::format(R"(,"pod-template-hash":"{}")", kTemplateHash);
    emit_(controller_json(replica_set, pod, replicas));
    emit_(object_json({"v1", "Service", name, ns}, "",
                      fmt::format(R"("spec":{{"selector":{{"app":"{}"}},"ports":[{{"port":80}}]}})", name)));
    if (app % 2 == 1) {
      emit_(object_json({"policy/v1", "PodDisruptionBudget", name, ns}, "",
                        fmt::format(R"("spec":{{"maxUnavailable":1,"selector":{}}})", own_pods(name))));
    }
    for (std::uint32_t i = 0; i < hosts.size(); ++i) add_running_pod(replica_set, pod, i, hosts[i]);
    // They have the names that stowage gives a Deployment's missing replicas, so that both forms have one plan.
    for (std::uint32_t i = 0; explicit_pods_ && i < missing; ++i) {
      emit_(object_json({"v1", "Pod", fmt::format("{}-{}", name, i), ns, &replica_set}, pod.labels,
                        fmt::format(R"("spec":{{{}}})", pod.spec)));
    }
  }

  std::vector<std::uint32_t> take_hosts(NodeRange allowed, int millicores) {
    const std::uint32_t wanted = random_.between(2, 18);
    const std::uint32_t candidates = (nodes_ - allowed.first + allowed.step - 1) / allowed.step;
    std::vector<std::uint32_t> hosts;
    for (const std::uint32_t candidate : random_.sample(candidates, std::min(candidates, 4 * wanted))) {
      const std::uint32_t node = allowed.first + candidate * allowed.step;
      if (hosts.size() == wanted || free_millicores_[node] < millicores) continue;
      free_millicores_[node] -= millicores;
      hosts.push_back(node);
    }
    return hosts;
  }

  void add_running_pod(const Identity& owner, const PodTemplate& pod, std::uint32_t ordinal, std::uint32_t node) {
    const std::uint32_t day = random_.between(1, 28);
    const std::uint32_t hour = random_.below(24);
    const std::uint32_t minute = random_.below(60);
    emit_(object_json(
        {"v1", "Pod", fmt::format("{}-x{}", owner.name, ordinal), owner.ns, &owner}, pod.labels,
        fmt::format(
            R"("spec":{{{},"nodeName":"{}"}},"status":{{"phase":"Running",)"
            R"("startTime":"2026-01-{:02}T{:02}:{:02}:00Z","conditions":[{{"type":"Ready","status":"True"}}]}})",
            pod.spec, node_name(node), day, hour, minute)));
  }

  const std::uint32_t nodes_;
  const std::uint32_t pools_ = std::max(1U, nodes_ / kNodesInAPool);
  const bool explicit_pods_;
  const bool is_half_;
  SeededRandom& random_;
  const std::function<void(std::string_view)>& emit_;
  std::vector<int> free_millicores_;
};

}  // namespace
}  // namespace busy

void emit_busy_cluster(const WorkloadSize& size, SeededRandom& random,
                       const std::function<void(std::string_view)>& emit) {
  busy::Generator(size, random, emit).run();
}

}  // namespace stowage::bench
