#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "controlplane/admission.h"
#include "controlplane/queue.h"
#include "model/admissions.h"

namespace stowage {

/// Fills an empty backlog for the functions of queue.h. The arguments must outlive it.
class BacklogBuilder {
 public:
  BacklogBuilder(Backlog& backlog, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                 Warnings& warnings);

  // One of these three comes first.
  /// The cluster's own pods, and those that its workloads lack.
  void add_cluster(RangeRunner run);
  void add_given(GivenPods pods);
  void add_queue_of(std::shared_ptr<const Backlog> original, std::vector<BoundPod> bound,
                    absl::FunctionRef<NodeIndex(NodeIndex)> index_now, std::optional<QuotaLedger> quotas);

  void add(Replicas replicas);
  void continue_with(Admissions::Round round) { admissions_->round = std::move(round); }
  /// Quotas go to the pods in the order of the input. Returns what is left of them.
  std::optional<QuotaLedger> create_pods_under_quotas();
  /// This comes last.
  void order_queue();

 private:
  void admit_to_queues();
  void mark_users_of_gpus();
  TolerationPlugins toleration_plugins_for(const Pod& pod);
  void add_admitted(Replicas replicas);
  void add_created(Replicas replicas);
  void add_refused(Replicas replicas, const std::string& refusal);
  void read_policy(Warnings& warnings);
  void form_gangs();
  void note_pending_members(const QueueEntry& entry);
  void add_bound_pods(const Replicas& replicas);
  void hold_back(QueueEntry& entry, Explanation reason);
  void enqueue(Replicas replicas);
  void check(QueueEntry& entry);

  Backlog& backlog_;
  const std::vector<Node>& nodes_;
  const std::vector<Profile>& profiles_;
  Warnings& warnings_;
  const SelectorOwners& owners_;
  bool has_groups_ = false;
  bool has_scalars_ = false;      ///< Some pending pod requests one.
  bool has_all_objects_ = false;  ///< The cluster is the whole input, and does not say whether it `may_share_gpus`.
  std::optional<bool> adds_default_tolerations_;  ///< They cost a copy of each pod, and seldom matter.
  std::optional<QuotaLedger> quotas_;
  std::shared_ptr<Admissions> admissions_;  ///< Null without Kueue's queues.
  std::vector<Replicas> uncreated_;
  Priorities priorities_;
  DefaultSelectors default_selectors_;
  absl::flat_hash_map<std::string_view, NodeIndex> node_indices_;
};

}  // namespace stowage
