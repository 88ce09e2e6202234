// The manifests that `stowage check` applies, and what a rollout reads of workloads beyond what scheduling does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/change.h"

namespace stowage {

/// Hashes of a workload as the API server would store it, so a manifest's equal those of its object in a dump.
struct TemplateDigest {
  std::uint64_t pods = 0;       ///< Of the pod template.
  std::uint64_t restart = 0;    ///< Of the template's `restartedAt`, which applying a manifest keeps. 0 without one.
  std::uint64_t immutable = 0;  ///< Of the fields that the API server lets nobody change.
  bool is_of_excerpt = false;   ///< The object has been through an API server, and has lost fields since.
};

struct UpdateStrategy {
  enum class Type { kRollingUpdate, kRecreate, kOnDelete };

  Type type = Type::kRollingUpdate;
  Portion max_surge;
  Portion max_unavailable;
  std::uint32_t partition = 0;
};

struct RolloutFields {
  TemplateDigest digest;
  UpdateStrategy strategy;
  std::optional<std::uint32_t> replicas;  ///< If it is stated. A Job's is its parallelism, or 0 while it is suspended.
  bool states_paused = false;
  bool is_suspended = false;    ///< Of a Job.
  std::uint32_t succeeded = 0;  ///< Of a Job.
  std::string update_revision;  ///< Of a StatefulSet.
};

/// When Helm or Argo CD runs an object, if not along with the rest.
struct ReleaseHook {
  enum class Time { kNever, kBefore, kAfter };

  std::string events;  ///< As its annotation lists them.
  Time on_install = Time::kNever;
  Time on_upgrade = Time::kNever;
  std::int64_t weight = 0;
};

/// A JobSet, a CronJob or the like, and what applying it comes to.
struct OperatorObject {
  enum class State {
    kUnchanged,
    kNotChecked,
    kNotDue,   ///< It runs on a schedule, and no run is asked for.
    kNextRun,  ///< One is, in place of that of the cluster's own object.
    kNew,
    kResumed,
    kGrown,  ///< It asks for more pods of the templates that it has.
  };

  bool is_played() const {
    return state != State::kUnchanged && state != State::kNotChecked && state != State::kNotDue;
  }

  std::string kind;
  State state = State::kNotChecked;
  std::string reason;               ///< Why it is not checked or not due, in whole sentences.
  std::vector<Workload> workloads;  ///< Those that it implies.
  bool is_autoscaled = false;
};

struct ReleasedWorkload {
  Workload workload;
  RolloutFields fields;
  std::optional<ReleaseHook> hook;
  bool is_bare_pod = false;              ///< Only `workload.pod` counts.
  std::optional<OperatorObject> object;  ///< With it, `workload` has only its name, its position and its `made_by`.
};

struct Release {
  std::vector<ReleasedWorkload> workloads;  ///< In the order of the input.
  std::vector<Change> others;
  std::vector<Change> implied;     ///< The PodGroups, Services and claims of the operators' objects that are played.
  bool guesses_namespace = false;  ///< An object names none, and neither does the user.
};

/// Of the cluster's objects that a release concerns.
struct RolloutDetails {
  std::map<std::string, RolloutFields> workloads;      ///< By `title_of`.
  std::map<std::string, std::int32_t> deletion_costs;  ///< By the pod's qualified name.
};

inline std::string kind_name_of(const ReleasedWorkload& released) {
  if (released.object) return released.object->kind;
  return released.is_bare_pod ? "Pod" : std::string(name_of(released.workload.kind));
}

inline std::string title_of(const ReleasedWorkload& released) {
  return kind_name_of(released) + ' ' + released.workload.pod.qualified_name();
}

}  // namespace stowage
