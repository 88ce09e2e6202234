// Decodes whole Kubernetes objects. All throw FieldError.
#pragma once

#include "io/read/decode_record.h"
#include "model/change.h"

namespace stowage::io {

Node decode_node(Field object);

/// `position` is the object's place in the input.
Pod decode_pod(Field object, std::uint64_t position);
/// Without its rules, volumes and gang: enough to count a pod that `decode_pod` refuses.
Pod decode_bare_pod(Field object);
Workload decode_workload(Field object, Workload::Kind kind, std::uint64_t position);
/// Whether a controller other than Kubernetes' own runs the Job.
bool is_managed_elsewhere(Field job_spec);
Autoscaler decode_as(As<Autoscaler>, Field object);

/// A number, or a percentage such as "25%".
std::optional<Portion> decode_portion(Field field, std::int64_t most_percent = 100);

Service decode_service(Field object);
Namespace decode_namespace(Field object);
NamedPriorityClass decode_priority_class(Field object);
DisruptionBudget decode_as(As<DisruptionBudget>, Field object);

}  // namespace stowage::io
