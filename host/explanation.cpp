#include "host/explanation.h"

#include "host/node_check.h"

namespace stowage::host {
namespace {

std::span<const kernels::Row> needs_of(const PackedCluster& cluster, const PodClass& pod_class) {
  return std::span(cluster.columns().rows).subspan(pod_class.demand->needs.first, pod_class.demand->needs.size);
}

void tally_shortages(const PackedCluster& cluster, const PodClass& pod_class, const kernels::Shortages& shortages,
                     RefusalTally& tally) {
  const auto needs = needs_of(cluster, pod_class);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    if (shortages[i] > 0) tally.add(shortage_of(cluster.resource_name(needs[i].column)), shortages[i]);
  }
}

/// Runs every filter on the nodes from `first` to `last`. The rest count as not named.
Explanation explain_node_by_node(const PackedCluster& cluster, const PodClass& pod_class, NodeId first, NodeId last) {
  const auto needs = needs_of(cluster, pod_class);
  const kernels::ResourceBlock resources = cluster.columns().resources.block();
  std::array<std::int64_t, kRefusalCount> refusals{};
  kernels::Shortages shortages(needs.size());
  pod_class.catch_up_counts();
  auto unnamed = static_cast<std::int64_t>(cluster.nodes().node_count());
  for (NodeId node = first; node < last; ++node) {
    if (cluster.nodes().is_vacant(node)) continue;
    --unnamed;
    const NodeVerdict verdict = check_node(cluster.columns(), pod_class, node);
    if (verdict.kind == NodeVerdict::Kind::kReachedBrokenFilter) {
      return explain_broken_plugin(*pod_class.pipeline->broken_filter, Stage::kFilter);
    }
    if (verdict.kind == NodeVerdict::Kind::kRefused) ++refusals.at(static_cast<std::size_t>(verdict.refusal));
    if (verdict.kind != NodeVerdict::Kind::kShortOfResources) continue;
    for (std::size_t i = 0; i < needs.size(); ++i) shortages[i] += kernels::is_short(needs[i], resources, node) ? 1 : 0;
  }

  RefusalTally tally;
  tally.add({Refusal::kNotNamed}, unnamed);
  for (std::size_t i = 0; i < kRefusalCount; ++i) tally.add({static_cast<Refusal>(i)}, refusals.at(i));
  tally_shortages(cluster, pod_class, shortages, tally);
  return tally.explain(cluster.nodes().node_count());
}

std::uint32_t faults_of(const PackedCluster& cluster, const PodClass& pod_class, NodeId node) {
  return cluster.columns().static_columns().judge(pod_class.statics->rules, node).faults;
}

/// The map and the shortages are of the sorted rows, so late rows are counted in here, and vacant ones out.
void tally_static_refusals(const PackedCluster& cluster, const PodClass& pod_class, const CellMap& map,
                           kernels::Shortages& shortages, RefusalTally& tally) {
  auto nodes_by_faults = map.nodes_by_faults;
  const auto needs = needs_of(cluster, pod_class);
  const auto count = [&](NodeId node, int sign) {
    const std::uint32_t faults = faults_of(cluster, pod_class, node);
    nodes_by_faults.at(faults) += sign;
    for (std::size_t i = 0; i < needs.size() && (faults & pod_class.statics->closing_faults) == 0; ++i) {
      shortages[i] += kernels::is_short(needs[i], cluster.columns().resources.block(), node) ? sign : 0;
    }
  };
  for (NodeId node = cluster.nodes().sorted_rows(); node < cluster.nodes().rows(); ++node) count(node, 1);
  for (const NodeId node : cluster.nodes().vacated()) count(node, -1);

  for (std::uint32_t faults = 1; faults < kernels::kStaticFaultCombinations; ++faults) {
    if (nodes_by_faults.at(faults) == 0) continue;
    auto refusal = (faults & kernels::kNotNamed) != 0 ? std::optional(Refusal::kNotNamed) : std::nullopt;
    for (const Plugin filter : pod_class.pipeline->filters) {
      if (!refusal) refusal = static_refusal(filter, faults);
    }
    if (refusal) tally.add({*refusal}, nodes_by_faults.at(faults));
  }
}

/// Ports are checked before resources, so a node that lacks both gives only the port as its reason. The view counts
/// those that lack only the port.
void reassign_to_ports(const PackedCluster& cluster, const PodClass& pod_class, kernels::Shortages& shortages,
                       RefusalTally& tally) {
  std::vector<NodeId> taken;
  pod_class.terms.for_each([&](const Term& term) {
    if (term.effect != Term::Effect::kFlagIfAny || term.operand != Standing::kPortTaken) return;
    taken.insert(taken.end(), term.table->arrivals().begin(), term.table->arrivals().end());
  });
  if (taken.empty()) return;
  const auto needs = needs_of(cluster, pod_class);
  const kernels::ResourceBlock resources = cluster.columns().resources.block();
  std::vector<bool> seen(cluster.nodes().rows());
  std::int64_t reassigned = 0;
  for (const NodeId node : taken) {
    if (seen[node] || (faults_of(cluster, pod_class, node) & pod_class.statics->closing_faults) != 0) continue;
    seen[node] = true;
    reassigned += kernels::fits(needs.data(), needs.size(), resources, node) ? 0 : 1;
    for (std::size_t i = 0; i < needs.size(); ++i) shortages[i] -= kernels::is_short(needs[i], resources, node) ? 1 : 0;
  }
  tally.add({Refusal::kPorts}, reassigned);
}

/// Whether the cell map, the shortage kernel and the view each see just the nodes that the one before lets through.
bool filters_run_in_tiers(const PodClass& pod_class) {
  return pod_class.pipeline->filters_in_usual_order && !pod_class.pipeline->broken_filter;
}

}  // namespace

Explanation explain_pinned(const PackedCluster& cluster, const PodClass& pod_class, NodeId node) {
  const auto& named = pod_class.statics->named_nodes;
  if (named && named->empty()) return explain_name_conflict(cluster.nodes().node_count());
  return node == kNoNode ? explain_node_by_node(cluster, pod_class, 0, 0)
                         : explain_node_by_node(cluster, pod_class, node, node + 1);
}

std::vector<Explanation> explain_classes(const PackedCluster& cluster, std::span<const std::uint32_t> class_ids,
                                         Window& window) {
  std::vector<Explanation> messages(class_ids.size());
  const auto class_at = [&](std::size_t i) -> const PodClass& { return cluster.pod_class(class_ids[i]); };
  std::vector<std::size_t> tiered;
  for (std::size_t i = 0; i < class_ids.size(); ++i) {
    if (filters_run_in_tiers(class_at(i))) {
      tiered.push_back(i);
    } else {
      messages[i] = explain_node_by_node(cluster, class_at(i), 0, cluster.nodes().rows());
    }
  }
  std::ranges::sort(tiered, {}, [&](std::size_t i) { return class_at(i).statics; });

  for (std::span<const std::size_t> rest = tiered; !rest.empty();) {
    window.begin();
    std::vector<kernels::Scan> scans;
    while (scans.size() < rest.size() && window.admit(class_ids[rest[scans.size()]], 1) > 0) {
      const std::size_t i = rest[scans.size()];
      scans.push_back({&window.map_of(class_ids[i]).cells, *class_at(i).demand});
    }
    window.scan();
    for (kernels::Shortages& shortages : window.backend().count_shortages(scans)) {
      const std::size_t i = rest.front();
      rest = rest.subspan(1);
      RefusalTally tally;
      tally_static_refusals(cluster, class_at(i), window.map_of(class_ids[i]), shortages, tally);
      reassign_to_ports(cluster, class_at(i), shortages, tally);
      tally_shortages(cluster, class_at(i), shortages, tally);
      window.view(class_ids[i]).tally_refusals(tally);
      window.retire(class_ids[i], 1);
      messages[i] = tally.explain(cluster.nodes().node_count());
    }
  }
  return messages;
}

}  // namespace stowage::host
