// The entry point for questions that take many runs on one cluster.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "controlplane/queue.h"
#include "host/pack/journal.h"
#include "host/run/placement.h"
#include "host/session/trial_pods.h"

namespace stowage::host {

/// A cluster that is admitted, queued and packed once. A trial is a mark in the journal, some steps, a run and a
/// roll-back. Beyond what it changes and places, a run costs one light pass over the bound pods if there is a policy,
/// and over those with volumes if the queue has any. Changing more nodes than there are spare rows packs them again.
///
/// No controller acts on a step: a node that comes has no DaemonSet pods, and a pod that departs is not replaced,
/// unless the caller binds or queues those. A `Pod` that is passed to `run` must outlive this object, and one that is
/// bound must last until that step is rolled back. Neither may change.
class Trials {
 public:
  using Slot = TrialPods::Slot;

  /// The cluster and the profiles must outlive it and its placements. It changes the cluster's nodes, and the caller
  /// may change the catalog, but for its disruption budgets. `options.improve` is not used. Throws as `place` does.
  Trials(Cluster& cluster, const std::vector<Profile>& profiles, const PlaceOptions& options, Warnings& warnings);

  Journal& journal() { return journal_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  /// Its bound pods have the first slots, in their order.
  const Backlog& original() const { return queue_->original(); }
  const TrialPods& bound_pods() const { return *pods_; }
  std::uint64_t packings() const { return driver_.packings(); }
  std::uint64_t compilations() const { return compilations_; }

  /// It is no step, and is not rolled back.
  void reseed(std::optional<std::uint64_t> seed) { driver_.reseed(seed); }

  NodeIndex add_node(Node node);
  void change_node(NodeIndex index, Node node);
  /// Its pods go with it, and so do the DaemonSet pods that wait for it. The last node takes its index.
  void remove_node(NodeIndex index);
  /// The pod must have been admitted. No filter is run.
  Slot bind(const Pod& pod, NodeIndex node);
  Slot bind(const BoundPod& pod);
  void depart(Slot pod);

  /// Places the cluster's own pending pods and `further` ones as `place` would, and leaves the cluster as it was. The
  /// result's names of nodes hold whenever the nodes are as they are now. Its backlog need not list the bound pods.
  Placement run(std::span<const Replicas> further, Warnings& warnings);
  /// The same for a queue that the caller has made of this cluster. For `kReference`, it must list the bound pods.
  Plan run_instead(const std::shared_ptr<const Backlog>& backlog, Warnings& warnings) {
    return driver_.run({.backlog = *backlog, .bound_pods = *pods_, .trial = backlog}, warnings).plan;
  }
  /// After a change to the cluster's other objects, on which a compiled class may rest.
  void forget_classes() {
    if (!nodes_.empty()) driver_.pods_changed(NodeIndex{});
  }
  /// The same for these pods alone, in proportion to their number: it makes no pass over the nodes, and warns of none.
  /// The bound pods are counted toward quotas without being given, which takes a pass over them only if a pod awaits
  /// Kueue's admission. `lists_bound_pods` is for the verifier.
  Placement run_only(GivenPods pods, bool lists_bound_pods, Warnings& warnings);

 private:
  void push_node(Node node, NodeIndex origin);
  Node pop_node();
  void swap_nodes(NodeIndex a, NodeIndex b);
  void replace_node(NodeIndex index, Node node);
  void count(Slot pod, int sign);

  std::vector<Node>& nodes_;
  bool& may_share_gpus_;
  Driver driver_;
  std::optional<QueueTemplate> queue_;
  std::optional<TrialPods> pods_;
  std::vector<NodeIndex> origins_;  ///< By node: its index in the cluster as it was given, or `kGoneNode`.
  Journal journal_;
  std::uint64_t compilations_ = 0;
};

}  // namespace stowage::host
