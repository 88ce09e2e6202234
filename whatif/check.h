// Will this release fit? Applies its manifests, and plays each rollout out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "controlplane/rollout/apply.h"
#include "controlplane/rollout/budget_watch.h"
#include "controlplane/rollout/update.h"
#include "host/run/placement.h"

namespace stowage::whatif {

inline constexpr std::size_t kMostReleasedPods = 1'000'000;

struct CheckSettings {
  rollout::AutoscaledCount autoscaled_count = rollout::AutoscaledCount::kCurrent;
  bool allows_stranding = false;  ///< Of the pods that the release preempts.
  bool verifies = false;
  /// Called with the number of new pods that are ready, and of all that are to be. May be empty.
  std::function<void(std::uint64_t, std::uint64_t)> report_progress;
};

/// It points to nothing.
struct CheckAnswer {
  enum class Result {
    kUnchanged,
    kFinishes,
    kHeld,  ///< Its controller does all that it is told to, which leaves the template of some pods as it was.
    kSticks,
    kRefused,     ///< By the API server.
    kNotReached,  ///< A hook before it, or for a hook a rollout, has failed.
    kSkipped,     ///< A hook or a CronJob that does not run at this time.
    kNotChecked,  ///< An operator's object whose change cannot be played.
  };

  struct PodState {
    std::string name;
    std::string node;    ///< Empty if it is pending.
    std::string reason;  ///< Empty if it is ready.
    bool is_new = false;
  };

  struct Rollout {
    bool fails() const { return result == Result::kSticks || result == Result::kRefused; }
    std::string title() const { return kind + ' ' + name; }

    std::string kind;
    std::string name;
    std::string hook;  ///< Its events, if it is one.
    rollout::Update::Effect effect{};
    Result result = Result::kUnchanged;
    std::string reason;  ///< Why it does not finish, in whole sentences.
    std::int64_t pods_before = 0;
    std::int64_t replicas = 0;
    std::int64_t updated = 0;  ///< The pods that have the new template and are ready, at the end.
    std::int64_t old = 0;      ///< Those that have another, at the end.
    std::int64_t least_ready = 0;
    rollout::Amounts peak;       ///< The most that its pods request beyond what they did before.
    rollout::Amounts lasting;    ///< The same at the end.
    std::vector<PodState> pods;  ///< The new ones, and those of the others that are not ready.
  };

  struct Victim {
    std::string pod;
    std::string node;
    std::string preemptor;
    std::string to;      ///< Its replacement's node. Empty if it is stranded, or its own rollout replaces it.
    std::string reason;  ///< Why it is stranded. Empty if it is not.
  };

  /// Whether nothing fails. Some objects may not have been checked.
  bool passes() const;
  /// A few words.
  std::string outcome() const;
  std::size_t count(Result result) const;
  std::size_t refused_objects() const;
  std::size_t stranded() const;

  std::vector<Rollout> rollouts;  ///< In the order of the manifests.
  std::vector<rollout::AppliedObject> objects;
  std::vector<Victim> victims;
  std::vector<rollout::BudgetBreach> breaches;
  rollout::Amounts peak;  ///< Of all rollouts at one time.
  rollout::Amounts lasting;
  std::size_t pending_before = 0;  ///< The pods that found no node even without the release.
  bool allows_stranding = false;

  std::vector<Node> nodes;
  std::vector<Resources> use_before;  ///< By node, once the pods that were pending have been placed.
  std::vector<Resources> use_after;

  std::size_t verified_placements = 0;
  std::vector<std::string> violations;
};

/// Leaves the cluster unfit for another question. Throws InputError past `kMostReleasedPods`, and as `place` does.
CheckAnswer check_release(Cluster& cluster, const std::vector<Profile>& profiles, const Release& release,
                          const RolloutDetails& details, const CheckSettings& settings,
                          const host::PlaceOptions& options, Warnings& warnings);

}  // namespace stowage::whatif
