// Admits a cluster's pods, creates those that its workloads lack, and puts the pending ones in the scheduler's order.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "controlplane/default_spread.h"
#include "controlplane/quota_ledger.h"
#include "model/backlog.h"
#include "model/plan.h"
#include "model/ranges.h"

namespace stowage {

inline constexpr std::string_view kBypassWarning =
    "these pods bypass the scheduler, since their template sets nodeName";

/// Throws InputError past the limit.
void require_room_for_nodes(std::size_t nodes);

/// Throws InputError past the limits on nodes and pods, and if the policy is at fault. A pod that the policy cannot
/// judge is held back, or if it is running counts as the root queue's.
Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings,
                     Preemption preemption = Preemption::kOn, RangeRunner run = run_in_one_range);

struct GivenPods {
  std::vector<Replicas> pending;
  std::vector<BoundPod> bound;  ///< All of them, if any pod may wait for Kueue's admission.
  std::optional<Time> latest_start;
  std::vector<const Pod*> users_of_quotas;  ///< All that exist and are not in `pending`.
  std::vector<const Workload*> submitted_to_kueue;
  bool reclaims = false;
};

/// For pods that are kept apart from the cluster, whose own pods and workloads are not looked at.
Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                     GivenPods pods, Warnings& warnings, Preemption preemption);

/// Kueue's admissions that evict, or that depend on a topology, stand only if their pods are all placed. Returns the
/// backlog that is to be placed instead if the plan shows that some do not, and otherwise null.
std::shared_ptr<const Backlog> admit_again(const std::shared_ptr<const Backlog>& backlog, const Plan& plan,
                                           Warnings& warnings);

inline constexpr NodeIndex kGoneNode{UINT32_MAX};

/// A cluster's backlog, from which others are made without running its controllers again.
class QueueTemplate {
 public:
  /// As `make_backlog`. The cluster's catalog may grow afterwards. Its nodes may change, but must not be the first
  /// to `have_taints_of_outages`, since the pods are admitted only once.
  QueueTemplate(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings, Preemption preemption,
                RangeRunner run);

  const Backlog& original() const { return *original_; }

  /// The original queue and `further` pods, of which alone it warns. `origins` has each node's original index, or
  /// `kGoneNode` if it is new.
  Backlog make(std::span<const NodeIndex> origins, std::vector<BoundPod> bound, std::span<const Replicas> further,
               Warnings& warnings) const;
  /// These pods instead of the original's. One that exists gets its owner's selector, unless it has one.
  Backlog make_instead(GivenPods pods, Warnings& warnings) const;

 private:
  const std::vector<Profile>& profiles_;
  SelectorOwners owners_;
  std::size_t original_nodes_;
  std::optional<QuotaLedger> quotas_;  ///< Once the original's pods have been created.
  std::shared_ptr<const Backlog> original_;
};

}  // namespace stowage
