#include "host/node_check.h"

namespace stowage::host {

NodeVerdict check_node(const kernels::Columns& columns, const PodClass& pod_class, NodeId node) {
  using Kind = NodeVerdict::Kind;
  const std::uint32_t faults = columns.static_columns().judge(pod_class.statics->rules, node).faults;
  if ((faults & kernels::kNotNamed) != 0) return {Kind::kRefused, Refusal::kNotNamed};

  Standing standing = pod_class.terms.blank();
  if (!pod_class.topology_filters.empty()) {
    Terms::apply(pod_class.terms.coarse, node, standing);
    Terms::apply(pod_class.terms.fine, node, standing);
  }
  const kernels::Range needs = pod_class.demand->needs;
  const bool fits = kernels::fits(&columns.rows[needs.first], needs.size, columns.resources.block(), node);
  if (faults != 0 || !fits || pod_class.refusal(node, standing)) {
    for (const Plugin filter : pod_class.pipeline->filters) {
      if (filter == Plugin::kNodeResourcesFit && !fits) return {Kind::kShortOfResources};
      if (const auto refusal = static_refusal(filter, faults)) return {Kind::kRefused, *refusal};
      if (const auto refusal = pod_class.refusal_by(filter, node, standing)) return {Kind::kRefused, *refusal};
    }
  }
  return {pod_class.pipeline->broken_filter ? Kind::kReachedBrokenFilter : Kind::kFeasible};
}

}  // namespace stowage::host
