// Decodes the pieces that several kinds, and the scheduler's configuration, have in common. What the API server would
// reject is rejected here too, wherever it could change a placement.
#pragma once

#include "io/document.h"
#include "model/pod.h"

namespace stowage::io {

inline constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

/// Nothing if the name is safe to print and to join with a namespace.
std::optional<std::string> fault_in_name(std::string_view name);
std::string_view decode_name(Field name);

Labels decode_labels(Field labels);
std::optional<LabelSelector> decode_label_selector(Field selector);
Thousandths decode_quantity(Field quantity);
TaintEffect decode_taint_effect(Field effect);
bool decode_may_preempt(Field preemption_policy);

/// Leaves `NodeAffinity::selector` empty.
NodeAffinity decode_node_affinity(Field affinity);

std::vector<SpreadConstraint> decode_spread_constraints(Field constraints);

/// The pod affinity and anti-affinity of a pod's `affinity`.
std::vector<PodAffinityTerm> decode_pod_affinity(Field affinity);

}  // namespace stowage::io
