#pragma once

#include <string>

#include "model/labels.h"
#include "model/resources.h"

namespace stowage::whatif {

/// How full a node is at some point of an answer.
struct NodeUse {
  std::string name;
  Labels labels;
  Resources allocatable;
  Resources held;  ///< Its pods' requests.
  bool is_lost = false;
};

}  // namespace stowage::whatif
