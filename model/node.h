#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/gpus.h"
#include "model/index.h"
#include "model/labels.h"
#include "model/resources.h"
#include "model/taints.h"

namespace stowage {

struct NodeImage {
  std::string name;
  std::int64_t bytes = 0;

  bool operator==(const NodeImage&) const = default;
};

struct Node {
  std::string name;
  Labels labels;
  Resources allocatable;
  std::vector<Taint> taints;
  std::vector<NodeImage> images;  ///< One entry for each distinct name.
  bool unschedulable = false;
  SharedValue<NodeGpus> registered_gpus;  ///< Null unless HAMi or Volcano has registered them.

  bool operator==(const Node&) const = default;
};

}  // namespace stowage
