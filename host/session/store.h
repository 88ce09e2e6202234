#pragma once

#include <algorithm>
#include <tuple>

#include "controlplane/default_spread.h"
#include "host/run/driver.h"
#include "host/session/session_pods.h"
#include "model/change.h"

namespace stowage::host {

/// A cluster's objects by name. Each change costs in proportion to its own size.
class Store {
 public:
  /// `driver` must outlive it, and is told of each change to the nodes and their pods.
  Store(std::vector<Profile> profiles, Driver& driver);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// Throws InputError if so many more would be past a limit.
  void require_room(std::size_t nodes, std::size_t pods) const;

  /// Removing what is not there changes nothing.
  void apply(Change change, Warnings& warnings);

  /// Puts a pod on a node until an upsert confirms it or it is released.
  void assume(std::string name, Cohort& cohort, Site& site, const Pod& pod,
              std::shared_ptr<const Prerequisites> prerequisites);
  /// The node has taken a pod of this round-robin queue.
  void note_turn(const std::string& queue, NodeIndex node) {
    surroundings_.last_turns[queue][nodes()[node].name] = take_position() + 1;
  }
  /// The pod is about to be on a node.
  void note_gpus_of(const Pod& pod) { surroundings_.may_share_gpus |= pod.spec->gpus != nullptr; }
  void deallocate(const std::string& claim) { surroundings_.deallocate(claim); }
  AssumedDevices& assumed_devices() { return surroundings_.assumed_devices; }
  /// It goes, whether it is bound or not.
  void remove_pod(const std::string& name);
  /// Returns false, and changes nothing, unless the pod is assumed.
  bool release(const std::string& name);

  /// Has only the nodes, the namespaces, the priority classes, the catalog, the assumptions and the turns.
  const Cluster& surroundings() const { return surroundings_; }
  const std::vector<Node>& nodes() const { return surroundings_.nodes; }
  const std::vector<Profile>& profiles() const { return profiles_; }
  const SelectorOwners& owners() const { return owners_; }
  SessionPods& bound() { return bound_; }
  const SessionPods& bound() const { return bound_; }
  /// Pending and finished pods, by qualified name. Their addresses outlast `assume`.
  const absl::flat_hash_map<std::string, std::unique_ptr<Pod>>& unbound() const { return unbound_; }
  std::size_t pod_count() const { return bound_.by_name().size() + unbound_.size(); }

  bool has_workloads() const { return !workloads_.empty() || !implied_.empty(); }
  /// In order of position.
  std::vector<const Workload*> workloads() const;
  bool has_profile(const std::string& name) const { return std::ranges::count(profiles_, name, &Profile::name) > 0; }

  /// A place in the queue behind every object so far.
  std::uint64_t take_position() { return next_position_++; }

  /// Copies of the pods, workloads, Services and autoscalers. The first two are in order of position.
  Cluster copy_objects() const;

 private:
  using WorkloadKey = std::tuple<Workload::Kind, std::string, std::string>;

  /// Whether it runs on cards that neither it nor a decision has named.
  bool lacks_gpu_shares(const Pod& pod);
  void upsert(Node node);
  void upsert(Pod pod);
  void upsert(Workload workload);
  void upsert(Service service);
  void upsert(Record record);
  void upsert(Profiles given);
  void remove(const Removal& removal);
  void remove_implied(const Removal& removal);
  void unbind(const std::string& name);
  void remove_node(NodeIndex index);
  void reset();
  SessionPods no_bound_pods();

  Driver& driver_;
  const std::vector<Profile> first_profiles_;
  std::vector<Profile> profiles_;
  Cluster surroundings_;
  SessionPods bound_;
  absl::flat_hash_map<std::string, std::unique_ptr<Pod>> unbound_;
  absl::node_hash_map<WorkloadKey, Workload> workloads_;
  absl::node_hash_map<WorkloadKey, Workload> implied_;  ///< Those with a `made_by`, which may have namesakes.
  absl::flat_hash_map<std::string, std::vector<WorkloadKey>> implied_by_;  ///< By namespace and `made_by`.
  absl::node_hash_map<std::pair<std::string, std::string>, Service> services_;
  SelectorOwners owners_;
  std::uint64_t next_position_ = 0;
};

}  // namespace stowage::host
