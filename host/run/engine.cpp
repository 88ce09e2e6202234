#include "host/run/engine.h"

namespace stowage::host {

Engine::Engine(const std::vector<Node>& nodes, BoundPods& bound_pods, EngineOptions options, kernels::PhaseClock& clock)
    : bound_pods_(bound_pods),
      options_(std::move(options)),
      clock_(clock),
      nodes_(nodes, bound_pods, options_.seed, options_.spare_rows, options_.tuning, clock) {}

JobResult Engine::run(const Job& job) {
  JobResult result;
  const bool keeps_classes = job.trial && job.keeps_classes;
  result.kept_classes = keeps_classes && classes_ && classes_->serve(job.backlog);
  if (!result.kept_classes) {
    classes_.emplace(nodes_, job.backlog, bound_pods_, clock_);
    if (keeps_classes) classes_->keep(job.trial);
  }
  {
    PackedCluster cluster(nodes_, *classes_, job.backlog, bound_pods_, clock_);
    prepare_for(cluster);
    const kernels::PhaseClock::Scope scope(clock_, kernels::Phase::kMerge, "stowage::merge");
    result.plan = run_queue(cluster, *window_, job);
    window_->end_run();
    result.classes = cluster.class_count();
    result.work = window_->work();
    result.last_decision = std::chrono::steady_clock::now();
  }
  keeps_classes ? classes_->rewind() : classes_.reset();
  if (job.trial) {
    for (const Plan::Step& step : result.plan.steps()) nodes_.pods_changed(step.node);
  }
  return result;
}

Ranking Engine::rank(const Backlog& backlog, std::size_t most) {
  classes_.reset();
  Classes classes(nodes_, backlog, bound_pods_, clock_);
  PackedCluster cluster(nodes_, classes, backlog, bound_pods_, clock_);
  prepare_for(cluster);
  Ranking ranking = rank_first_pod(cluster, *window_, most);
  window_->end_run();
  return ranking;
}

void Engine::count(const BoundPod& pod, int sign) {
  nodes_.pods_changed(pod.node);
  if (classes_ && !classes_->count(*pod.pod, nodes_.table().id_of(pod.node), sign)) classes_.reset();
}

void Engine::prepare_for(const PackedCluster& cluster) {
  const auto scope = nodes_.table().time_packing();
  const double pairs = estimate_pairs(cluster, options_.tuning);
  const bool is_outgrown = options_.outgrows_backend && options_.outgrows_backend(pairs);
  if (nodes_.settle(backend_.get()) && !is_outgrown) {
    backend_->load_rules();
  } else {
    window_.reset();
    backend_.reset();
    backend_ = options_.make_backend(nodes_.columns());
    window_.emplace(nodes_, *backend_, options_.tuning, clock_);
  }
  window_->begin_run(cluster);
}

}  // namespace stowage::host
