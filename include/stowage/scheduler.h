// The library's API. It needs C++20, and no other library's headers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stowage/backend.h"
#include "stowage/devices.h"
#include "stowage/errors.h"
#include "stowage/explanation.h"
#include "stowage/optimization.h"
#include "stowage/policy_report.h"

namespace stowage {

/// A cluster that stays in memory, and places pods on it as kube-scheduler would. Objects are given as Kubernetes YAML
/// or JSON: one, several or a list. Each needs a `metadata.name`.
///
/// Ownership: it keeps no reference to an argument, and a result has none to it.
/// Threads: any may call at once; calls on one Scheduler take turns. Schedulers share nothing.
/// Errors: a call that throws InputError or DeviceError has changed nothing. After any other exception, such as
/// std::bad_alloc, it can only be destroyed. A pod that fits nowhere is a result and not an error.
class STOWAGE_API Scheduler {
 public:
  /// What picks nodes, and the GPUs that pods share. These are the values of `--gpu-policy`.
  enum class GpuPolicy { kProfile, kBestFit, kSpread, kFgd };

  struct Options {
    /// After a fault of the GPU, any choice goes on with the CPU, and a warning says so.
    BackendKind backend = BackendKind::kAuto;
    /// 0 suits each call, up to one a core.
    int threads = 0;
    /// Breaks ties in a repeatable random order instead of by node name.
    std::optional<std::uint64_t> seed = {};
    /// Lets pods evict those of lower priority. The caller must then delete each decision's `victims`.
    bool preempts = false;
    /// Lets every queue that is below its entitlement evict the pods of those that have borrowed it, with the same
    /// duty for the caller. With `preempts` alone, only the queues whose objects ask for it do so.
    bool reclaims = false;
    GpuPolicy gpu_policy = GpuPolicy::kProfile;
  };

  enum class Mode {
    /// Each pod placed is assumed to be on its node until it is upserted with a `nodeName`, removed or released.
    kCommit,
    /// Leaves no trace.
    kDryRun,
  };

  struct ClaimBinding {
    std::string claim;   ///< NAMESPACE/NAME of a claim that waits for a consumer.
    std::string volume;  ///< The one to bind it to. If empty, the pod's node is to be its selected node.
  };

  struct Decision {
    std::string pod;                            ///< NAMESPACE/NAME.
    std::string node;                           ///< Empty if the pod is not placed.
    std::shared_ptr<const Explanation> reason;  ///< Null if it is.
    bool was_placed_before = false;             ///< A pod of this name was on this node already.
    /// NAMESPACE/NAME of the pods to delete first. A commit removes them, and a release does not bring them back.
    std::vector<std::string> victims = {};
    std::vector<ClaimBinding> claims = {};  ///< To be made first.
    /// A commit assumes each allocation until its claim shows one, or its pods are released or removed.
    std::vector<AllocatedClaim> devices = {};
    /// NAMESPACE/NAME of the ResourceClaims whose allocations must be cleared before any bind, even if this pod is not
    /// placed. A commit clears them, and a release does not bring them back.
    std::vector<std::string> deallocated = {};
    std::vector<std::uint32_t> gpus = {};  ///< The node's cards, from 0, of which it gets a share.
  };

  struct Placements {
    std::vector<Decision> decisions;  ///< Those not queued, then the others in queue order.
    std::vector<Warning> warnings;
  };

  struct ScoredNode {
    std::string node;
    std::int64_t score = 0;  ///< kube-scheduler's total. It leaves a lone feasible node unscored, at 0.
  };

  struct BestNodes {
    std::vector<ScoredNode> best;  ///< The first is the one that `place` would pick.
    std::int64_t feasible_nodes = 0;
    std::optional<Explanation> reason;  ///< Set if `best` is empty.
    std::vector<Warning> warnings;
  };

  /// An empty cluster with kube-scheduler's default profile.
  Scheduler();
  /// Throws DeviceError if `kCuda` is asked for and there is no GPU.
  explicit Scheduler(const Options& options);
  ~Scheduler();
  /// The one moved from can only be destroyed or assigned to.
  Scheduler(Scheduler&&) noexcept;
  Scheduler& operator=(Scheduler&&) noexcept;

  /// Each object is added, or takes the place of the one of its kind and name. A KubeSchedulerConfiguration replaces
  /// all profiles. Pending pods, and the replicas that workloads lack, wait to be placed.
  std::vector<Warning> upsert(std::string_view objects);

  /// The same for YAML, JSON and stream files and for folders, which are read as `stowage place` reads them. The
  /// profiles of a stream file, if it has any, replace all others.
  std::vector<Warning> upsert_files(const std::vector<std::string>& paths);

  /// `kind` is such as "Node" or "ReplicaSet", or "Profile". Volcano's is "Queue.scheduling.volcano.sh". `name` is
  /// NAMESPACE/NAME if the kind has namespaces. Only the object itself goes. Removing what is not there is no error.
  void remove(std::string_view kind, std::string_view name);

  /// Gives a decision for each of these pending Pods. Those that fit nowhere are not kept.
  Placements place(std::string_view pods, Mode mode = Mode::kCommit);

  /// The same for `count` copies of one Pod, called NAME-FIRST, NAME-(FIRST+1) and so on.
  Placements place_replicas(std::string_view pod, std::uint32_t count, std::uint32_t first = 0,
                            Mode mode = Mode::kCommit);

  /// Places the pending pods that were upserted. Those that fit nowhere stay.
  Placements place_stored(Mode mode = Mode::kCommit);

  /// The same, with the replicas that workloads lack, as `stowage place` does. Their names are made up, so release them
  /// before you upsert the pods that a real controller makes.
  Placements place_backlog(Mode mode = Mode::kCommit);

  /// The queues, bookings and suspended pods as the last of those four calls left them, even if it was a dry run.
  PolicyReport policy_report() const;

  /// From now on those four calls seek a better plan than kube-scheduler's, or with nothing no longer do.
  void optimize_for(std::optional<Objective> objective);
  /// How the last of those calls fared, if it had an objective.
  std::optional<Optimization> optimization() const;

  /// The best `most` nodes, from 1 to 10,000, for one pending Pod. Changes nothing.
  BestNodes rank(std::string_view pod, std::size_t most);

  /// Takes back the placement of NAMESPACE/NAME, as after a failed bind. Returns false unless it was assumed.
  bool release(std::string_view pod);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace stowage
