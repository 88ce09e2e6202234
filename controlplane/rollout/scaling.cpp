// Jobs, ReplicaSets, ReplicationControllers and bare pods: their pods are created and deleted, but never updated.
#include <algorithm>

#include "controlplane/controllers.h"
#include "controlplane/ordinal_labels.h"
#include "controlplane/rollout/rollout.h"

namespace stowage::rollout {
namespace {

class Scaling final : public Rollout {
 public:
  Scaling(const Update& update, const Stage& stage) : Rollout(update, stage) {
    for (LivePod* pod : owned_.all) {
      if (update.effect == Update::Effect::kCreate) remove(*pod);  // Of the hook's last run.
      pod->is_current = update.effect == Update::Effect::kScale;
    }
  }

 private:
  bool step() override {
    if (!has_lost_pods() && !was_refused_) return false;
    std::vector<LivePod*> active = owned_.all;
    std::erase_if(active, [](const LivePod* pod) { return !pod->is_active(); });
    if (active.size() > update_.replicas) {
      remove_surplus(active, active.size() - update_.replicas);
    } else if (!update_.manifest->is_bare_pod) {
      create_missing(active);
    } else if (std::ranges::none_of(owned_.all, &LivePod::is_new)) {
      create({.pod = update_.workload().pod, .is_current = true});
    }
    was_refused_ = !refusal().empty();
    return false;
  }

  void create_missing(const std::vector<LivePod*>& active) {
    Cluster own{.workloads = {update_.workload()}};
    Workload& workload = own.workloads.front();
    workload.replicas = update_.replicas;
    if (update_.existing.workload != nullptr) workload.ended_indexes = update_.existing.workload->ended_indexes;
    for (const LivePod* pod : active) own.pods.emplace_back(pod->pod).owner = as_owner(workload);
    DerivedObjects derived;
    const std::vector<Node>& nodes = stage_.pods.cluster().nodes;
    for (const Replicas& some : missing_replicas(own, nodes, derived)) {
      for (std::uint32_t i = 0; i < some.count; ++i) {
        const bool lacks_index = has_ordinal_labels(workload) && some.first_ordinal;
        Pod pod = lacks_index ? with_ordinal(*some.pod, workload, *some.first_ordinal + i) : some.spell_out(i, nodes);
        pod.owner = as_owner(workload);
        const LabelSelector* selector = some.owner_selector != nullptr ? &update_.workload().selector : nullptr;
        if (create({.pod = std::move(pod), .owner_selector = selector, .is_current = true}) == nullptr) return;
      }
    }
  }

  bool has_made_all_changes() const override { return update_.only_shrinks() || owned_.active >= update_.replicas; }

  bool was_refused_ = false;
};

}  // namespace

std::unique_ptr<Rollout> scale_only(const Update& update, const Stage& stage) {
  return std::make_unique<Scaling>(update, stage);
}

}  // namespace stowage::rollout
