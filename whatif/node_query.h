#pragma once

#include "model/node.h"

namespace stowage::whatif {

/// Which nodes a query means: names with commas between them, or a label selector as kubectl takes it. Throws
/// InputError if it is neither, or means no node.
std::vector<NodeIndex> find_nodes(const std::string& query, const std::vector<Node>& nodes,
                                  std::string_view flag = "--drain");

}  // namespace stowage::whatif
