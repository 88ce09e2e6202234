#include "host/place.h"

#include "controlplane/queue.h"
#include "host/classify/packed_cluster.h"
#include "host/pack/team.h"
#include "host/run/caveats.h"

namespace stowage::host {

namespace {

/// The reference has no classes, but reports the same summary.
std::size_t count_classes(const Backlog& backlog, BoundPods& bound_pods, const PlaceOptions& options) {
  kernels::PhaseClock clock;
  PackedNodes nodes(backlog.nodes(), bound_pods, options.seed, 0, options.tuning, clock);
  Classes classes(nodes, backlog, bound_pods, clock);
  return PackedCluster(nodes, classes, backlog, bound_pods, clock).class_count();
}

}  // namespace

Placement place(const Cluster& cluster, const std::vector<Profile>& profiles, const PlaceOptions& options,
                Warnings& warnings) {
  using Scope = kernels::PhaseClock::Scope;
  Driver driver(driver_options(options, cluster), Driver::Use::kOneRun);
  std::shared_ptr<const Backlog> backlog;
  std::optional<ListedPods> bound_pods;
  JobResult result;

  const auto start = std::chrono::steady_clock::now();
  std::optional<Scope> scope(std::in_place, driver.clock(), kernels::Phase::kPacking, "stowage::start_threads");
  kernels::with_threads(driver.options().threads, [&] {
    scope.emplace(driver.clock(), kernels::Phase::kClassing, "stowage::queue");
    backlog = std::make_shared<Backlog>(make_backlog(cluster, profiles, warnings, options.preemption, run_on_team));
    Job job{*backlog, bound_pods.emplace(*backlog)};
    scope.reset();
    if (options.report_progress)
      job.report_progress = [&](PodIndex tried) { options.report_progress(tried, backlog->pod_count()); };
    result = driver.run(job, warnings);
    while (const auto next = admit_again(backlog, result.plan, warnings))
      result = driver.run({*(backlog = next), *bound_pods}, warnings);
  });
  if (options.improve) {
    result.plan = options.improve({*backlog, *bound_pods, std::move(result.plan), options.seed, start}, warnings);
    result.last_decision = std::chrono::steady_clock::now();
  }
  if (options.backend == BackendKind::kReference) result.classes = count_classes(*backlog, *bound_pods, options);
  Placement placement = conclude(std::move(backlog), std::move(result), driver, start, warnings);
  for (const Node& node : cluster.nodes) add_node_caveats(node, warnings);
  return placement;
}

}  // namespace stowage::host
