// The values that all rules share.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "host/pack/resource_table.h"
#include "host/rules/topology_counts.h"
#include "model/backlog.h"
#include "model/refusal.h"

namespace stowage::host {

/// Where a filter stands in kube-scheduler's default order. The engine counts refusals tier by tier.
enum class Tier { kStatic, kBeforeResources, kResources, kAfterResources, kOnlyForSomePods };

/// A profile, in the form that the merge reads for every pod.
struct Pipeline {
  std::vector<Plugin> filters;  ///< Those of some rule, in order, up to a broken one.
  std::optional<Plugin> broken_filter;
  bool filters_in_usual_order = true;
  std::array<std::int64_t, kPluginCount> weights{};

  std::int64_t weight(Plugin plugin) const { return weights[static_cast<std::size_t>(plugin)]; }
};

/// What a pod adds to its node.
struct PodLoad {
  Footprint footprint;
  Memberships memberships;
};

using Rows = absl::InlinedVector<kernels::Row, 4>;

/// A `kernels::Demand` whose rows have not been stored yet.
struct DemandDraft {
  Rows needs;
  Rows fit;
  Rows balance;
  Rows images;
  kernels::Demand demand;
};

struct StaticSignature;

/// The part of a class that the engine reads, and that any rule may add to.
struct ClassCore {
  const Pipeline* pipeline = nullptr;
  const StaticSignature* statics = nullptr;
  const kernels::Demand* demand = nullptr;  ///< Equal demands have one address.
  const GpuRequest* gpus = nullptr;         ///< Null unless it wants some.
  TopologyCounts counts;
  PodLoad load;
  std::shared_ptr<const Explanation> scoring_error;
  bool is_filtered_by_counts = false;
  /// The scheduler looks at no more than one node for each pod, which the pod names.
  bool pinned = false;

  /// What it needs of each resource column. The first is a place among the node's pods.
  std::span<const kernels::Row> needs_in(const kernels::Columns& columns) const {
    return std::span(columns.rows).subspan(demand->needs.first, demand->needs.size);
  }
};

/// A pod that is on a node, or is waiting for one that it is nominated to.
struct PodOnNode : BoundPod {
  const PodLoad* load = nullptr;
  const Gang* gang = nullptr;
  std::int32_t priority = 0;
  std::span<const DisruptionBudget* const> budgets;
  // These are set unless it was there before the run.
  std::optional<PodIndex> queued;
  const QueueEntry* entry = nullptr;

  bool is_same_as(const PodOnNode& other) const {
    return queued == other.queued && pod == other.pod && name == other.name;
  }
};

/// What the filters make of one node.
struct NodeVerdict {
  enum class Kind { kFeasible, kRefused, kReachedBrokenFilter, kError };

  Kind kind = Kind::kFeasible;
  bool might_yield = false;  ///< Evicting pods from the node might lift it.
  Refusals refusals;
  absl::InlinedVector<std::uint32_t, 4> short_columns;  ///< Of the resources that it lacks.
  const Objection* objection = nullptr;                 ///< The policy's.

  static NodeVerdict by(Refusal refusal) { return {Kind::kRefused, might_yield_to_eviction(refusal), {refusal}}; }
  static NodeVerdict by(std::optional<Refusal> refusal) { return refusal ? by(*refusal) : NodeVerdict(); }
  bool is_feasible() const { return kind == Kind::kFeasible; }
};

}  // namespace stowage::host
