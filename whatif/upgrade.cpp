#include "whatif/upgrade.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "whatif/boundary.h"
#include "whatif/pool_rollover.h"

namespace stowage::whatif {
namespace {

/// Upgrades one pool as it is asked to, and finds the least surge that works.
class SurgeSearch {
 public:
  SurgeSearch(Rehearsal& cluster, std::span<const NodeTemplate> nodes, PoolRollover::Options given)
      : cluster_(cluster), nodes_(nodes), given_(std::move(given)), start_(cluster.mark()) {}

  /// If only a larger surge works, the cluster is left as that leaves it, so that later pools do not share the blame.
  void run(PoolUpgrade& pool, Warnings& warnings) && {
    pool.least_surge = find_least(0);
    if (!as_given_) works_with(given_.surge);
    if (as_given_->works()) pool.least_surge = std::min(given_.surge, pool.least_surge.value_or(given_.surge));
    if (given_.unavailable > 0 && pool.least_surge > 1) pool.least_surge_alone = find_least_alone();
    const std::int64_t kept = as_given_->works() ? given_.surge : pool.least_surge.value_or(given_.surge);
    if (kept != last_tried_) works_with(kept);
    cluster_.commit();
    pool.waves = std::move(as_given_->waves);
    pool.obstacles = std::move(as_given_->obstacles);
    warnings.add_all(as_given_->warnings);
  }

 private:
  static constexpr std::int64_t kNoSurge = -1;

  /// Tries 0, 1, 2, 4 and so on, with the given surge among them.
  std::optional<std::int64_t> find_least(std::int64_t first) {
    const std::int64_t most = std::ssize(nodes_);
    for (std::int64_t too_few = first - 1, surge = first; too_few < most && !is_hopeless_;) {
      if (works_with(surge)) return find_boundary(surge, too_few, [&](std::int64_t each) { return works_with(each); });
      too_few = std::exchange(surge, std::min(most, std::max<std::int64_t>(1, 2 * surge)));
      if (too_few < given_.surge) surge = std::min(surge, given_.surge);
    }
    return std::nullopt;
  }

  std::optional<std::int64_t> find_least_alone() {
    cluster_.roll_back(start_);
    last_tried_ = kNoSurge;
    return SurgeSearch(cluster_, nodes_, {kNoSurge, 0, true, false, given_.report_progress}).find_least(1);
  }

  bool works_with(std::int64_t surge) {
    cluster_.roll_back(start_);
    PoolRollover::Options options = given_;
    options.surge = last_tried_ = surge;
    options.unavailable = std::max<std::int64_t>(options.unavailable, surge == 0 ? 1 : 0);
    options.stops_at_obstacle = surge != given_.surge;
    std::optional<PoolRollover> other;
    const PoolRollover& attempt = (surge == given_.surge ? as_given_ : other).emplace(cluster_, nodes_, options);
    is_hopeless_ = attempt.is_hopeless();
    return attempt.works();
  }

  Rehearsal& cluster_;
  std::span<const NodeTemplate> nodes_;
  PoolRollover::Options given_;
  Rehearsal::Mark start_;
  std::optional<PoolRollover> as_given_;
  std::int64_t last_tried_ = kNoSurge;
  bool is_hopeless_ = false;
};

/// As for a Deployment, a percentage of surge is rounded up, and one of unavailable nodes down.
PoolUpgrade plan_pool(const NodeGroup& group, const UpgradeSettings& settings) {
  const std::int64_t nodes = std::ssize(group.nodes);
  const Portion& most = settings.unavailable;
  PoolUpgrade pool{.name = group.name,
                   .nodes = group.nodes.size(),
                   .surge = std::min(nodes, settings.surge.of(nodes)),
                   .unavailable = std::min(nodes, most.is_percentage ? most.number * nodes / 100 : most.number)};
  if (pool.surge + pool.unavailable == 0) pool.unavailable = 1;
  return pool;
}

template <class Count>
std::size_t sum_over(const std::vector<PoolUpgrade>& pools, Count count) {
  std::size_t sum = 0;
  for (const PoolUpgrade& pool : pools) sum += std::invoke(count, pool);
  return sum;
}

}  // namespace

std::size_t PoolUpgrade::evictions() const {
  std::size_t sum = 0;
  for (const Wave& wave : waves) sum += wave.evictions;
  return sum;
}

std::size_t UpgradeAnswer::nodes() const { return sum_over(pools, &PoolUpgrade::nodes); }
std::size_t UpgradeAnswer::evictions() const { return sum_over(pools, &PoolUpgrade::evictions); }
std::size_t UpgradeAnswer::waves() const {
  return sum_over(pools, [](const PoolUpgrade& pool) { return pool.waves.size(); });
}
std::size_t UpgradeAnswer::blocked_pools() const {
  return std::ranges::count_if(pools, [](const PoolUpgrade& pool) { return !pool.obstacles.empty(); });
}

std::optional<std::int64_t> UpgradeAnswer::least_surge() const {
  std::int64_t most = 0;
  for (const PoolUpgrade& pool : pools) {
    if (!pool.least_surge) return std::nullopt;
    most = std::max(most, *pool.least_surge);
  }
  return most;
}

std::string UpgradeAnswer::outcome() const {
  const std::optional<std::int64_t> least = least_surge();
  return fmt::format("{} of {} blocked, {}", blocked_pools(), pools.size(),
                     least ? fmt::format("least surge {}", *least) : "no surge works");
}

UpgradeAnswer upgrade(Input input, const UpgradeSettings& settings, const DisruptionOptions& options,
                      Warnings& warnings) {
  if (settings.surge.number == 0 && settings.unavailable.number == 0)
    throw InputError("--max-surge and --max-unavailable are both 0, so no node could be replaced");
  const std::vector<NodeGroup> groups = group_nodes(input.cluster.nodes, settings.label, "--by", warnings);
  warn_if_no_pod_runs(input.cluster, options, warnings);
  Rehearsal cluster(std::move(input), options.rehearsal, warnings);
  UpgradeAnswer answer{.settings = settings, .pending = PendingPods::place_first(cluster, options.settles, warnings)};
  answer.before = cluster.use();
  for (const NodeGroup& group : groups) answer.pools.push_back(plan_pool(group, settings));

  const std::size_t all_nodes = answer.nodes();
  std::size_t done = 0;
  const auto report_progress = [&](std::size_t in_pool) {
    if (options.report_progress) options.report_progress(done + in_pool, all_nodes);
  };
  for (std::size_t i = 0; i < groups.size(); done += groups[i++].nodes.size()) {
    PoolUpgrade& pool = answer.pools[i];
    std::vector<NodeTemplate> nodes;
    for (const std::string& name : groups[i].nodes)
      nodes.push_back(cluster.factory().like(cluster.nodes()[cluster.index_of(name)], warnings));
    SurgeSearch(cluster, nodes, {pool.surge, pool.unavailable, false, options.lists_moves, report_progress})
        .run(pool, warnings);
  }
  answer.after = cluster.use();
  std::ranges::sort(answer.after, {}, &NodeUse::name);
  return answer;
}

}  // namespace stowage::whatif
