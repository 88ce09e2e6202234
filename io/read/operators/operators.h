// Turns operators' objects into the workloads and other objects that their controllers would create.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/operators/custom_object.h"
#include "model/change.h"
#include "model/errors.h"

namespace stowage::io {

/// The rest of the input.
struct ExpansionContext {
  const Catalog& catalog;
  std::span<const Service> services;
  std::span<const Workload> workloads;
  /// Their WorkloadKinds count and they can be looked up, but they create nothing.
  std::span<const CustomObject> background;
  bool runs_cron_jobs = false;
  std::string_view default_ns = "default";
  /// An object is applied over its namesake in `background`, and keeps that one's status and unstated replicas.
  bool updates_background = false;
};

/// Nothing that `ExpansionContext` refers to may change while these are called.
struct ExpansionSink {
  /// Each workload has its `made_by`, and the position of `root`. Any other object is one that the input lacks.
  std::function<void(Change&&, Field, const CustomObject& root)> take;
  /// Comes before what is taken for the object, with the removal of whatever it has implied so far. May be empty.
  std::function<void(Removal, const CustomObject& root)> begin;
  /// Gets an InputError's message, and the other objects are still expanded. If it is empty, the error is thrown.
  std::function<void(std::string)> on_error;
  /// Told of an object whose pods are left out with a warning, in whole or in part. May be empty.
  std::function<void(const CustomObject& root)> skip;
};

/// Warns of the objects that would create pods and that no WorkloadKind describes. Throws InputError.
void expand_custom_objects(std::span<const CustomObject> objects, const ExpansionContext& context,
                           const ExpansionSink& sink, Warnings& warnings);

/// For a session. An object's position is the index in `changes` before which it was sent.
void splice_custom_objects(std::span<const CustomObject> objects, std::vector<Change>& changes, Warnings& warnings);

}  // namespace stowage::io
