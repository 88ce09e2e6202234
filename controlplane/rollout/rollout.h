// A controller that takes one workload from the pods that it has to those that its manifest asks for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controlplane/rollout/update.h"

namespace stowage::rollout {

/// What all rollouts of a release share. It must outlive them.
struct Stage {
  LivePods& pods;
  const RolloutDetails& details;
  Warnings& warnings;
  /// Chooses where a controller would choose at random. Without one, names decide.
  std::optional<std::uint64_t> seed;
  std::int64_t now = 0;  ///< The latest start of a pod of the input.
};

class Rollout {
 public:
  /// The update must have an effect, and no refusal.
  static std::unique_ptr<Rollout> start(const Update& update, const Stage& stage);

  Rollout(const Update& update, const Stage& stage) : update_(update), owned_(*update.existing.pods), stage_(stage) {}
  Rollout(const Rollout&) = delete;
  Rollout& operator=(const Rollout&) = delete;
  virtual ~Rollout() = default;

  /// Creates and deletes all the pods that the controller would, until it has to wait for one.
  void sync();

  /// Whether it has nothing left to do, and all the pods that it has created are ready.
  bool is_finished() const;
  /// How many pods the workload is to have.
  virtual std::uint32_t replicas() const { return update_.replicas; }
  /// Why its last attempt to create a pod has failed. Empty if it has not.
  const std::string& refusal() const { return refusal_; }

 protected:
  /// Returns whether another step might do more.
  virtual bool step() = 0;
  virtual bool has_made_all_changes() const = 0;

  /// Null if the API server refuses it. `creator` is for one of the workloads that an operator's object implies.
  LivePod* create(LivePod pod, const Workload* creator = nullptr);
  void remove(LivePod& pod) { stage_.pods.remove(pod); }
  /// Deletes the first so many of these active pods in a ReplicaSet's order, and takes them off the list.
  void remove_surplus(std::vector<LivePod*>& pods, std::size_t surplus);
  /// Whether a pod of the workload has been preempted since the last call, or this is the first.
  bool has_lost_pods() { return std::exchange(evictions_seen_, owned_.evictions) != owned_.evictions; }

  /// The manifest's template, with the workload as its owner.
  Pod pattern() const;
  /// A stand-in for the hash by which controllers name the manifest's template.
  std::string revision() const;
  /// Where controllers go by chance.
  std::uint64_t lot_of(const std::string& name) const;

  const Update& update_;
  OwnedPods& owned_;
  const Stage& stage_;

 private:
  std::string refusal_;
  std::int64_t evictions_seen_ = -1;
};

Owner as_owner(const Workload& workload);

std::unique_ptr<Rollout> roll_deployment(const Update& update, const Stage& stage);
std::unique_ptr<Rollout> roll_stateful_set(const Update& update, const Stage& stage);
std::unique_ptr<Rollout> roll_daemon_set(const Update& update, const Stage& stage);
/// For a controller that replaces no pod when its template changes, and for a bare pod.
std::unique_ptr<Rollout> scale_only(const Update& update, const Stage& stage);
std::unique_ptr<Rollout> create_implied_pods(const Update& update, const Stage& stage);

}  // namespace stowage::rollout
