#pragma once

#include <span>

#include "io/read/operators/custom_object.h"
#include "io/write/output.h"
#include "kube/client.h"
#include "model/errors.h"

namespace stowage::kube {

struct SnapshotOptions {
  std::span<const io::CustomObject> workload_kinds;  ///< Beside the built-in ones. Other objects are ignored.
  bool runs_cron_jobs = false;
};

/// Writes a `List` of all objects that bear on scheduling, and returns how many. Only the fields that the schemas name
/// are kept, so that no field, present or future, can let a secret through. Operators' objects are therefore written as
/// the workloads that they imply. Throws std::runtime_error.
std::size_t write_snapshot(Client& client, const SnapshotOptions& options, io::Output& out, Warnings& warnings);

}  // namespace stowage::kube
