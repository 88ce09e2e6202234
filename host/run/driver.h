#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/functional/function_ref.h>

#include "host/pack/tuning.h"
#include "host/run/job.h"
#include "kernels/phase_clock.h"
#include "stowage/backend.h"

namespace stowage::host {

class Engine;

struct DriverOptions {
  BackendKind backend = BackendKind::kAuto;  ///< `kAuto` turns to the GPU once a run is large enough to be worth it.
  int threads = 0;                           ///< 0 suits each run, up to one a core.
  std::optional<std::uint64_t> seed;
  Tuning tuning;
  GpuPolicy gpu_policy = GpuPolicy::kProfile;  ///< For the cluster of a session.
};

/// Runs jobs on the backend that suits them, for files, trials and sessions alike. Its engine holds nothing that the
/// caller's objects do not, so whenever that cannot follow a change, has grown slow or has failed, it is dropped, and
/// the next run packs the nodes again.
class Driver {
 public:
  enum class Use {
    kOneRun,
    kTrials,
    kSession,  ///< It goes on with the CPU after a fault of the GPU, even if `kCuda` was asked for.
  };

  /// Throws DeviceError if `kCuda` is asked for and there is no GPU.
  Driver(const DriverOptions& options, Use use);
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  /// For `kReference`, the backlog must list the bound pods. Unless the job is a trial, `pods_changed` must then be
  /// called for each node on which the bound pods do not follow the plan.
  JobResult run(const Job& job, Warnings& warnings);
  /// The best `most` nodes for the first pod of the queue.
  Ranking rank(const Job& job, std::size_t most, Warnings& warnings);

  /// Never `kAuto`.
  BackendKind backend() const { return backend_; }
  /// Empty unless the GPU has failed.
  const std::string& device_fault() const { return device_fault_; }
  const DriverOptions& options() const { return options_; }
  std::uint64_t packings() const { return packings_; }
  kernels::PhaseClock& clock() { return clock_; }

  // Each of these follows a change that has just been made to the nodes or the bound pods.
  void node_added();
  void node_replaced(NodeIndex index, Node before);
  /// The last node has taken its place.
  void node_removed(NodeIndex index, const Node& before);
  void nodes_swapped(NodeIndex a, NodeIndex b);
  void pods_changed(NodeIndex index);
  /// As `pods_changed`, but kept classes may outlast it.
  void count(const BoundPod& pod, int sign);
  void forget_all();
  /// Later runs break ties by this seed.
  void reseed(std::optional<std::uint64_t> seed);

 private:
  void with_engine(const Job& job, Warnings& warnings, absl::FunctionRef<void(Engine&)> work);
  void drop_engine_if_outgrown(const Job& job);
  void start_engine(const Job& job);
  bool turn_to_gpu_for(double pairs, std::size_t nodes);
  int most_threads() const;

  DriverOptions options_;
  Use use_;
  BackendKind backend_;
  std::string device_fault_;
  kernels::PhaseClock clock_;
  std::unique_ptr<Engine> engine_;
  std::size_t late_row_visits_ = 0;
  std::uint64_t packings_ = 0;
};

}  // namespace stowage::host
