// The base of the questions that take nodes away, one step after another.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "controlplane/replacement_obstacles.h"
#include "whatif/availability.h"
#include "whatif/drain.h"
#include "whatif/lasting_claims.h"
#include "whatif/node_factory.h"
#include "whatif/node_use.h"

namespace stowage::whatif {

/// What a pod passes on to its replacement.
struct Lineage {
  Availability::WorkloadId workload = 0;
  const LabelSelector* owner_selector = nullptr;  ///< Set if it started as a workload's missing replica.
  bool was_pending = false;                       ///< In the input, and it does not count as running.
};

/// What has become of a pod that has had to leave its node.
struct Replacement {
  bool is_placed() const { return !to.empty(); }

  Pod pod;  ///< As its controller creates it, under the old name.
  Lineage lineage;
  std::shared_ptr<const PodSpec> spec_before;
  std::string from;
  std::string to;
  std::string reason;      ///< Why it is not placed.
  bool waits = false;      ///< It is in the queue, and the next run tries it.
  bool is_victim = false;  ///< Of preemption.
  /// Its fate is no fault of the steps: it was pending anyway, or was preempted by a pod that was, or is a placeholder
  /// with a priority below zero and was preempted.
  bool is_excused = false;
};

using Replacements = std::vector<Replacement>;

/// A replacement, for an answer.
struct PodMove {
  std::string pod;
  std::string workload;
  std::string from;
  std::string to;  ///< Empty if it has nowhere to go.
  std::string reason;
  bool is_victim = false;
};

struct RehearsalOptions {
  host::PlaceOptions place;
  /// Called after each run, whose backlog then lists the bound pods, as the verifier needs. May be empty.
  std::function<void(const host::Placement&)> check;
};

/// A cluster that stays in memory while its nodes are cordoned, drained, lost, removed and added. The eviction API and
/// the controllers act on each step, the scheduler's runs are exact, and their binds last until they are rolled back.
/// A step costs in proportion to what it changes.
///
/// Steps append to a list of `Replacements` that the caller keeps, and `schedule` places those that wait. A list, and a
/// `Slot`, hold until a step that made them is rolled back. Nodes go by name, since removals change their indices.
class Rehearsal {
 public:
  using Slot = host::Trials::Slot;
  using Mark = host::Journal::Mark;

  /// Throws as `place` does.
  Rehearsal(Input input, RehearsalOptions options, Warnings& warnings);
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  Mark mark() { return trials_.journal().mark(); }
  void roll_back(Mark to) { trials_.journal().roll_back(to); }
  /// No step so far will be rolled back.
  void commit() { trials_.journal().settle(); }
  // These two change the options, and are not rolled back.
  void reseed(std::optional<std::uint64_t> seed) { trials_.reseed(options_.place.seed = seed); }
  void set_check(std::function<void(const host::Placement&)> check) { options_.check = std::move(check); }

  const Cluster& cluster() const { return input_.cluster; }  ///< With the nodes and claims of now, and the given pods.
  const Input& input() const { return input_; }
  const PodOwners& owners() const { return owners_; }
  const std::vector<Node>& nodes() const { return trials_.nodes(); }
  NodeIndex index_of(const std::string& node) const { return states_.at(node).index; }
  const host::TrialPods& bound_pods() const { return trials_.bound_pods(); }
  const Lineage& lineage_of(Slot pod) const { return residents_[pod].lineage; }
  const Availability& availability() const { return availability_; }
  /// Those that a drain would evict, in the order in which they came.
  std::vector<Slot> movable_pods(std::span<const std::string> nodes) const;
  /// The input's pending pods and missing replicas, until they are settled.
  std::uint64_t pending_pods() const;
  std::vector<NodeUse> use() const;
  PodMove describe(const Replacement& replacement) const;

  /// Places the input's pending pods, and leaves out for good those that fit nowhere. Unless `counts_as_running`, the
  /// others are excused from then on. It must come before any node is removed. Returns how many are placed.
  std::uint64_t settle(bool counts_as_running, Warnings& warnings);

  NodeFactory& factory() { return factory_; }
  /// Returns its name, which is `name` unless that is taken.
  std::string add_node(const NodeTemplate& pattern, std::string name, Warnings& warnings);
  void cordon(const std::string& node);
  void uncordon(const std::string& node);
  /// An outage, as `Drain` has it for `kUnreachable`. Like that, it also replaces the pods that have no controller.
  void lose(std::span<const std::string> nodes, Replacements& replacements, Warnings& warnings);
  /// The pods that are still on it are deleted.
  void remove_node(const std::string& node, Replacements& replacements, Warnings& warnings);

  /// Evicts those of the pods that their budgets allow, places the replacements, and repeats that while budgets
  /// recover. The refused pods stay in `pods`. Returns the rounds of evictions.
  std::size_t drain(std::vector<Slot>& pods, Replacements& replacements, Warnings& warnings);
  /// Without asking their budgets.
  void delete_pods(std::span<const Slot> pods, Replacements& replacements, Warnings& warnings);

  /// Places the replacements that wait, and then those of the pods that they preempt.
  void schedule(Replacements& replacements, Warnings& warnings) { schedule({}, replacements, warnings); }
  /// The same with the input's pending pods in the queue too, as for `settle`. Returns how many of those are placed.
  std::uint64_t schedule_with_pending(Replacements& replacements, Warnings& warnings) {
    return schedule(pending_, replacements, warnings);
  }

 private:
  struct NodeState {
    NodeIndex index{};
    bool is_lost = false;
  };

  struct Resident {
    const Pod* given = nullptr;  ///< Before admission, if it is one of the input's.
    Lineage lineage;
    std::shared_ptr<const Reservation> devices;  ///< Of one that has been placed here. May be null.
  };

  enum class Departure { kEvicted, kLost, kPreempted };

  std::vector<Pod> find_pending_pods();
  void note_bound_pods();
  void set_state(const std::string& node, std::optional<NodeState> state);
  void put_out_of_service(const std::string& node, NodeFate fate);
  bool is_lost(NodeIndex node) const { return states_.at(nodes()[node].name).is_lost; }
  bool is_running(Slot pod) const;
  void count(Slot pod, int sign);
  Slot bind(Pod pod, NodeIndex node, const Lineage& lineage);
  void set_reservation(Slot pod, Reservation reservation);
  Reservation reservation_of(Slot pod);
  void depart(Slot pod);
  std::size_t evict(std::vector<Slot>& pods, Replacements& replacements, Warnings& warnings);

  void replace(std::span<const Slot> pods, Departure departure, Replacements& replacements, Warnings& warnings);
  std::string_view why_not_replaced(const Pod& pod, Departure departure) const;
  void create_replacement(Replacement& replacement);
  void follow_node_name(Replacement& replacement);

  std::uint64_t schedule(std::span<const Replicas> pending, Replacements& replacements, Warnings& warnings);
  std::uint64_t run(std::span<const Replicas> pending, std::size_t first, Replacements& replacements,
                    Warnings& warnings);
  void carry_out(const host::Placement& placement, PodIndex index, Pod pod, const Lineage& lineage);
  void carry_out(const host::Placement& placement, const QueueEntry& entry, Replacement& replacement);
  std::uint64_t carry_out_pending(const host::Placement& placement, const QueueEntry& entry);
  void replace_victims(const host::Placement& placement, const std::vector<bool>& excused_entries,
                       Replacements& replacements, Warnings& warnings);

  Input input_;
  RehearsalOptions options_;
  PodOwners owners_{input_.cluster};
  ReplacementObstacles obstacles_{input_.cluster, owners_};
  NodeFactory factory_{input_};
  DerivedObjects derived_;
  std::vector<Replicas> pending_;
  std::vector<const Pod*> unbound_users_of_quotas_;  ///< They have ended, or their nodes are not in the input.
  bool counts_pending_as_running_ = false;
  Availability availability_{input_.cluster, owners_, find_pending_pods()};
  std::deque<Pod> made_;
  host::Trials trials_;
  LastingClaims claims_{input_.cluster.catalog, trials_.journal()};
  absl::flat_hash_map<std::string, NodeState> states_;
  std::vector<Resident> residents_;  ///< By slot.
  ReplacementObstacles::JobLosses job_losses_;
};

}  // namespace stowage::whatif
