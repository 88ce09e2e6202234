#include "host/run/driver.h"

#include <algorithm>
#include <cmath>

#include "host/run/backend_choice.h"
#include "host/run/engine.h"
#include "kernels/cpu/runtime.h"
#include "kernels/cuda/cuda_backend.h"
#include "reference/scheduler.h"

namespace stowage::host {

Driver::Driver(const DriverOptions& options, Use use)
    : options_(options),
      use_(use),
      backend_(options.backend == BackendKind::kAuto ? BackendKind::kCpu : options.backend) {
  if (backend_ == BackendKind::kCuda) kernels::cuda_device_name();
}

Driver::~Driver() = default;

JobResult Driver::run(const Job& job, Warnings& warnings) {
  JobResult result;
  if (backend_ == BackendKind::kReference) {
    const kernels::PhaseClock::Scope scope(clock_, kernels::Phase::kMerge, "stowage::reference");
    result.plan = reference::schedule(job.backlog, options_.seed, job.report_progress);
    result.last_decision = std::chrono::steady_clock::now();
    return result;
  }
  with_engine(job, warnings, [&](Engine& engine) { result = engine.run(job); });
  if (use_ == Use::kOneRun) engine_.reset();
  return result;
}

Ranking Driver::rank(const Job& job, std::size_t most, Warnings& warnings) {
  if (backend_ == BackendKind::kReference) return reference::rank(job.backlog, options_.seed, most);
  Ranking ranking;
  with_engine(job, warnings, [&](Engine& engine) { ranking = engine.rank(job.backlog, most); });
  return ranking;
}

void Driver::with_engine(const Job& job, Warnings& warnings, absl::FunctionRef<void(Engine&)> work) {
  drop_engine_if_outgrown(job);
  const std::size_t nodes = job.backlog.nodes().size();
  const int threads = options_.threads > 0
                          ? options_.threads
                          : threads_worth_starting(nodes, job.backlog.queue().size(), engine_ ? 0 : nodes);
  try {
    kernels::with_threads(threads, [&] {
      if (!engine_) start_engine(job);
      work(*engine_);
    });
  } catch (const DeviceError& error) {
    engine_.reset();
    if (backend_ != BackendKind::kCuda || (options_.backend == BackendKind::kCuda && use_ != Use::kSession)) throw;
    backend_ = BackendKind::kCpu;
    device_fault_ = error.what();
    warnings.inform(device_fault_ + (use_ == Use::kSession ? "; going on with the CPU backend, with nothing lost"
                                                           : "; the plan was made on the CPU instead"));
    with_engine(job, warnings, work);
  } catch (...) {
    engine_.reset();
    throw;
  }
}

void Driver::drop_engine_if_outgrown(const Job& job) {
  if (!engine_) return;
  // Each pod looks at each late row. Pack again once that would have cost as much as packing, and for trials as
  // compiling their classes.
  const std::size_t visits_like_packing_a_node = use_ == Use::kTrials ? 128 : 16;
  const NodeTable& table = engine_->packed_nodes().table();
  late_row_visits_ += std::size_t{table.rows() - table.sorted_rows()} * job.backlog.pod_count();
  const bool is_slow = !options_.tuning.spare_rows && late_row_visits_ > visits_like_packing_a_node * table.capacity();
  if (is_slow || engine_->packed_nodes().is_cluttered()) engine_.reset();
}

void Driver::start_engine(const Job& job) {
  const std::vector<Node>& nodes = job.backlog.nodes();
  // Most trials use up a row. Packing costs in proportion to the nodes, and each run in proportion to the late rows.
  const auto for_trials = static_cast<std::size_t>(use_ == Use::kTrials ? std::sqrt(nodes.size()) : 0);
  const std::size_t spare_rows =
      options_.tuning.spare_rows.value_or(std::max<std::size_t>({32, nodes.size() / 256, for_trials}));
  const auto make = [this](const kernels::Columns& columns) {
    return make_backend(backend_, columns, most_threads(), clock_, options_.tuning);
  };
  const EngineOptions options{
      .make_backend = make,
      .seed = options_.seed,
      .tuning = options_.tuning,
      .spare_rows = use_ == Use::kOneRun ? 0 : std::min(spare_rows, kMostNodes - nodes.size()),
      .outgrows_backend = [this, &nodes](double pairs) { return turn_to_gpu_for(pairs, nodes.size()); }};
  engine_ = std::make_unique<Engine>(nodes, job.bound_pods, options, clock_);
  late_row_visits_ = 0;
  ++packings_;
}

bool Driver::turn_to_gpu_for(double pairs, std::size_t nodes) {
  const bool turns = options_.backend == BackendKind::kAuto && backend_ == BackendKind::kCpu && device_fault_.empty() &&
                     is_worth_a_gpu(pairs, most_threads(), options_.tuning, nodes);
  if (turns) backend_ = BackendKind::kCuda;
  return turns;
}

int Driver::most_threads() const { return options_.threads > 0 ? options_.threads : kernels::available_threads(); }

void Driver::node_added() {
  if (engine_ && !engine_->packed_nodes().node_added()) engine_.reset();
  if (engine_) engine_->note_node_changes();
}

void Driver::node_replaced(NodeIndex index, Node before) {
  if (engine_ && !engine_->packed_nodes().node_replaced(index, std::move(before))) engine_.reset();
  if (engine_) engine_->drop_classes();  // Its pods may have been counted on a row that is vacant now.
}

void Driver::node_removed(NodeIndex index, const Node& before) {
  if (engine_ && !engine_->packed_nodes().node_removed(index, before)) engine_.reset();
  if (engine_) engine_->note_node_changes();
}

void Driver::nodes_swapped(NodeIndex a, NodeIndex b) {
  if (engine_) engine_->packed_nodes().table().swap(a, b);
}

void Driver::pods_changed(NodeIndex index) {
  if (!engine_) return;
  engine_->packed_nodes().pods_changed(index);
  engine_->drop_classes();
}

void Driver::count(const BoundPod& pod, int sign) {
  if (engine_) engine_->count(pod, sign);
}

void Driver::forget_all() { engine_.reset(); }

void Driver::reseed(std::optional<std::uint64_t> seed) {
  if (std::exchange(options_.seed, seed) != seed) engine_.reset();
}

}  // namespace stowage::host
