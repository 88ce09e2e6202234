#include "tests/support/placing.h"

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "io/read/cluster_reader.h"
#include "io/read/config_reader.h"
#include "kernels/cuda/cuda_backend.h"
#include "model/plan_result.h"
#include "model/policy_outcome.h"
#include "reference/verify/verify.h"

namespace stowage::test {
namespace {

std::string after_comma(const std::string& members) { return members.empty() ? "" : ", " + members; }

}  // namespace

bool Outcome::warned_of(std::string_view words) const {
  return std::ranges::any_of(warnings.list(),
                             [&](const Warning& each) { return each.message.find(words) != std::string::npos; });
}

std::vector<std::string> Outcome::subjects_of(std::string_view words) const {
  for (const Warning& warning : warnings.list()) {
    if (warning.message.find(words) != std::string::npos) return warning.subjects;
  }
  return {};
}

Scenario parse(const std::string& objects, const std::string& config) {
  Scenario scenario;
  if (!config.empty()) scenario.profiles = io::read_config({"config.yaml", config}, scenario.warnings);
  io::ClusterReader reader(scenario.warnings);
  reader.read({"input", objects});
  scenario.cluster = std::move(reader).finish();
  return scenario;
}

std::string parse_error(const std::string& objects, const std::string& config) {
  try {
    parse(objects, config);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

Outcome place(const Scenario& scenario, const host::PlaceOptions& options) {
  Outcome outcome{.warnings = scenario.warnings};
  const host::Placement placement = host::place(scenario.cluster, scenario.profiles, options, outcome.warnings);
  const Plan& plan = placement.plan;
  outcome.decisions = as_text(*placement.backlog, plan);
  outcome.violations = reference::verify(*placement.backlog, plan);
  outcome.bind_order = plan.bind_order();
  outcome.withdrawals = plan.withdrawals();
  outcome.backend = placement.backend;
  outcome.classes = placement.classes;
  outcome.pairs_scanned = placement.pairs_scanned;
  outcome.pairs_opened = placement.pairs_opened;
  outcome.windows = placement.windows;
  outcome.windows_ahead = placement.windows_ahead;
  if (plan.policy_outcome) outcome.report = plan.policy_outcome->report;
  return outcome;
}

Decisions as_text(const Backlog& backlog, const Plan& plan) { return as_text(PlanResult(backlog, plan)); }

Decisions as_text(const Result& result) {
  Decisions lines;
  result.for_each([&](const Decision& each) {
    lines.push_back(each.is_placed()
                        ? fmt::format("{} {}{}", each.pod, each.node, each.was_placed_before ? " before" : "")
                        : fmt::format("{}: {}", each.pod, each.reason->text));
    for (const std::string& victim : each.victims()) lines.back() += " -" + victim;
    for (const ClaimBinding& binding : each.claims()) lines.back() += " +" + binding.claim + '=' + binding.volume;
    for (const ClaimAllocation& claim : each.devices()) {
      for (const DeviceResult& got : claim.allocation->results)
        lines.back() += fmt::format(" +{}:{}={}/{}/{}", claim.name, got.request, got.driver, got.pool, got.device);
    }
    if (each.gpus() != nullptr) lines.back() += fmt::format(" gpus {}", fmt::join(each.gpus()->cards(), ","));
    for (const std::string& claim : each.deallocated()) lines.back() += " !" + claim;
  });
  return lines;
}

Outcome place_checked(const std::string& objects, const std::string& config) {
  const Scenario scenario = parse(objects, config);
  Outcome outcome = place(scenario, {.backend = BackendKind::kCpu});
  const Outcome expected = place(scenario, {.backend = BackendKind::kReference});
  EXPECT_EQ(outcome.decisions, expected.decisions);
  EXPECT_TRUE(outcome.report == expected.report);
  EXPECT_EQ(outcome.violations, std::vector<std::string>{});
  return outcome;
}

std::optional<std::string> missing_gpu() {
  try {
    kernels::cuda_device_name();
    return std::nullopt;
  } catch (const DeviceError& error) {
    return error.what();
  }
}

bool gpu_is_emulated() { return !missing_gpu() && kernels::cuda_device_name() == "emulated"; }

std::uint64_t seeds_for(BackendKind backend, int on_cpu) {
  const char* factor = std::getenv("STOWAGE_SEED_FACTOR");
  // A CUDA run costs more to start, and an emulated one far more.
  const int divisor = backend != BackendKind::kCuda ? 1 : gpu_is_emulated() ? 60 : 5;
  return std::max(1.0, std::max(1, on_cpu / divisor) * (factor != nullptr ? std::stod(factor) : 1));
}

std::string node(const std::string& name, const std::string& labels, const std::string& allocatable,
                 const std::string& spec) {
  return fmt::format(
      "--- {{kind: Node, metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}{1}}}}}, spec: {{{2}}}, "
      "status: {{allocatable: {{pods: 110{3}}}}}}}\n",
      name, after_comma(labels), spec, after_comma(allocatable));
}

std::string pod(const std::string& name, const std::string& spec, const std::string& metadata,
                const std::string& requests) {
  return fmt::format(
      "--- {{kind: Pod, metadata: {{name: {}{}}}, spec: {{containers: [{{image: app, resources: {{requests: "
      "{{{}}}}}}}]{}}}}}\n",
      name, after_comma(metadata), requests, after_comma(spec));
}

std::string workload(const std::string& kind, const std::string& name, const std::string& spec,
                     const std::string& pod_spec, const std::string& metadata) {
  return fmt::format(
      "--- {{kind: {0}, metadata: {{name: {1}{2}}}, spec: {{template: {{metadata: {{labels: {{app: {1}}}}}, "
      "spec: {{containers: [{{image: app, resources: {{requests: {{cpu: 100m}}}}}}]{3}}}}}{4}}}}}\n",
      kind, name, after_comma(metadata), after_comma(pod_spec), after_comma(spec));
}

std::string with_status(std::string pod, const std::string& status) {
  return pod.insert(pod.size() - 2, ", status: {" + status + '}');
}

std::string config(const std::string& profile) {
  return fmt::format("{{kind: KubeSchedulerConfiguration, profiles: [{{{}}}]}}", profile);
}

std::string pod_group(const std::string& name, int minimum, const std::string& topology_key) {
  return fmt::format(
      "--- {{kind: PodGroup, metadata: {{name: {}, annotations: {{stowage.io/gang-topology: '{}'}}}}, spec: "
      "{{minMember: {}}}}}\n",
      name, topology_key, minimum);
}

std::string in_group(const std::string& name) { return "labels: {scheduling.x-k8s.io/pod-group: " + name + '}'; }

std::string required_term(const std::string& topology_key, const std::string& app) {
  return "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + topology_key +
         ", labelSelector: {matchLabels: {app: " + app + "}}}]}";
}

std::string owned_by(const std::string& kind, const std::string& name) {
  return fmt::format("ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, controller: true}}]",
                     kind == "ReplicationController" ? "v1" : "apps/v1", kind, name);
}

}  // namespace stowage::test
