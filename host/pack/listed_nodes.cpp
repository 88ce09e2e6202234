#include "host/pack/listed_nodes.h"

#include <algorithm>

namespace stowage::host {

std::optional<std::vector<NodeId>> listed_by(const NodeSelectorTerm& term, NodeTable& table) {
  const Requirement* finest = nullptr;
  for (const Requirement& each : term.labels) {
    if (each.op != Operator::kIn) continue;
    if (finest == nullptr || table.column(each.key).largest_domain() < table.column(finest->key).largest_domain())
      finest = &each;
  }
  if (finest == nullptr) return std::nullopt;
  std::vector<NodeId> nodes;
  const LabelColumn& column = table.column(finest->key);
  for (const std::string& text : finest->values) {
    const ValueId value = column.find(text);
    if (value != kNoValue) std::ranges::copy(column.nodes_in(value), std::back_inserter(nodes));
  }
  return nodes;
}

}  // namespace stowage::host
