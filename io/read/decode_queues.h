// Decodes the queues of Kueue and Volcano, and what pods and workloads say of them. All throw FieldError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/read/decode_record.h"
#include "model/kinds.h"
#include "model/pod.h"

namespace stowage::io {

ClusterQueue decode_as(As<ClusterQueue>, Field object);
LocalQueue decode_as(As<LocalQueue>, Field object);
QueueCohort decode_as(As<QueueCohort>, Field object);
ResourceFlavor decode_as(As<ResourceFlavor>, Field object);
WorkloadPriorityClass decode_as(As<WorkloadPriorityClass>, Field object);
VolcanoQueue decode_as(As<VolcanoQueue>, Field object);

/// For a pod or a template whose labels have been decoded: takes in its own annotations about queues.
void decode_queue_marks(Field metadata, Pod& pod);

/// Whether the object names a LocalQueue. If so, its controller creates the pods once Kueue has resumed it, so it
/// lacks them even while it is suspended.
bool is_submitted_to_kueue(Field metadata);

/// Puts the pods of `pattern`, one of the templates of the object with this metadata, in that object's LocalQueue, if
/// it names one. All templates with the same `unit`, which is KIND/NAME, are pod sets of one unit of admission. With an
/// empty `unit` each pod is admitted by itself. The unit waits if it `is_suspended` or has yet to be created, unless
/// some of its pods are running. Running pods are found by an owner of that kind and name, or else by the selector of
/// the template's `Workload`. Call it after `decode_queue_marks`, and after the selector has been settled.
void submit_to_kueue(Field metadata, std::string_view unit, bool is_suspended, Pod& pattern);

/// Puts the pods of `pattern` in this Queue of Volcano, unless it is empty or they name one themselves.
void submit_to_volcano(std::string_view queue, Pod& pattern);

/// The paths of those fields of a queue, or annotations of a workload, that could bear on admission and are not
/// honoured.
std::vector<std::string> find_unhonoured_queue_fields(Field object, const ObjectKind& kind);

}  // namespace stowage::io
