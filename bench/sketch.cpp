#include "bench/sketch.h"

#include <fmt/format.h>

#include "model/labels.h"

namespace stowage::bench {
namespace {

using Emit = std::function<void(std::string_view)>;

constexpr std::string_view kClaimTerms =
    R"("storageClassName":"zonal","accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"10Gi"}})";

std::string gpus_json(std::uint32_t gpus) { return gpus > 0 ? fmt::format(R"("nvidia.com/gpu":"{}")", gpus) : ""; }

std::string node_json(const NodeSketch& node) {
  const std::string room = fmt::format(R"({{"cpu":"{}m","pods":"110","memory":"{}Ki"{}{}}})", node.millicores,
                                       node.kibibytes, node.gpus > 0 ? "," : "", gpus_json(node.gpus));
  return fmt::format(
      R"({{"apiVersion":"v1","kind":"Node","metadata":{{"name":"{0}","labels":{{"{1}":"{0}","{2}":"z{3}"{4}}}}},)"
      R"("spec":{{{5}}},"status":{{"allocatable":{6},"capacity":{6}}}}})",
      node.name, kHostnameLabel, kZoneLabel, node.zone, node.more_labels,
      node.tainted ? R"("taints":[{"key":"dedicated","value":"p9","effect":"NoSchedule"}])" : "", room);
}

/// With the attributes that NVIDIA's driver gives a GPU.
std::string slice_json(const NodeSketch& node, SeededRandom& random) {
  std::vector<std::string> devices;
  for (std::uint32_t gpu = 0; gpu < node.claimable_gpus; ++gpu) {
    devices.push_back(fmt::format(
        R"({{"name":"gpu-{0}","attributes":{{"architecture":{{"string":"Hopper"}},"brand":{{"string":"Nvidia"}},)"
        R"("cudaComputeCapability":{{"version":"9.0.0"}},"driverVersion":{{"version":"570.86.15"}},"index":{{"int":{0}}},)"
        R"("productName":{{"string":"NVIDIA H100 80GB HBM3"}},"type":{{"string":"gpu"}},)"
        R"("uuid":{{"string":"GPU-{1:08x}-{2}-{0}"}}}},"capacity":{{"memory":{{"value":"80Gi"}}}}}})",
        gpu, random.bits(), node.name));
  }
  return fmt::format(
      R"({{"apiVersion":"resource.k8s.io/v1","kind":"ResourceSlice","metadata":{{"name":"{0}-gpu"}},"spec":{{)"
      R"("driver":"gpu.nvidia.com","nodeName":"{0}","pool":{{"name":"{0}","generation":1,"resourceSliceCount":1}},)"
      R"("devices":[{1}]}}}})",
      node.name, fmt::join(devices, ","));
}

std::string spec_json(const App& app, std::string_view more = "") {
  return fmt::format(
      R"({{"containers":[{{"name":"main","image":"{}:1","resources":{{"requests":{{"cpu":"{}m","memory":"{}Mi"}}{}}}}}]{}{}}})",
      app.name, app.millicores, app.mebibytes, app.gpus > 0 ? R"(,"limits":{)" + gpus_json(app.gpus) + '}' : "",
      app.rules, more);
}

std::string labels_json(const App& app) {
  return fmt::format(R"("labels":{{"app":"{}"{}{}}}{})", app.name, app.more_labels,
                     app.is_gang ? fmt::format(R"(,"scheduling.x-k8s.io/pod-group":"{}")", app.name) : "",
                     app.annotations.empty() ? "" : R"(,"annotations":{)" + app.annotations + '}');
}

std::string_view controller_kind(const App& app, bool explicit_pods) {
  if (app.kind == App::Kind::kDeployment) return explicit_pods ? "ReplicaSet" : "Deployment";
  return app.kind == App::Kind::kJob ? "Job" : "StatefulSet";
}

std::string controller_json(const App& app, bool explicit_pods) {
  const bool is_job = app.kind == App::Kind::kJob;
  std::string counts = is_job ? fmt::format(R"("parallelism":{0},"completions":{0})", app.replicas)
                              : fmt::format(R"("replicas":{},"selector":{})", app.replicas, own_pods(app.name));
  if (app.kind == App::Kind::kStatefulSet) {
    counts += fmt::format(R"(,"volumeClaimTemplates":[{{"metadata":{{"name":"data"}},"spec":{{{}}}}}])", kClaimTerms);
  }
  const std::string labels = app.submission.empty() ? "" : R"(,"labels":{)" + app.submission + '}';
  if (!labels.empty()) counts += R"(,"suspend":true)";
  return fmt::format(R"({{"apiVersion":"{}/v1","kind":"{}","metadata":{{"name":"{}","namespace":"default"{}}},)"
                     R"("spec":{{{},"template":{{"metadata":{{{}}},"spec":{}}}}}}})",
                     is_job ? "batch" : "apps", controller_kind(app, explicit_pods), app.name, labels, counts,
                     labels_json(app), spec_json(app, is_job ? R"(,"restartPolicy":"Never")" : ""));
}

std::string pod_json(const App& app, std::uint32_t replica, const Sketch& sketch) {
  const std::string owner = fmt::format(
      R"(,"ownerReferences":[{{"apiVersion":"apps/v1","kind":"{1}","name":"{0}","uid":"{0}","controller":true}}])",
      app.name, controller_kind(app, true));
  std::string more;
  if (app.kind == App::Kind::kStatefulSet) {
    more = fmt::format(R"(,"volumes":[{{"name":"data","persistentVolumeClaim":{{"claimName":"data-{}-{}"}}}}])",
                       app.name, replica);
  }
  if (app.is_running) {
    more += fmt::format(R"(,"nodeName":"{}","terminationGracePeriodSeconds":0)",
                        sketch.nodes[(app.first_node + replica) % sketch.nodes.size()].name);
  }
  return fmt::format(
      R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"{}-{}","namespace":"default",{}{}}},"spec":{}}})",
      app.name, replica, labels_json(app), app.kind == App::Kind::kJob ? "" : owner, spec_json(app, more));
}

std::string pod_group_json(const App& app) {
  return fmt::format(
      R"({{"apiVersion":"scheduling.x-k8s.io/v1alpha1","kind":"PodGroup","metadata":{{"name":"{}","namespace":"default"{}}},)"
      R"("spec":{{"minMember":{}}}}})",
      app.name,
      app.is_held_to_a_zone ? fmt::format(R"(,"annotations":{{"stowage.io/gang-topology":"{}"}})", kZoneLabel) : "",
      app.replicas);
}

void emit_claim(const std::string& name, std::uint32_t zone, const Emit& emit) {
  emit(fmt::format(
      R"({{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{{"name":"{0}","namespace":"default",)"
      R"("annotations":{{"pv.kubernetes.io/bind-completed":"yes"}}}},"spec":{{{1},"volumeName":"pv-{0}"}}}})",
      name, kClaimTerms));
  emit(fmt::format(
      R"({{"apiVersion":"v1","kind":"PersistentVolume","metadata":{{"name":"pv-{0}"}},"spec":{{"storageClassName":"zonal",)"
      R"("accessModes":["ReadWriteOnce"],"capacity":{{"storage":"10Gi"}},"claimRef":{{"namespace":"default","name":"{0}"}},)"
      R"("csi":{{"driver":"disk.example.com","volumeHandle":"{0}"}},"nodeAffinity":{{"required":{{"nodeSelectorTerms":)"
      R"([{{"matchExpressions":[{{"key":"{1}","operator":"In","values":["z{2}"]}}]}}]}}}}}}}})",
      name, kZoneLabel, zone));
}

void emit_pods(const Sketch& sketch, SeededRandom& random, const Emit& emit) {
  std::vector<std::pair<const App*, std::uint32_t>> pods;
  for (const App& app : sketch.apps) {
    if (app.kind != App::Kind::kJob) emit(controller_json(app, true));
    for (std::uint32_t replica = 0; replica < app.replicas && !app.is_running; ++replica)
      pods.emplace_back(&app, replica);
  }
  for (auto i = static_cast<std::uint32_t>(pods.size()); sketch.shuffled && i > 1; --i) {
    std::swap(pods[i - 1], pods[random.below(i)]);
  }
  for (const auto& [app, replica] : pods) emit(pod_json(*app, replica, sketch));
}

}  // namespace

std::string own_pods(std::string_view app) { return fmt::format(R"({{"matchLabels":{{"app":"{}"}}}})", app); }

void emit_objects(const Sketch& sketch, bool explicit_pods, SeededRandom& random, const Emit& emit) {
  for (const NodeSketch& node : sketch.nodes) emit(node_json(node));
  for (const std::string& object : sketch.policy) emit(object);
  for (const std::string& object : sketch.device_objects) emit(object);
  for (const NodeSketch& node : sketch.nodes) {
    if (node.claimable_gpus > 0) emit(slice_json(node, random));
  }
  std::uint32_t claims = 0;
  for (const App& app : sketch.apps) {
    if (app.is_gang) emit(pod_group_json(app));
    for (std::uint32_t replica = 0; replica < app.replicas; ++replica) {
      if (app.is_running) emit(pod_json(app, replica, sketch));
      if (app.kind == App::Kind::kStatefulSet)
        emit_claim(fmt::format("data-{}-{}", app.name, replica), claims++ % kZones, emit);
    }
  }
  if (explicit_pods || sketch.shuffled) return emit_pods(sketch, random, emit);
  for (const App& app : sketch.apps) {
    if (!app.is_running) emit(controller_json(app, false));
  }
}

}  // namespace stowage::bench
