#include "host/run/placement.h"

#include <algorithm>

#include "host/run/backend_choice.h"
#include "host/run/caveats.h"

namespace stowage::host {

DriverOptions driver_options(const PlaceOptions& options, const Cluster& cluster) {
  DriverOptions given{options.backend, options.threads, options.seed, options.tuning};
  if (options.backend == BackendKind::kReference) given.threads = 1;
  if (given.threads > 0) return given;
  const std::size_t pending = std::ranges::count_if(cluster.pods, [](const Pod& pod) { return pod.node_name.empty(); });
  given.threads = threads_worth_starting(cluster.nodes.size(), pending + cluster.workloads.size(),
                                         cluster.nodes.size() + cluster.pods.size() - pending);
  return given;
}

Placement conclude(std::shared_ptr<const Backlog> backlog, JobResult result, Driver& driver,
                   std::chrono::steady_clock::time_point start, Warnings& warnings) {
  add_pod_caveats(*backlog, result.plan, warnings);
  return {result.work,
          std::move(backlog),
          std::move(result.plan),
          driver.backend(),
          driver.options().threads,
          result.classes,
          std::chrono::duration<double>(result.last_decision - start).count(),
          driver.clock().seconds()};
}

}  // namespace stowage::host
