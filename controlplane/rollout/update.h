// What applying a manifest means for a workload: nothing, another count, another template, or a refusal.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "controlplane/rollout/live_pods.h"
#include "model/release.h"

namespace stowage::rollout {

/// How many replicas a workload has that a HorizontalPodAutoscaler scales.
enum class AutoscaledCount { kCurrent, kLeast, kMost };

/// What the input has of a workload of the release.
struct Existing {
  const Workload* workload = nullptr;  ///< May be null although it has pods, since a dump may leave it out.
  std::uint32_t replicas = 0;          ///< Within the bounds of the HorizontalPodAutoscaler that it had.
  std::span<const Workload* const> replica_sets;
  const Pod* pod = nullptr;  ///< For a bare pod.
  OwnedPods* pods = nullptr;
};

struct Update {
  enum class Effect { kNone, kCreate, kScale, kChangeTemplate, kResume };

  const Workload& workload() const { return manifest->workload; }
  const UpdateStrategy& strategy() const { return manifest->fields.strategy; }
  /// Whether it asks for no pod that the workload did not want before.
  bool only_shrinks() const { return effect == Effect::kScale && replicas < existing.replicas; }

  const ReleasedWorkload* manifest = nullptr;
  Existing existing;
  Effect effect = Effect::kNone;
  std::string refusal;  ///< Why the API server would refuse the manifest, if it would.
  std::uint32_t replicas = 0;
  bool is_paused = false;
  const Workload* current_set = nullptr;  ///< The ReplicaSet that has the manifest's template.
  std::string current_revision;           ///< That of a StatefulSet's pods that have it, if that is known.
};

/// `autoscaler` may be null. The result points to the arguments.
Update plan_update(const ReleasedWorkload& manifest, const Existing& existing, const RolloutDetails& details,
                   const Autoscaler* autoscaler, AutoscaledCount count, Warnings& warnings);

/// Whether it is a hook that is deleted, created again, and then waited for until it has ended.
bool runs_to_its_end(const ReleasedWorkload& manifest);

}  // namespace stowage::rollout
