// The interface of a rule. A rule derives from `Rule`, hides the members that it needs, and is listed in rules.h.
// Nothing here is virtual: `RuleSet` calls each rule by its own type, so the defaults cost nothing.
#pragma once

#include <map>
#include <tuple>

#include "host/pack/journal.h"
#include "host/pack/packed_nodes.h"
#include "host/rules/class_core.h"
#include "kernels/backend.h"
#include "model/plan.h"

namespace stowage::host {

/// What rules are compiled against. It all outlives them.
struct RuleContext {
  PackedNodes& packed;
  PodSets& sets;
  CountTables& tables;
  BoundPods& bound_pods;
  std::span<const QueueEntry> queue;
  const Catalog& catalog;
};

/// One pending pod on one node, as rule `R` sees it.
template <class R>
struct Attempt {
  const R& rule;
  const typename R::Compiled& compiled;
  const typename R::Needs& needs;
  const ClassCore& core;
  const QueueEntry& entry;
  NodeId node;
  const TopologyState& around;  ///< From the counts that filter, with any pods that a trial has moved.
};

/// A pod comes to a node or leaves it.
struct PodStep {
  const PodOnNode& pod;
  NodeId node;
  absl::FunctionRef<std::span<const PodOnNode>()> others;  ///< The node's other pods. Slow on first use.
};

/// The refusals of all nodes to one class, counted without trying each. Rules add theirs in order of tier.
struct RefusalCensus {
  std::array<std::uint32_t, kernels::kStaticFaultCombinations> nodes_by_faults;  ///< Of the sorted rows.
  kernels::Shortages shortages;  ///< By need, among the sorted rows that pass the static filters.
  RefusalTally tally;
};

/// Something that a pod holds on its node for as long as it runs, so that a booking must wait for it.
struct Holding {
  /// How much of it a node has. Nothing if the profile does not check.
  using Supply = std::optional<std::int64_t> (*)(std::string_view name, const Profile& profile, const Node& node);

  Supply supply = nullptr;
  std::string_view name;
  std::optional<std::uint32_t> number;  ///< Set for one of a kind, which a pod holds once however often it asks.
  std::int64_t amount = 1;
};

/// A node's room for a pod that no rule limits.
inline constexpr std::int64_t kUnlimitedCopies = 1 << 30;

class Rule {
 public:
  static constexpr std::array<Plugin, 0> kFilters{};
  static constexpr Tier kTier = Tier::kAfterResources;

  // 1. Compile for a class.

  /// What the rule keeps for each class.
  struct Compiled {
    static bool filters_by_counts() { return false; }
    /// It must be the same for all nodes with this state and the same coarse domains and sensed keys.
    static std::optional<Refusal> refusal(NodeId, const TopologyState&) { return std::nullopt; }
    /// For one of its `kLimitedPeers` counts: all that its answers in the node's domain take from that count.
    static std::int32_t excess(const TopologyCount&, NodeId) { return 0; }
    /// Until the counts next move, `refusal` must then write nothing.
    static void prepare_for_threads() {}
    /// Adds its normalised scores. The groups stand for all feasible nodes.
    static void add_scores(std::span<ScoredGroup>, const Pipeline&, CountDomains) {}
  };

  /// What the kernels are to check and score. It may run on another thread than `compile`, at the same time.
  static void compile_demand(const QueueEntry&, DemandDraft&) {}
  /// For all pods that differ from this entry's only in their labels.
  static void compile(const QueueEntry&, ClassCore&, auto& /*compiled*/) {}
  /// Once every rule has asked for its sets, and those that select the class are known.
  static void complete(const QueueEntry&, const Memberships& /*selected_by*/, ClassCore&, auto& /*compiled*/) {}
  /// Appends the sets that a pod on a node belongs to, and makes them if need be.
  static void declare_sets(const Pod&, Memberships&) {}
  /// Appends those of the sets made so far that it belongs to, other than by labels. Several threads call this at once.
  static void add_memberships(const Pod&, Memberships&) {}
  /// Numbers by which the bound pods that concern the rule are found: a pod's, and those that the queue wants. Sessions
  /// and trials count no other bound pods into its sets.
  static void add_traits(const Pod&, Traits&) {}
  static void add_wanted_traits(Traits&) {}
  /// Whether the classes still hold after this pod has been bound between runs, or after nodes have come or gone.
  /// A rule that compiles something from the nodes or the bound pods, other than counts, must hide these.
  static bool outlasts_arrival(const Pod&) { return true; }
  static bool outlasts_node_changes() { return true; }

  // 2. Look at one pod, for a rule whose input varies within a class or changes as pods are placed.

  struct Needs {
    static bool any() { return false; }
    static bool refuses_every_node() { return false; }
    /// Whether only trying each node can tell what nominated pods mean for this one.
    static bool may_clash_with_nominees() { return false; }
    /// Some needs confine the pod to nodes with certain labels, whatever is placed.
    static void add_keys(KeyColumns&) {}
    static bool admits(const NodeTable&, NodeId) { return true; }
    static void narrow(NodeTable&, std::span<const NodeId>& /*candidates*/) {}
    static std::tuple<> confinement() { return {}; }
    /// Others close nodes as pods are placed. Pods with one signature share their `ClosedNodes`.
    static bool closes_nodes() { return false; }
    static std::tuple<> signature() { return {}; }
  };

  /// Follows, for pods with one signature, the nodes on which the last pod's answer may not hold for the next.
  struct Watch {
    /// Appends them, or returns false if they may be any.
    static bool collect(const auto& /*rule*/, const auto& /*needs*/, std::vector<NodeId>&) { return true; }
  };

  static bool varies_by_pod(const QueueEntry&) { return false; }
  static void begin_run(const Backlog&) {}
  static void find_needs(const QueueEntry&, PodIndex, auto& /*needs*/) {}
  static bool closes(const auto& /*needs*/, const Pipeline&, NodeId) { return false; }
  /// Why a plugin turns the pod away at the PreFilter stage. No placement can change that.
  static std::optional<std::string> rejection(Plugin, const QueueEntry&, PodIndex) { return std::nullopt; }

  // 3. Judge a node.

  /// Judges one node after another, as it stands or with pods taken away and added. It must be copyable. Classes with
  /// one demand share their choice of victims on a node, unless counts or `Needs` tell them apart. So a verdict may
  /// depend on the node's other pods only through those three.
  struct Trial {
    static void start(const auto& /*attempt*/) {}
    /// Before the first move, with the node's pods.
    static void begin_moves(const auto& /*attempt*/, std::span<const PodOnNode>) {}
    static void move(const auto& /*attempt*/, const PodOnNode&, int /*sign*/) {}
    /// A quick test. It may say no where `judge` would find nothing.
    static bool passes(const auto& attempt) { return !attempt.compiled.refusal(attempt.node, attempt.around); }
    /// Only after `passes` has said no.
    static NodeVerdict judge(const auto& attempt, Plugin) {
      return NodeVerdict::by(attempt.compiled.refusal(attempt.node, attempt.around));
    }
  };

  // 4. Take and give back. The engine keeps the sets of `PodLoad::memberships` itself.

  /// Counts a pod in or, with a negative sign, out. Each undoes the other.
  static void count(const PodStep&, int /*sign*/) {}
  /// These come before `count`, for whatever is not so symmetric. They record their own undoing.
  static void before_bind(const PodStep&, Journal&) {}
  static void before_eviction(const PodStep&, Journal&) {}
  /// After `count`, for a pod of this run that has been displaced and waits in the queue again.
  static void after_withdrawal(const PodStep&, Journal&) {}
  /// What must be done before the placed pods are bound.
  static void add_prerequisites(const Plan&, std::map<PodIndex, Prerequisites>&) {}

  // 5. Count the copies that fit, for gangs and bookings.

  /// No fewer than the node could take.
  static std::int64_t copies_on(NodeId, const ClassCore&) { return kUnlimitedCopies; }
  /// Whether one such pod keeps a second off the node.
  static bool excludes_copies(const QueueEntry&, const Node&) { return false; }
  /// Whether the class, and one of its pods, could go to the node if that were empty.
  static bool suits_class(NodeId, const ClassCore&) { return true; }
  static bool suits_pod(NodeId, const QueueEntry&, PodIndex) { return true; }
  static void add_holdings(const PodSpec&, std::vector<Holding>&) {}

  // 6. Explain.

  /// The engine itself counts the nodes that have the resources and are refused by `Compiled::refusal`.
  static void add_to(RefusalCensus&, const ClassCore&, const auto& /*compiled*/) {}
  /// Pods of a class that agree in this, their confinement and their signature get the same message.
  static std::tuple<> message_key(const auto& /*needs*/) { return {}; }
  /// Warns of what a real cluster might place otherwise.
  static void add_caveats(const QueueEntry&, const Backlog&, const Plan&, Warnings&) {}
};

}  // namespace stowage::host
