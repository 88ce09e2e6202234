// Decodes the kinds of stowage.io/v1alpha1, and what pods say of them. All throw FieldError.
#pragma once

#include "io/read/decode_record.h"
#include "model/pod.h"

namespace stowage::io {

Queue decode_as(As<Queue>, Field object);
QueuePolicy decode_as(As<QueuePolicy>, Field object);
LimitSet decode_as(As<LimitSet>, Field object);

/// A map of quantities by resource.
Amounts decode_amounts(Field field);

/// Of a pod, a template or a pod group.
bool asks_for_booking(Field metadata);
/// See `Pod::run_seconds`.
std::int32_t decode_run_seconds(Field spec);
/// Whether a workload itself has a queue, a user, a booking or a deadline that `pattern`, its pod, lacks.
bool has_idle_policy_marks(Field object, const Pod& pattern);

}  // namespace stowage::io
