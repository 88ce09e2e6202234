#pragma once

#include <map>

#include "host/session/batch.h"
#include "model/change.h"
#include "tests/support/placing.h"

namespace stowage::test {

/// What a `host::Session` should do, done plainly: it keeps whole objects, and answers each question with a fresh run
/// of the reference scheduler.
class PlainCluster {
 public:
  PlainCluster(std::vector<Profile> profiles, std::optional<std::uint64_t> seed, GpuPolicy gpu_policy)
      : first_profiles_(profiles), profiles_(std::move(profiles)), seed_(seed) {
    rest_.gpu_policy = gpu_policy;
  }

  void apply(Change change);
  /// The batch's names must be new, and it must take the stored pods if it takes the missing replicas.
  Decisions place(host::Batch batch);
  /// "NODE SCORE" for each of the best, then the number of feasible nodes, then any reason.
  std::vector<std::string> rank(const Pod& pod, std::size_t most) const;
  bool release(const std::string& name);

  std::vector<std::string> pod_names() const;
  const std::map<std::string, Node>& nodes() const { return nodes_; }
  const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  void upsert(Pod pod);
  void drop_assumptions(const std::string& pod);
  void remove(const Removal& removal);
  void assume(const Replicas& replicas, std::uint32_t replica, const std::vector<Node>& nodes, NodeIndex node,
              const Prerequisites& prerequisites);
  Cluster snapshot(bool with_pending_pods, bool with_replicas) const;

  std::vector<Profile> first_profiles_;
  std::vector<Profile> profiles_;
  std::optional<std::uint64_t> seed_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, std::optional<Pod>> assumed_;  ///< What each becomes if it is released.
  std::map<std::tuple<Workload::Kind, std::string, std::string>, Workload> workloads_;
  std::map<std::pair<std::string, std::string>, Service> services_;
  Cluster rest_;
  std::uint64_t position_ = 0;
};

}  // namespace stowage::test
