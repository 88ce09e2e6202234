#pragma once

#include <span>
#include <vector>

#include "io/read/operators/custom_object.h"
#include "model/change.h"

namespace stowage::io {

/// The kinds of object that a cluster keeps in the order of the input.
struct ObjectLists {
  std::vector<Node> nodes;
  std::vector<Pod> pods;
  std::vector<Workload> workloads;
  std::vector<Service> services;
  std::vector<CustomObject> custom_objects;

  /// Moves the object here if it is of one of these kinds.
  bool take(Change& object);

  /// Has the result of taking their objects one by one, and empties them.
  void append(std::span<ObjectLists> others);

  void shrink_to_fit();
};

}  // namespace stowage::io
