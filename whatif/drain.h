#pragma once

#include <array>

#include <absl/container/flat_hash_set.h>

#include "controlplane/eviction.h"
#include "controlplane/pod_owners.h"
#include "host/place.h"

namespace stowage::whatif {

/// What becomes of the drained nodes.
enum class NodeFate { kRemoved, kCordoned, kUnreachable };

inline constexpr std::array<std::string_view, 3> kNodeFateNames = {"removed", "cordoned", "unreachable"};
inline std::string_view name_of_fate(NodeFate fate) { return kNodeFateNames.at(static_cast<std::size_t>(fate)); }

struct DrainAnswer {
  struct Move {
    std::string pod;
    std::string from;
    std::string to;  ///< Empty if it is stranded.
    std::string reason;
    bool is_refused = false;  ///< By the eviction API, even if it is the first pod to go.
    std::string workload;
  };

  struct Budget {
    std::string name;
    std::int64_t allowed = 0;
    std::int64_t evictions = 0;
    std::int64_t stranded = 0;
    std::string obstacle;          ///< Why it would block the drain. Empty if it would not.
    std::int64_t disruptions = 0;  ///< The evictions that count against it.
  };

  /// Null if the pod does not move.
  const Move* move_of(std::string_view pod) const;
  std::size_t stranded() const;
  std::size_t blocking_budgets() const;
  bool is_harmless() const { return stranded() + blocking_budgets() + victims == 0; }

  NodeFate fate = NodeFate::kRemoved;
  std::vector<std::string> nodes;
  std::vector<Move> moves;  ///< By name.
  std::vector<std::string> gone_with_nodes;
  std::vector<std::string> unlike_their_templates;
  std::size_t victims = 0;      ///< Of preemption, on the nodes that stay.
  std::vector<Budget> budgets;  ///< Those that cover a pod that must move.
};

using NodeNames = absl::flat_hash_set<std::string>;

/// Throws InputError for a query that `find_nodes` refuses.
NodeNames find_drained_nodes(const Cluster& cluster, const std::vector<std::string>& queries);

/// "Deployment shop/web" for a pod of one, and otherwise its controller or the pod itself in that form.
std::string title_of_workload(const Pod& pod, const PodOwners& owners);

/// Whether the pod is evicted from its node and replaced, if that node is drained.
bool moves_in_a_drain(const Pod& pod);

/// Why a pod on an unreachable node is never replaced. Empty if it is.
std::string_view why_stuck_when_unreachable(const Pod& pod, const PodOwners& owners);

/// Cordons the node or gives it the taints of an outage. It is not for `kRemoved`.
void take_out_of_service(Node& node, NodeFate fate);

std::shared_ptr<const PodSpec> admitted_spec_of(const Pod& pod, const Catalog& catalog);

/// In the ways that admission webhooks commonly change a pod.
bool asks_for_something_else(const PodSpec& fresh, const PodSpec& evicted);

/// Of what does not come back with the pod's replacement.
void warn_of_losses(const Pod& pod, Warnings& warnings);

std::string why_it_allows_nothing(const BudgetStatus& status);
std::string explain_node_name(std::string_view node, bool stays);
std::string explain_return_to(std::string_view node, NodeFate fate);

inline constexpr const char* kNoProfileReason = "No profile has the pod's schedulerName.";
inline constexpr const char* kOustedReason = "It is placed, and then evicted for another pod.";
inline constexpr std::string_view kGuessedScaleWarning =
    "these disruption budgets count their pods instead of the replicas of controllers that are not in the input";
inline constexpr std::string_view kOtherTemplateWarning =
    "these pods return from their controllers' templates, which ask for something else; stowage runs no webhook that "
    "might change them again";

/// Of the pods that return as something else than they were.
void warn_of_templates(const DrainAnswer& answer, Warnings& warnings);

/// Takes nodes out of service, and leaves their pods' replacements pending, behind the pods that are already.
class Drain {
 public:
  /// Throws as `find_drained_nodes` does.
  Drain(Cluster& cluster, const std::vector<std::string>& queries, Warnings& warnings,
        NodeFate fate = NodeFate::kRemoved);

  /// By name.
  std::vector<std::string> nodes() const;
  /// The qualified names of the pods that must move.
  std::vector<std::string> pods() const;
  /// From a placement of that cluster, or of a copy of it.
  DrainAnswer answer(const host::Placement& placement) const;

 private:
  struct Departure {
    DrainAnswer::Move move;
    std::shared_ptr<const PodSpec> spec;  ///< Of the pod that leaves.
    bool is_ready = false;
    bool is_settled = false;  ///< The scheduler has no say in `move`.
    EvictionVerdict verdict = EvictionVerdict::kFree;
    std::vector<std::size_t> budgets;  ///< Positions in `statuses_`.
  };

  void free_devices(Cluster& cluster) const;
  void move_pods(Cluster& cluster, Warnings& warnings);
  void follow_node_name(Pod& replacement, const Cluster& cluster, Departure& departure) const;
  void hold_templates_to_their_nodes(Cluster& cluster, Warnings& warnings) const;
  void take_nodes_out(Cluster& cluster);
  DrainAnswer::Move outcome_of(DrainAnswer::Move move, PodIndex pod, const host::Placement& placement) const;
  std::vector<DrainAnswer::Budget> effects_on_budgets(const std::vector<DrainAnswer::Move>& moves) const;

  NodeFate fate_;
  NodeNames drained_;
  std::vector<Departure> departures_;  ///< By name.
  std::vector<std::string> gone_with_nodes_;
  std::vector<BudgetStatus> statuses_;
  std::vector<std::string> budget_names_;  ///< The statuses point into the cluster, which may have gone.
};

}  // namespace stowage::whatif
