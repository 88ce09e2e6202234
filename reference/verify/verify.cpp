#include "reference/verify/verify.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/borrowers.h"
#include "reference/entitlements.h"
#include "reference/verify/admission_check.h"
#include "reference/verify/placement_check.h"
#include "reference/verify/policy_check.h"

namespace stowage::reference {
namespace {

class PlanReplay {
 public:
  PlanReplay(const Backlog& backlog, const Plan& plan) : backlog_(backlog), plan_(plan) {
    if (std::ranges::any_of(backlog.queue(), &QueueEntry::may_reclaim))
      entitlements_.emplace(state_, grants_.emplace(state_));
    if (backlog.admissions() == nullptr) return;
    violations_ = check_admissions(*backlog.admissions(), backlog.cluster().catalog);
    for (const Admissions::Trial& trial : backlog.admissions()->trials) {
      for (const BoundPod& victim : trial.victims) victims_of_kueue_.emplace(victim.pod, victim.name);
    }
  }

  std::vector<std::string> run() && {
    std::size_t steps = 0;
    deallocate_after(steps);
    for (const Plan::Step& step : plan_.steps()) {
      step.kind == Plan::Step::Kind::kPlace ? place(step) : remove(step);
      deallocate_after(++steps);
    }
    check_devices();
    check_gpus();
    for (const NodeState& node : state_.nodes) {
      for (const PodOnNode* pod : node.bound_pods) {
        if (pod->gang != nullptr && changed_gangs_.contains(pod->gang->id))
          changed_gangs_[pod->gang->id].push_back(pod);
      }
    }
    for (const auto& [id, members] : changed_gangs_) {
      if (!members.empty()) check_gang(*members.front()->gang, members);
    }
    if (!victims_of_kueue_.empty()) violations_.emplace_back("some pods stay, although their quota has gone to others");
    if (plan_.policy_outcome)
      std::ranges::move(check_policy_outcome(state_, *plan_.policy_outcome), std::back_inserter(violations_));
    return std::move(violations_);
  }

 private:
  void place(const Plan::Step& step) {
    if (const auto rule = check_->broken_rule(step.pod, step.node)) {
      violations_.push_back(
          fmt::format("{} on {}: {}", backlog_.qualified_name(step.pod), backlog_.nodes()[step.node].name, *rule));
    }
    note(state_.place(step.pod, step.node), 1);
  }

  void remove(const Plan::Step& step) {
    const bool was_queued = step.kind != Plan::Step::Kind::kEvict;
    const BoundPod* evicted = was_queued ? nullptr : &plan_.evicted()[step.victim];
    const auto object = [&](std::string_view why) {
      violations_.push_back(
          fmt::format("{} evicts {}: {}", backlog_.qualified_name(step.pod),
                      was_queued ? backlog_.qualified_name(step.displaced()) : evicted->qualified_name(), why));
    };
    const PodOnNode* found = state_.victim_of(step, plan_);
    if (found == nullptr) return object("it is not on that node");
    const PodOnNode& victim = *found;
    const QueueEntry& preemptor = backlog_.entry_of(step.pod);
    state_.remove(victim);
    if (step.kind == Plan::Step::Kind::kWithdraw) state_.devices.withdraw(step.displaced());
    note(victim, -1);
    if (victim.pod->is_static) object("it is a static pod");
    if (!was_queued && (victims_of_kueue_.erase({victim.pod, victim.name}) > 0 || was_borrower(victim, preemptor)))
      return;
    if (!preemptor.may_preempt || !backlog_.preempts()) object("the pod may not preempt");
    if (victim.priority >= preemptor.priority) object("its priority is not lower");
  }

  /// Whether the pod is entitled to the room of the victim, whose queue keeps its own entitlement now that it has gone.
  bool was_borrower(const PodOnNode& victim, const QueueEntry& claimant) const {
    if (!claimant.may_reclaim || !may_be_reclaimed(*victim.pod, victim.priority, *backlog_.policy())) return false;
    const QueueId borrower = entitlements_->holder_of(*victim.pod);
    return entitlements_->has_claim(*claimant.pod, borrower) &&
           std::ranges::any_of(entitlements_->units_of(*claimant.pod), [&](std::string_view unit) {
             return entitlements_->is_filled(borrower, unit, entitlements_->holder_of(*claimant.pod));
           });
  }

  void deallocate_after(std::size_t steps) {
    for (const Plan::Deallocation& each : plan_.deallocations_after(steps)) {
      const PodDevices* devices = state_.devices.claims.of(backlog_.entry_of(each.pod));
      const auto allows_it = [&](const PodDevices::Claim& claim) {
        return devices->may_deallocate(claim) && claim.state->claim == each.claim;
      };
      if (devices == nullptr || std::ranges::none_of(devices->claims, allows_it))
        violations_.push_back(
            fmt::format("{} may not deallocate {}", backlog_.qualified_name(each.pod), each.claim->key));
      state_.devices.claims.deallocate(*each.claim);
    }
  }

  /// A plan that has not been finished lists none.
  void check_devices() {
    if (plan_.all_prerequisites().empty()) return;
    const auto is_same = [](const ClaimAllocation& a, const ClaimAllocation& b) {
      return a.name == b.name && a.claim == b.claim && a.is_new == b.is_new && *a.allocation == *b.allocation;
    };
    std::map<PodIndex, Prerequisites> expected;
    state_.devices.claims.add_prerequisites(plan_, expected);
    for (const auto& [pod, prerequisites] : expected) {
      const auto listed = plan_.prerequisites(pod);
      if (!std::ranges::equal(listed ? listed->devices : std::span<const ClaimAllocation>(), prerequisites.devices,
                              is_same))
        violations_.push_back(
            fmt::format("{} has other devices than the search gives it", backlog_.qualified_name(pod)));
    }
  }

  void check_gpus() {
    if (plan_.all_prerequisites().empty() || !backlog_.tracks_gpus()) return;
    std::map<PodIndex, Prerequisites> expected;
    state_.add_gpu_shares(plan_, expected);
    for (const auto& [pod, prerequisites] : expected) {
      const auto listed = plan_.prerequisites(pod);
      if (!listed || !listed->gpus || *listed->gpus != *prerequisites.gpus)
        violations_.push_back(fmt::format("{} has other GPUs than the policy gives it", backlog_.qualified_name(pod)));
    }
  }

  void note(const PodOnNode& pod, int sign) {
    check_->note(pod, sign);
    if (entitlements_) entitlements_->add(pod, sign);
    if (pod.gang != nullptr) changed_gangs_[pod.gang->id];
  }

  void check_gang(const Gang& gang, const std::vector<const PodOnNode*>& members) {
    if (members.size() < gang.minimum) {
      violations_.push_back(fmt::format("gang {} is left with {} of the {} members that it needs", gang.name,
                                        members.size(), gang.minimum));
    }
    const bool has_running = std::ranges::any_of(members, [](const PodOnNode* each) { return !each->queued; });
    if (gang.is_whole && has_running && has_lost_members(gang))
      violations_.push_back(fmt::format("gang {} is evicted in part", gang.name));
    std::map<const PodSetTopology*, std::vector<const PodOnNode*>> by_pod_set;
    for (const PodOnNode* member : members) by_pod_set[gang.pod_set_of(*member->pod)].push_back(member);
    for (const auto& [pod_set, together] : by_pod_set) check_domain(gang, together);
  }

  /// Members that were running already may be scattered. New ones must join one of their domains.
  void check_domain(const Gang& gang, const std::vector<const PodOnNode*>& members) {
    const TopologyLevel level = gang.level_of(*members.front()->pod);
    std::set<std::optional<std::string>> running;
    std::set<std::optional<std::string>> placed;
    for (const PodOnNode* member : members) {
      const std::optional<std::string> domain = level.domain_of(backlog_.nodes()[member->node].labels);
      if (domain || member->queued) (member->queued ? placed : running).insert(domain);
    }
    const bool joins_running = running.empty() ? placed.size() <= 1 : std::ranges::includes(running, placed);
    if (!placed.contains(std::nullopt) && (joins_running || has_lost_members(gang))) return;
    violations_.push_back(level.depth > 0 ? fmt::format("gang {} is not within one domain of {}", gang.name,
                                                        level.labels[level.depth - 1])
                                          : fmt::format("gang {} is not within its topology", gang.name));
  }

  bool has_lost_members(const Gang& gang) const {
    return std::ranges::any_of(plan_.evicted(),
                               [&](const BoundPod& each) { return backlog_.gang_of(*each.pod) == &gang; });
  }

  const Backlog& backlog_;
  const Plan& plan_;
  State state_{backlog_};
  std::unique_ptr<PlacementCheck> check_ = PlacementCheck::of(state_);
  std::optional<QueueGrants> grants_;
  std::optional<Entitlements> entitlements_;                            ///< Absent unless some pod may reclaim.
  std::set<std::pair<const Pod*, std::string_view>> victims_of_kueue_;  ///< That the plan has yet to evict.
  std::map<std::uint32_t, std::vector<const PodOnNode*>> changed_gangs_;
  std::vector<std::string> violations_;
};

}  // namespace

std::vector<std::string> verify(const Backlog& backlog, const Plan& plan) { return PlanReplay(backlog, plan).run(); }

}  // namespace stowage::reference
