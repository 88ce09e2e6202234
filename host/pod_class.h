#pragma once

#include <optional>
#include <string>

#include "host/rules/inter_pod_affinity.h"
#include "host/rules/resource_rules.h"
#include "host/rules/static_rules.h"
#include "host/rules/topology_spread.h"

namespace stowage::host {

/// A profile, in the form that the merge reads for every pod.
struct Pipeline {
  explicit Pipeline(const Profile& profile);

  /// Those that can refuse a node, in order, up to a broken one.
  std::vector<Plugin> filters;
  std::optional<Plugin> broken_filter;
  /// Whether the static filters come first, then ports, then resources, then spreading and affinity.
  bool filters_in_usual_order = true;

  std::int64_t taint_weight;
  std::int64_t node_affinity_weight;
  std::int64_t spread_weight;
  std::int64_t pod_affinity_weight;
};

struct Barrier;

/// Pods that are alike in all that scheduling reads. Their labels count only through the sets that they fall into.
struct PodClass {
  const Pipeline* pipeline = nullptr;
  const StaticSignature* statics = nullptr;
  const kernels::Demand* demand = nullptr;  ///< Equal demands have one address.
  Terms terms;
  /// Of the filters that look at other pods, those that can refuse this class, in the profile's order.
  absl::InlinedVector<Plugin, 3> topology_filters;
  TopologySpread spread;
  InterPodAffinity affinity;
  std::shared_ptr<const Explanation> scoring_error;

  /// The scheduler looks at no more than one node for each pod, which the pod names.
  bool pinned = false;

  /// A volume, a gang's domain or a round-robin queue leaves each pod a list of nodes, which the host tries one by one.
  bool listed = false;
  Barrier* barrier = nullptr;
  bool has_fickle_barrier = false;  ///< For volumes or nominees, and so a bind may open a node.

  bool is_gated = false;  ///< The policy may close nodes to it.
  bool needs_scan() const { return !pinned && !listed && !statics->only_node; }

  // What a bind changes.
  Footprint footprint;
  Memberships memberships;

  /// What one of the filters that look at other pods says.
  std::optional<Refusal> refusal_by(Plugin filter, NodeId node, const Standing& standing, const Shifts& shifts) const {
    if (filter == Plugin::kNodePorts && standing.has(Standing::kPortTaken)) return Refusal::kPorts;
    if (filter == Plugin::kPodTopologySpread) return spread.refusal(node, standing, shifts);
    if (filter == Plugin::kInterPodAffinity) return affinity.refusal(node, standing, shifts);
    return std::nullopt;
  }

  /// What the first of those to object says.
  std::optional<Refusal> refusal(NodeId node, const Standing& standing, const Shifts& shifts = {}) const {
    for (const Plugin filter : topology_filters) {
      if (const auto refusal = refusal_by(filter, node, standing, shifts)) return refusal;
    }
    return std::nullopt;
  }

  /// Once the terms are complete.
  void list_topology_filters();

  void catch_up_counts() const {
    terms.for_each([](const Term& term) { term.table->catch_up(); });
  }
};

}  // namespace stowage::host
