#pragma once

#include <optional>
#include <vector>

#include "host/pack/node_table.h"
#include "model/node_affinity.h"

namespace stowage::host {

/// The nodes that meet the term's most selective `In` requirement on a label, if it has one.
std::optional<std::vector<NodeId>> listed_by(const NodeSelectorTerm& term, NodeTable& table);

}  // namespace stowage::host
