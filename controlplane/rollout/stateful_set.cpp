// A StatefulSet first creates the pods that it lacks, then deletes those that it has too many, and then replaces the
// others one at a time, from the highest ordinal down.
#include <algorithm>
#include <set>

#include "controlplane/ordinal_labels.h"
#include "controlplane/ordinals.h"
#include "controlplane/ownership.h"
#include "controlplane/rollout/rollout.h"

namespace stowage::rollout {
namespace {

class StatefulSetRollout final : public Rollout {
 public:
  StatefulSetRollout(const Update& update, const Stage& stage)
      : Rollout(update, stage),
        set_(update.workload()),
        replicas_(update.replicas),
        partition_(update.strategy().type == UpdateStrategy::Type::kOnDelete ? update.replicas
                                                                             : update.strategy().partition),
        updated_from_(update.replicas) {
    for (LivePod* pod : owned_.all) {
      const auto ordinal = ordinal_of(pod->pod, set_);
      if (!ordinal || pod->is_gone()) continue;
      const std::string* revision = pod->pod.labels.find(kRevisionHash);
      pod->is_current =
          update.effect != Update::Effect::kChangeTemplate &&
          (revision == nullptr || update.current_revision.empty() ? update.effect == Update::Effect::kScale
                                                                  : *revision == update.current_revision);
      const bool is_wanted = *ordinal >= set_.first_ordinal && *ordinal - set_.first_ordinal < replicas_.size();
      (is_wanted ? replicas_[*ordinal - set_.first_ordinal] : condemned_[*ordinal]) = pod;
    }
    const Portion& unavailable = update.strategy().max_unavailable;
    if (update.effect != Update::Effect::kCreate && unavailable.of(update.replicas) > 1) {
      stage.warnings.add("these StatefulSets update one pod at a time, since their maxUnavailable is alpha in 1.34",
                         title_of(set_));
    }
  }

 private:
  bool step() override {
    if (has_lost_pods()) {
      for (std::uint32_t i = 0; i < replicas_.size(); ++i) unsettled_.insert(unsettled_.end(), i);
    }
    if (!create_missing()) return false;
    std::erase_if(condemned_, [](const auto& each) { return each.second->is_gone(); });
    if (set_.ordered && !condemned_.empty()) return remove_highest_condemned();
    for (const auto& [ordinal, pod] : condemned_) remove(*pod);
    return update_next();
  }

  /// Returns whether the controller gets past them.
  bool create_missing() {
    for (auto index = unsettled_.begin(); index != unsettled_.end();) {
      LivePod*& pod = replicas_[*index];
      if (pod == nullptr || pod->is_gone()) pod = create(replica(*index));
      if (pod == nullptr || (set_.ordered && !pod->is_ready())) return false;
      index = pod->is_ready() ? unsettled_.erase(index) : std::next(index);
    }
    return true;
  }

  LivePod replica(std::uint32_t index) const {
    const Workload* before = update_.existing.workload;
    const bool is_held_back =
        index < update_.strategy().partition && before != nullptr && update_.effect == Update::Effect::kChangeTemplate;
    Pod pod = is_held_back ? before->pod : pattern();
    pod.owner = as_owner(set_);
    const std::string& known = update_.current_revision;
    pod.labels.set(kRevisionHash, is_held_back ? "earlier" : known.empty() ? revision() : known);
    return {.pod = with_ordinal(std::move(pod), set_, set_.first_ordinal + index),
            .owner_selector = &set_.selector,
            .is_current = !is_held_back};
  }

  bool remove_highest_condemned() {
    LivePod& highest = *condemned_.rbegin()->second;
    const auto is_unready = [](const auto& each) { return !each.second->is_ready(); };
    const bool may_go = highest.is_ready() || std::ranges::count_if(condemned_, is_unready) == 1;
    if (!highest.is_active() || !may_go) return false;
    remove(highest);
    return true;
  }

  bool update_next() {
    while (updated_from_ > partition_ && replicas_[updated_from_ - 1]->is_current) --updated_from_;
    if (updated_from_ <= partition_ || unsettled_.lower_bound(updated_from_) != unsettled_.end()) return false;
    LivePod& next = *replicas_[updated_from_ - 1];
    if (!next.is_active()) return false;
    remove(next);
    unsettled_.insert(updated_from_ - 1);
    return true;
  }

  bool has_made_all_changes() const override {
    if (std::ranges::any_of(condemned_, [](const auto& each) { return !each.second->is_gone(); })) return false;
    if (update_.only_shrinks()) return true;
    for (std::uint32_t i = 0; i < replicas_.size(); ++i) {
      const LivePod* pod = replicas_[i];
      if (pod == nullptr || !pod->is_active() || (i >= partition_ && !pod->is_current)) return false;
    }
    return true;
  }

  const Workload& set_;
  std::vector<LivePod*> replicas_;               ///< From the first ordinal on. Null where there is none.
  std::map<std::uint32_t, LivePod*> condemned_;  ///< By ordinal.
  std::set<std::uint32_t> unsettled_;            ///< The replicas that are not known to be ready.
  const std::uint32_t partition_;
  std::uint32_t updated_from_;
};

}  // namespace

std::unique_ptr<Rollout> roll_stateful_set(const Update& update, const Stage& stage) {
  return std::make_unique<StatefulSetRollout>(update, stage);
}

}  // namespace stowage::rollout
