// How jobs get into the cluster's queues, whether those are stowage's, Kueue's or Volcano's.
#pragma once

#include <string>
#include <string_view>

#include "model/catalog.h"
#include "model/errors.h"
#include "model/pod.h"

namespace stowage::simulate {

bool has_queues(const Catalog& catalog);

/// Labels the pod of a table's row for the queue of this name. For a LocalQueue, which may be given as NAMESPACE/NAME,
/// it also gets that one's namespace. Throws InputError if the name is that of several LocalQueues.
void submit_to_queue(const std::string& name, const Catalog& catalog, Pod& pod);

/// For the results. Empty if it names none.
std::string queue_named_by(const Pod& pod, const Catalog& catalog);

/// KIND/NAME or the name of a pod group, if Kueue admits the pod together with others. Otherwise empty.
std::string_view kueue_workload_of(const Pod& pod, const Catalog& catalog);

/// Keeps what Kueue has made of a pod in one run, which is `admitted`, for later runs.
void keep_admission(const Pod& admitted, Pod& pod);
/// Undoes that. `original` is the pod as it was submitted.
void withdraw_admission(const Pod& original, Pod& pod);

void warn_of_queue_policies(const Catalog& catalog, Warnings& warnings);

}  // namespace stowage::simulate
