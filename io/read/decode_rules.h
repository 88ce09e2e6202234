// Decodes the pieces that several kinds, and the scheduler's configuration, have in common. What the API server would
// reject is rejected here too, wherever it could change a placement.
#pragma once

#include "io/read/document.h"
#include "model/kueue_objects.h"
#include "model/pod.h"

namespace stowage::io {

inline constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

/// Nothing if the name is safe to print and to join with a namespace.
std::optional<std::string> fault_in_name(std::string_view name);
std::string_view decode_name(Field name);
/// Its `metadata.name`.
std::string decode_own_name(Field object);

std::string_view decode_namespace_in(Field metadata);
/// NAMESPACE/NAME.
std::string decode_qualified_name(Field metadata);
/// A hash of it, or 0 if there is none.
std::uint64_t decode_uid(Field uid);
/// The owner reference with `controller: true`, if there is one.
std::optional<Field> find_controller(Field metadata);

inline constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";
inline constexpr std::string_view kBindCompletedAnnotation = "pv.kubernetes.io/bind-completed";
inline constexpr std::string_view kSelectedNodeAnnotation = "volume.kubernetes.io/selected-node";
inline constexpr std::string_view kStorageClassAnnotation = "volume.beta.kubernetes.io/storage-class";
inline constexpr std::string_view kMigratedPluginsAnnotation = "storage.alpha.kubernetes.io/migrated-plugins";
inline constexpr std::string_view kGroupNameAnnotation = "scheduling.k8s.io/group-name";
inline constexpr std::string_view kVolcanoGroupNameAnnotation = "scheduling.volcano.sh/group-name";
inline constexpr std::string_view kVolcanoQueueAnnotation = "scheduling.volcano.sh/queue-name";
inline constexpr std::string_view kGangTopologyAnnotation = "stowage.io/gang-topology";
inline constexpr std::string_view kMadeByAnnotation = "stowage.io/made-by";
inline constexpr std::string_view kUnitAnnotation = "stowage.io/unit";
inline constexpr std::string_view kReserveAnnotation = "stowage.io/reserve";
inline constexpr std::string_view kDefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class";
inline constexpr std::string_view kBetaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class";
inline constexpr std::string_view kPodClaimNameAnnotation = "resource.kubernetes.io/pod-claim-name";
inline constexpr std::string_view kExtendedClaimAnnotation = "resource.kubernetes.io/extended-resource-claim";
inline constexpr std::string_view kDeletionCostAnnotation = "controller.kubernetes.io/pod-deletion-cost";
inline constexpr std::string_view kTemplateDigestAnnotation = "stowage.io/template-digest";
inline constexpr std::string_view kDoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt";
inline constexpr std::string_view kNoScaleDownAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
inline constexpr std::string_view kSafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict";
inline constexpr std::string_view kSafeVolumesAnnotation =
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
/// All that are read, but for those of decode_topology.h and decode_gpus.h. Others can be large, or secret.
inline constexpr std::array kAnnotations = {
    kDeletionCostAnnotation,    kTemplateDigestAnnotation, kMirrorAnnotation,       kBindCompletedAnnotation,
    kSelectedNodeAnnotation,    kStorageClassAnnotation,   kGroupNameAnnotation,    kVolcanoGroupNameAnnotation,
    kGangTopologyAnnotation,    kReserveAnnotation,        kDefaultClassAnnotation, kBetaDefaultClassAnnotation,
    kMigratedPluginsAnnotation, kVolcanoQueueAnnotation,   kKueueGroupLabel,        kKueueGroupSize,
    kMadeByAnnotation,          kUnitAnnotation,           kPodClaimNameAnnotation, kExtendedClaimAnnotation,
    kDoNotDisruptAnnotation,    kNoScaleDownAnnotation,    kSafeToEvictAnnotation,  kSafeVolumesAnnotation};

/// Nothing if it is absent. An empty value is a value.
std::optional<std::string_view> find_annotation(Field metadata, std::string_view key);

Labels decode_labels(Field labels);
std::optional<LabelSelector> decode_label_selector(Field selector);
Thousandths decode_quantity(Field quantity);
/// Seconds since 1970, or nothing if it is absent.
std::optional<std::int64_t> decode_time(Field field);
TaintEffect decode_taint_effect(Field effect);
Taint decode_taint(Field taint);
Toleration decode_toleration(Field field);
bool decode_may_preempt(Field preemption_policy);

/// Of a `nodeSelectorTerms` list's parent, which may be absent.
std::vector<NodeSelectorTerm> decode_required_terms(Field required);

/// Leaves `NodeAffinity::selector` empty.
NodeAffinity decode_node_affinity(Field affinity);

std::vector<SpreadConstraint> decode_spread_constraints(Field constraints);

/// The pod affinity and anti-affinity of a pod's `affinity`.
std::vector<PodAffinityTerm> decode_pod_affinity(Field affinity);

}  // namespace stowage::io
