// A DaemonSet replaces its pods node by node: the old pod first or, with maxSurge, the new one first.
#include "controlplane/daemon_set.h"

#include <algorithm>

#include "controlplane/ownership.h"
#include "controlplane/rollout/rollout.h"

namespace stowage::rollout {
namespace {

class DaemonSetRollout final : public Rollout {
 public:
  DaemonSetRollout(const Update& update, const Stage& stage)
      : Rollout(update, stage),
        nodes_(stage.pods.cluster().nodes),
        pattern_(pattern()),
        rolls_(update.strategy().type == UpdateStrategy::Type::kRollingUpdate),
        surges_(rolls_ && update.strategy().max_surge.number > 0) {
    pattern_.labels.set(kRevisionHash, revision());
    for (const NodeIndex node : missing_daemons(pattern_, {}, nodes_).pinned_to) seats_.push_back({node});
    if (stage.seed) std::ranges::sort(seats_, {}, [&](const Seat& seat) { return lot_of(nodes_[seat.node].name); });
    const Portion& limit = surges_ ? update.strategy().max_surge : update.strategy().max_unavailable;
    most_busy_ = rolls_ ? std::max<std::int64_t>(1, limit.of(std::ssize(seats_))) : 0;
    seat_old_pods();
  }

  std::uint32_t replicas() const override { return static_cast<std::uint32_t>(seats_.size()); }

 private:
  /// A node that is to have a pod.
  struct Seat {
    bool is_untouched() const { return !is_due && old != nullptr && old->is_ready() && fresh == nullptr; }
    bool is_done() const { return old == nullptr && fresh != nullptr && fresh->is_ready(); }

    NodeIndex node{};
    LivePod* old = nullptr;
    LivePod* fresh = nullptr;
    bool is_due = false;  ///< Its turn has come.
  };

  std::string node_name_of(const LivePod& pod) const {
    if (pod.node || pod.pinned_to) return nodes_[pod.node ? *pod.node : *pod.pinned_to].name;
    return pod.pod.spec->node_affinity.only_named_node();
  }

  /// On a node that gets no new pod, a NoSchedule taint alone removes no old one.
  bool may_stay(const LivePod& pod) const {
    if (!pod.node || rolls_) return false;
    std::vector<Taint> taints = nodes_[*pod.node].taints;
    std::erase_if(taints, [](const Taint& taint) { return taint.effect != TaintEffect::kNoExecute; });
    return update_.workload().pod.spec->node_affinity.allows(nodes_[*pod.node]) &&
           tolerates_hard_taints(pattern_.spec->tolerations, taints);
  }

  void seat_old_pods() {
    absl::flat_hash_map<std::string_view, Seat*> by_node;
    for (Seat& seat : seats_) by_node[nodes_[seat.node].name] = &seat;
    for (LivePod* pod : owned_.all) {
      if (pod->is_gone()) continue;
      const auto found = by_node.find(node_name_of(*pod));
      if (found != by_node.end() && (found->second->old == nullptr || !found->second->old->is_active())) {
        found->second->old = pod;
      } else if (!may_stay(*pod)) {
        remove(*pod);
      }
    }
  }

  bool step() override {
    if (has_lost_pods()) {
      open_.clear();
      for (Seat& seat : seats_) {
        if (!seat.is_untouched()) open_.push_back(&seat);
      }
    }
    for (Seat* seat : open_) advance(*seat);
    std::erase_if(open_, [](const Seat* seat) { return seat->is_done(); });
    const std::size_t open_before = open_.size();
    std::int64_t busy = std::ranges::count_if(open_, [&](const Seat* seat) { return is_busy(*seat); });
    for (; next_ < seats_.size() && busy < most_busy_; ++next_) {
      if (!seats_[next_].is_untouched()) continue;
      seats_[next_].is_due = true;
      open_.push_back(&seats_[next_]);
      ++busy;
    }
    return open_.size() > open_before;
  }

  /// Whether it counts against maxSurge or maxUnavailable.
  bool is_busy(const Seat& seat) const {
    const bool has_ready_pod = seat.fresh != nullptr && seat.fresh->is_ready();
    return !has_ready_pod && (!surges_ || (seat.old != nullptr && seat.old->is_active()));
  }

  void advance(Seat& seat) {
    const auto forget_if_gone = [](LivePod*& pod) { pod = pod == nullptr || pod->is_gone() ? nullptr : pod; };
    forget_if_gone(seat.fresh);
    if (rolls_ && !surges_ && seat.old != nullptr) remove(*seat.old);
    forget_if_gone(seat.old);
    if (seat.fresh == nullptr && (seat.old == nullptr || surges_) && refusal().empty()) {
      LivePod pod{.pod = pattern_, .pinned_to = seat.node, .is_current = true};
      pod.pod.name += '-' + nodes_[seat.node].name;
      seat.fresh = create(std::move(pod));
    }
    if (seat.old != nullptr && seat.fresh != nullptr && (seat.fresh->is_ready() || !seat.old->is_ready()))
      remove(*seat.old);
  }

  bool has_made_all_changes() const override {
    return std::ranges::all_of(seats_, [&](const Seat& seat) {
      const bool has_old = seat.old != nullptr && seat.old->is_active();
      return has_old ? !rolls_ : seat.fresh != nullptr;
    });
  }

  const std::vector<Node>& nodes_;
  Pod pattern_;
  const bool rolls_;
  const bool surges_;
  std::int64_t most_busy_ = 0;
  std::vector<Seat> seats_;  ///< In the order of their turns.
  std::size_t next_ = 0;
  std::vector<Seat*> open_;  ///< Those that are neither untouched nor done.
};

}  // namespace

std::unique_ptr<Rollout> roll_daemon_set(const Update& update, const Stage& stage) {
  return std::make_unique<DaemonSetRollout>(update, stage);
}

}  // namespace stowage::rollout
