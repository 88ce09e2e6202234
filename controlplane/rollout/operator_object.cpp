// An operator's object: the pods that its workloads lack are all created at once, as for `place`.
#include <algorithm>

#include "controlplane/controllers.h"
#include "controlplane/ordinal_labels.h"
#include "controlplane/ownership.h"
#include "controlplane/rollout/rollout.h"

namespace stowage::rollout {
namespace {

class OperatorRollout final : public Rollout {
 public:
  OperatorRollout(const Update& update, const Stage& stage)
      : Rollout(update, stage), own_{.workloads = update.manifest->object->workloads} {
    for (LivePod* pod : owned_.all) pod->is_current = true;
  }

  std::uint32_t replicas() const override { return static_cast<std::uint32_t>(owned_.active) + refused_; }

 private:
  bool step() override {
    if (!has_lost_pods() && refused_ == 0) return false;
    list_active_pods();
    refused_ = 0;
    for (const Replicas& some : missing_replicas(own_, stage_.pods.cluster().nodes, derived_)) {
      std::uint32_t created = 0;
      while (created < some.count && create(replica_of(some, created), some.workload) != nullptr) ++created;
      refused_ += some.count - created;
    }
    return false;
  }

  void list_active_pods() {
    own_.pods.clear();
    for (const LivePod* live : owned_.all) {
      if (!live->is_active()) continue;
      Pod& pod = own_.pods.emplace_back(live->pod);
      if (pod.owner.kind != name_of(Workload::Kind::kPodSet)) continue;
      // A PodSet knows its pods by their names or labels, and would count those twice that also name it.
      const auto set =
          std::ranges::find_if(own_.workloads, [&](const auto& each) { return names_as_owner(pod, each); });
      if (set != own_.workloads.end()) pod.owner = set->pod.owner;
    }
  }

  LivePod replica_of(const Replicas& some, std::uint32_t replica) const {
    const Workload& workload = *some.workload;
    Pod pod = has_ordinal_labels(workload) && some.first_ordinal
                  ? with_ordinal(*some.pod, workload, *some.first_ordinal + replica)
                  : some.spell_out(replica, stage_.pods.cluster().nodes);
    pod.owner = as_owner(workload);
    return {.pod = std::move(pod), .owner_selector = some.owner_selector, .is_current = true};
  }

  bool has_made_all_changes() const override { return refused_ == 0; }

  // The pods' selectors point into these two.
  Cluster own_;
  DerivedObjects derived_;
  std::uint32_t refused_ = 0;
};

}  // namespace

std::unique_ptr<Rollout> create_implied_pods(const Update& update, const Stage& stage) {
  return std::make_unique<OperatorRollout>(update, stage);
}

}  // namespace stowage::rollout
