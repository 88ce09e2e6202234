#include "whatif/check.h"

#include <algorithm>
#include <deque>
#include <set>

#include <fmt/format.h>

#include "controlplane/rollout/members.h"
#include "controlplane/rollout/rollout.h"
#include "whatif/stepped_cluster.h"

namespace stowage::whatif {
namespace checking {
namespace {

using rollout::Amounts;
using rollout::LivePod;
using rollout::Update;
using Result = CheckAnswer::Result;

/// One workload of the release on its way.
struct Play {
  const rollout::OwnedPods& pods() const { return *update.existing.pods; }

  Update update;
  CheckAnswer::Rollout outcome;
  Amounts requests_before;
  std::unique_ptr<rollout::Rollout> controller;
  bool has_ended = false;  ///< It is a hook, and its pods have completed.
};

void raise_to(const Amounts& amounts, Amounts& peak) {
  for (const auto& [resource, amount] : amounts) {
    if (amount > 0) peak[resource] = std::max(peak[resource], amount);
  }
}

Amounts without_zeros(Amounts amounts) {
  std::erase_if(amounts, [](const auto& each) { return each.second == 0; });
  return amounts;
}

std::string why_it_holds(const Update& update) {
  if (update.is_paused) return "It is paused.";
  if (update.strategy().type == UpdateStrategy::Type::kOnDelete) return "Its update strategy is OnDelete.";
  if (update.strategy().partition > 0) return fmt::format("Its partition is {}.", update.strategy().partition);
  return "Its controller replaces no pods.";
}

std::string why_it_sticks(const Play& play) {
  const std::vector<CheckAnswer::PodState>& pods = play.outcome.pods;
  const auto first_waiting = [&](bool is_new) {
    return std::ranges::find_if(pods, [&](const auto& pod) { return pod.is_new == is_new && !pod.reason.empty(); });
  };
  auto waiting = first_waiting(true);
  if (waiting == pods.end() && !play.controller->refusal().empty())
    return "Its next pod cannot be created. " + play.controller->refusal();
  if (waiting == pods.end()) waiting = first_waiting(false);
  if (waiting == pods.end()) return "Its pod is preempted, and nothing creates it again.";
  return fmt::format("It waits for {}. {}", waiting->name, waiting->reason);
}

class ReleasePlayer {
 public:
  ReleasePlayer(Cluster& cluster, const std::vector<Profile>& profiles, const Release& release,
                const RolloutDetails& details, const CheckSettings& settings, const host::PlaceOptions& options,
                Warnings& warnings)
      : cluster_(cluster),
        release_(release),
        settings_(settings),
        members_(release, details, cluster, warnings),
        stepped_(cluster, profiles, options, members_.by_position(), settings.verifies, warnings),
        stage_{stepped_.pods(), details, warnings, options.seed} {
    for (const Pod& pod : cluster.pods) {
      if (pod.started != kNotStarted) stage_.now = std::max(stage_.now, pod.started);
    }
  }

  CheckAnswer run() && {
    answer_.allows_stranding = settings_.allows_stranding;
    answer_.pending_before = stepped_.pending_pods();
    answer_.nodes = cluster_.nodes;
    answer_.use_before = stepped_.use_of_nodes();
    apply();
    play_in_order();
    for (Play& play : plays_) {
      if (play.controller && !play.has_ended) conclude(play);
      answer_.rollouts.push_back(std::move(play.outcome));
    }
    for (const SteppedCluster::Eviction& eviction : stepped_.evictions()) answer_.victims.push_back(describe(eviction));
    answer_.breaches = stepped_.breaches();
    answer_.use_after = stepped_.use_of_nodes();
    answer_.verified_placements = stepped_.verification().placements;
    answer_.violations = stepped_.verification().violations;
    return std::move(answer_);
  }

 private:
  rollout::Existing existing_of(rollout::Members::Member& member) const {
    rollout::Existing existing{.replica_sets = member.replica_sets, .pod = member.pod, .pods = &member.pods};
    existing.replicas = static_cast<std::uint32_t>(member.pods.active);
    if (member.in_cluster == nullptr || member.is_stand_in) return existing;
    existing.workload = member.in_cluster;
    existing.replicas = stepped_.owners().scale_of(*member.in_cluster);
    return existing;
  }

  void apply() {
    std::vector<rollout::Existing> existing;
    for (rollout::Members::Member& member : members_.list()) existing.push_back(existing_of(member));
    answer_.objects = stepped_.apply(release_.others);
    stepped_.apply(release_.implied);
    std::map<std::string, const Autoscaler*> autoscalers;
    cluster_.catalog.for_each<Autoscaler>([&](const Autoscaler& each) {
      const Autoscaler*& kept = autoscalers[rollout::title_of_target(each)];
      if (kept == nullptr || kept->key < each.key) kept = &each;
    });
    bool has_autoscaler = false;
    for (std::size_t i = 0; i < existing.size(); ++i) {
      const ReleasedWorkload& manifest = *members_.list()[i].manifest;
      const Autoscaler* autoscaler = autoscalers[title_of(manifest)];
      has_autoscaler |= manifest.object ? manifest.object->is_autoscaled : autoscaler != nullptr;
      add_play(rollout::plan_update(manifest, existing[i], stage_.details, autoscaler, settings_.autoscaled_count,
                                    stage_.warnings));
    }
    if (!has_autoscaler && settings_.autoscaled_count != rollout::AutoscaledCount::kCurrent)
      stage_.warnings.inform(
          "--hpa has no effect, since no HorizontalPodAutoscaler in the input scales a workload of the release");
    set_scales();
    stepped_.start_watching();
  }

  void add_play(Update update) {
    const ReleasedWorkload& manifest = *update.manifest;
    const rollout::OwnedPods& pods = *update.existing.pods;
    const bool is_daemon_set = manifest.workload.kind == Workload::Kind::kDaemonSet;
    CheckAnswer::Rollout outcome{.kind = kind_name_of(manifest),
                                 .name = manifest.workload.pod.qualified_name(),
                                 .hook = manifest.hook ? manifest.hook->events : "",
                                 .effect = update.effect,
                                 .reason = update.refusal,
                                 .pods_before = pods.active,
                                 .replicas = is_daemon_set ? pods.active : update.replicas,
                                 .least_ready = pods.ready};
    if (manifest.hook && time_of(manifest) == ReleaseHook::Time::kNever) {
      outcome.result = Result::kSkipped;
    } else if (manifest.object && !manifest.object->reason.empty()) {
      const bool is_due = manifest.object->state != OperatorObject::State::kNotDue;
      outcome.result = is_due ? Result::kNotChecked : Result::kSkipped;
      outcome.reason = manifest.object->reason;
      if (is_due) stage_.warnings.add("these objects of the release are not checked", outcome.title());
    } else if (!update.refusal.empty()) {
      outcome.result = Result::kRefused;
    } else if (update.effect == Update::Effect::kNone) {
      outcome.updated = pods.ready;
    } else {
      outcome.result = Result::kNotReached;
      expected_pods_ += is_daemon_set ? cluster_.nodes.size() : update.replicas;
      warn_of_webhooks(update);
    }
    if (expected_pods_ > kMostReleasedPods) {
      throw InputError(fmt::format("{}: its replicas take the release past the limit of {} pods", title_of(manifest),
                                   kMostReleasedPods));
    }
    plays_.push_back({std::move(update), std::move(outcome)});
  }

  void warn_of_webhooks(const Update& update) const {
    const Workload* live = update.existing.workload;
    if (live == nullptr || live->pod.spec->images.empty()) return;
    const std::size_t containers = live->pod.spec->images.size();
    const auto has_more = [&](const LivePod* pod) { return pod->pod.spec->images.size() > containers; };
    if (std::ranges::none_of(update.existing.pods->all, has_more)) return;
    stage_.warnings.add(
        "the pods of these workloads have more containers than their templates; stowage runs no webhook that might "
        "add those to the new pods",
        title_of(*live));
  }

  /// The disruption controller works a budget out anew when the scale of its pods' controller changes.
  void set_scales() {
    std::set<std::string_view> namespaces;
    for (std::size_t i = 0; i < plays_.size(); ++i) {
      Workload* workload = members_.list()[i].in_cluster;
      if (workload == nullptr || plays_[i].outcome.result != Result::kNotReached) continue;
      if (std::exchange(workload->replicas, plays_[i].update.replicas) != plays_[i].update.replicas)
        namespaces.insert(workload->pod.ns);
    }
    std::vector<DisruptionBudget> outdated;
    cluster_.catalog.for_each<DisruptionBudget>([&](const DisruptionBudget& budget) {
      if (budget.has_current_status && namespaces.contains(budget.ns()))
        outdated.emplace_back(budget).has_current_status = false;
    });
    for (DisruptionBudget& budget : outdated) cluster_.catalog.put(std::move(budget));
  }

  ReleaseHook::Time time_of(const ReleasedWorkload& hook) const {
    return is_upgrade_ ? hook.hook->on_upgrade : hook.hook->on_install;
  }

  void play_in_order() {
    std::vector<Play*> before;
    std::vector<Play*> rest;
    std::vector<Play*> after;
    for (Play& play : plays_) {
      const ReleasedWorkload& manifest = *play.update.manifest;
      if (play.outcome.result != Result::kNotReached) continue;
      (!manifest.hook ? rest : time_of(manifest) == ReleaseHook::Time::kBefore ? before : after).push_back(&play);
    }
    if (!run_hooks(before)) return;
    const bool is_accepted = std::ranges::none_of(plays_, [](const Play& each) { return each.outcome.fails(); });
    if (play_together(rest) && is_accepted) run_hooks(after);
  }

  /// One at a time, by weight and then by name. Returns whether all succeed.
  bool run_hooks(std::vector<Play*> hooks) {
    std::ranges::stable_sort(hooks, {}, [](const Play* each) {
      return std::pair(each->update.manifest->hook->weight, std::string_view(each->update.workload().pod.name));
    });
    for (Play* hook : hooks) {
      if (!play_together({hook})) return false;
      if (!rollout::runs_to_its_end(*hook->update.manifest)) continue;
      conclude(*hook);
      hook->has_ended = true;
      for (LivePod* pod : hook->pods().all) stepped_.pods().remove(*pod);
      settle();
    }
    return true;
  }

  /// Returns whether all finish.
  bool play_together(const std::vector<Play*>& plays) {
    for (Play* play : plays) {
      play->requests_before = play->pods().requests;
      play->controller = rollout::Rollout::start(play->update, stage_);
    }
    settle();
    return std::ranges::all_of(plays, [](const Play* play) { return play->controller->is_finished(); });
  }

  void settle() {
    do {
      Amounts total;
      std::uint64_t done = 0;
      for (Play& play : plays_) {
        if (!play.controller) continue;
        if (!play.has_ended) play.controller->sync();
        measure(play, total);
        done += std::max<std::int64_t>(0, std::ssize(play.pods().all) - play.outcome.pods_before);
      }
      raise_to(total, answer_.peak);
      answer_.lasting = without_zeros(std::move(total));
      if (settings_.report_progress) settings_.report_progress(std::min(done, expected_pods_), expected_pods_);
    } while (stepped_.advance());
  }

  static void measure(Play& play, Amounts& total) {
    Amounts extra = play.pods().requests;
    for (const auto& [resource, amount] : play.requests_before) extra[resource] -= amount;
    for (const auto& [resource, amount] : extra) total[resource] += amount;
    raise_to(extra, play.outcome.peak);
    play.outcome.lasting = without_zeros(std::move(extra));
    play.outcome.least_ready = std::min(play.outcome.least_ready, play.pods().ready);
  }

  std::string node_of(const LivePod& pod) const { return pod.node ? cluster_.nodes[*pod.node].name : ""; }

  void conclude(Play& play) const {
    CheckAnswer::Rollout& outcome = play.outcome;
    outcome.replicas = play.controller->replicas();
    for (const LivePod* pod : play.pods().all) {
      if (pod->is_gone()) continue;
      outcome.updated += pod->is_current && pod->is_ready() ? 1 : 0;
      outcome.old += !pod->is_current && pod->is_active() ? 1 : 0;
      if (pod->is_new || !pod->is_ready())
        outcome.pods.push_back({pod->pod.qualified_name(), node_of(*pod), pod->obstacle, pod->is_new});
    }
    const bool holds_back = outcome.old > 0 || (play.update.is_paused && play.pods().active < outcome.replicas);
    if (!play.controller->is_finished()) {
      outcome.result = Result::kSticks;
      outcome.reason = why_it_sticks(play);
    } else if (holds_back) {
      outcome.result = Result::kHeld;
      outcome.reason = why_it_holds(play.update);
    } else {
      outcome.result = Result::kFinishes;
    }
  }

  CheckAnswer::Victim describe(const SteppedCluster::Eviction& eviction) const {
    CheckAnswer::Victim victim{.pod = eviction.victim->pod.qualified_name(),
                               .node = node_of(*eviction.victim),
                               .preemptor = eviction.preemptor->pod.qualified_name(),
                               .reason = eviction.why_not_replaced};
    if (const LivePod* replacement = eviction.replacement) {
      victim.to = node_of(*replacement);
      if (!replacement->node) victim.reason = replacement->obstacle;
    }
    return victim;
  }

  Cluster& cluster_;
  const Release& release_;
  const CheckSettings& settings_;
  rollout::Members members_;
  SteppedCluster stepped_;
  rollout::Stage stage_;
  const bool is_upgrade_ = members_.is_upgrade();
  std::deque<Play> plays_;
  std::uint64_t expected_pods_ = 0;
  CheckAnswer answer_;
};

}  // namespace
}  // namespace checking

std::size_t CheckAnswer::count(Result result) const { return std::ranges::count(rollouts, result, &Rollout::result); }

std::size_t CheckAnswer::refused_objects() const {
  return objects.size() - std::ranges::count(objects, "", &rollout::AppliedObject::refusal);
}

std::size_t CheckAnswer::stranded() const { return victims.size() - std::ranges::count(victims, "", &Victim::reason); }

bool CheckAnswer::passes() const {
  return std::ranges::none_of(rollouts, &Rollout::fails) && refused_objects() == 0 &&
         (allows_stranding || stranded() == 0);
}

std::string CheckAnswer::outcome() const {
  std::vector<std::string> parts;
  for (const Rollout& each : rollouts) {
    if (each.fails()) parts.push_back(each.title() + (each.result == Result::kSticks ? " sticks" : " is refused"));
  }
  if (refused_objects() > 0) parts.push_back(fmt::format("{} refused", refused_objects()));
  if (parts.empty()) parts.emplace_back("no rollout sticks");
  if (const std::size_t unchecked = count(Result::kNotChecked))
    parts.push_back(fmt::format("{} not checked", unchecked));
  if (!victims.empty()) parts.push_back(fmt::format("{} preempted, {} stranded", victims.size(), stranded()));
  return fmt::format("{}", fmt::join(parts, "; "));
}

CheckAnswer check_release(Cluster& cluster, const std::vector<Profile>& profiles, const Release& release,
                          const RolloutDetails& details, const CheckSettings& settings,
                          const host::PlaceOptions& options, Warnings& warnings) {
  return checking::ReleasePlayer(cluster, profiles, release, details, settings, options, warnings).run();
}

}  // namespace stowage::whatif
