#include "host/node_check.h"

namespace stowage::host {

NodeVerdict check_node(const kernels::Columns& columns, const PodClass& pod_class, NodeId node) {
  using Kind = NodeVerdict::Kind;
  const std::uint32_t faults = columns.static_columns().judge(pod_class.statics->rules, node).faults;
  if ((faults & kernels::kNotNamed) != 0) return {Kind::kRefused, Refusal::kNotNamed};

  Standing standing = pod_class.terms.blank();
  Terms::apply(pod_class.terms.coarse, node, standing);
  Terms::apply(pod_class.terms.fine, node, standing);
  const kernels::Range needs = pod_class.demand->needs;
  for (const Plugin filter : pod_class.pipeline->filters) {
    if (filter == Plugin::kNodeResourcesFit &&
        !kernels::fits(&columns.rows[needs.first], needs.size, columns.resources.block(), node)) {
      return {Kind::kShortOfResources};
    }
    if (const auto refusal = faults != 0 ? static_refusal(filter, faults) : std::nullopt)
      return {Kind::kRefused, *refusal};
    if (const auto refusal = pod_class.refusal_by(filter, node, standing)) return {Kind::kRefused, *refusal};
  }
  return {pod_class.pipeline->broken_filter ? Kind::kReachedBrokenFilter : Kind::kFeasible};
}

}  // namespace stowage::host
