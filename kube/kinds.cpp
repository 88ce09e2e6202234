#include "kube/kinds.h"

#include <fmt/format.h>

#include "kube/client.h"

namespace stowage::kube {

std::span<const Kind> all_kinds() {
  using enum Kind::Need;
  static const std::vector<Kind> kKinds = {
      {"Node", "nodes", {"v1"}},
      {"Namespace", "namespaces", {"v1"}},
      {"Pod", "pods", {"v1"}},
      {"Service", "services", {"v1"}},
      {"ReplicationController", "replicationcontrollers", {"v1"}},
      {"ReplicaSet", "replicasets", {"apps/v1"}, kRequired, "Workload"},
      {"StatefulSet", "statefulsets", {"apps/v1"}, kRequired, "Workload"},
      {"Deployment", "deployments", {"apps/v1"}, kSnapshotOnly, "Workload"},
      {"DaemonSet", "daemonsets", {"apps/v1"}, kSnapshotOnly, "Workload"},
      {"Job", "jobs", {"batch/v1"}, kSnapshotOnly, "Workload"},
      {"LimitRange", "limitranges", {"v1"}, kSnapshotOnly},
      {"RuntimeClass", "runtimeclasses", {"node.k8s.io/v1"}, kSnapshotOnly},
      {"PriorityClass", "priorityclasses", {"scheduling.k8s.io/v1"}},
      {"PodDisruptionBudget", "poddisruptionbudgets", {"policy/v1"}},
      {"PersistentVolumeClaim", "persistentvolumeclaims", {"v1"}},
      {"PersistentVolume", "persistentvolumes", {"v1"}},
      {"StorageClass", "storageclasses", {"storage.k8s.io/v1"}},
      {"CSINode", "csinodes", {"storage.k8s.io/v1"}},
      {"CSIDriver", "csidrivers", {"storage.k8s.io/v1"}},
      {"CSIStorageCapacity", "csistoragecapacities", {"storage.k8s.io/v1"}},
      {"VolumeAttachment", "volumeattachments", {"storage.k8s.io/v1"}},
      {"PodGroup", "podgroups", {"scheduling.x-k8s.io/v1alpha1"}, kOptional},
      {"PodGroup", "podgroups", {"scheduling.volcano.sh/v1beta1"}, kOptional},
      {"PodGroup",
       "podgroups",
       {"scheduling.k8s.io/v1", "scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha3",
        "scheduling.k8s.io/v1alpha2"},
       kOptional},
      {"Workload", "workloads", {"scheduling.k8s.io/v1alpha1"}, kOptional, "GroupedWorkload"},
      {"Queue", "queues", {"stowage.io/v1alpha1"}, kOptional},
      {"QueuePolicy", "queuepolicies", {"stowage.io/v1alpha1"}, kOptional},
      {"LimitSet", "limitsets", {"stowage.io/v1alpha1"}, kOptional},
  };
  return kKinds;
}

std::string root_of(std::string_view api_version) {
  return fmt::format("/{}/{}", api_version == "v1" ? "api" : "apis", api_version);
}

std::string path_of(std::string_view plural, std::string_view key) {
  const bool has_namespace = key.find('/') != std::string_view::npos;
  return fmt::format("/api/v1/{}{}/{}", has_namespace ? "namespaces/" + url_escaped(namespace_in(key)) + '/' : "",
                     plural, url_escaped(name_in(key)));
}

}  // namespace stowage::kube
