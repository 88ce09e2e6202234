#include <map>

#include "io/write/disruptions.h"
#include "io/write/luck.h"

namespace stowage::whatif {
namespace {

using io::Json;

Json json_of_move(const PodMove& move) {
  return Json::object({{"pod", move.pod},
                       {"workload", move.workload},
                       {"from", move.from},
                       {move.to.empty() ? "reason" : "to", move.to.empty() ? move.reason : move.to},
                       {"preempted", Json::only_if(move.is_victim, true)}});
}

Json json_of_pending(const PendingPods& pending) {
  return Json::object({{"pods", pending.count},
                       {"placedFirst", pending.are_placed_first ? Json(pending.placed) : Json()},
                       {"countAsRunning", pending.count_as_running}});
}

/// Of the nodes that are not lost, in cores, bytes or pieces.
Json json_of_use(const std::vector<NodeUse>& nodes) {
  std::map<std::string_view, std::pair<double, double>> totals;
  for (const NodeUse& node : nodes) {
    if (node.is_lost) continue;
    node.allocatable.for_each([&](std::string_view resource, std::int64_t amount) {
      totals[resource].first += static_cast<double>(amount);
      totals[resource].second += static_cast<double>(node.held.amount(resource));
    });
  }
  Json::Members resources;
  for (const auto& [resource, total] : totals) {
    const double unit = resource == kCpu ? 1000 : 1;
    resources.emplace_back(resource,
                           Json::object({{"allocatable", total.first / unit}, {"allocated", total.second / unit}}));
  }
  return Json::object(resources);
}

Json json_of_loss(const Loss& loss) {
  const auto workload = [](const Loss::WorkloadEffect& each) {
    return Json::object({{"name", each.name}, {"before", each.before}, {"during", each.during}, {"after", each.after}});
  };
  const auto budget = [](const Loss::BudgetEffect& each) {
    return Json::object(
        {{"name", each.name}, {"desired", each.desired}, {"before", each.before}, {"after", each.after}});
  };
  return Json::object({{"name", loss.name},
                       {"survived", loss.harmed() == 0},
                       {"nodes", loss.nodes},
                       {"pods", loss.pods},
                       {"stranded", loss.stranded},
                       {"preempted", loss.preempted},
                       {"displaced", loss.displaced},
                       {"workloads", Json::list(loss.workloads, workload)},
                       {"budgets", Json::list(loss.budgets, budget)},
                       {"volumes", loss.volumes},
                       {"moves", Json::list(loss.moves, json_of_move)}});
}

Json json_of_remedy(const Remedy& remedy) {
  const auto share = [](const auto& each) { return Json::object({{"name", each.first}, {"nodes", each.second}}); };
  const auto shortfall = [](const Remedy::Shortfall& each) {
    return Json::object({{"name", each.domain}, {"pods", each.pods}, {"reason", each.reason}});
  };
  return Json::object({{"nodes", remedy.nodes},
                       {"templates", remedy.templates},
                       {"domains", Json::list(remedy.by_domain, share)},
                       {"beyondHelp", Json::list(remedy.beyond_help, shortfall)}});
}

Json json_of_surge(std::optional<std::int64_t> surge) { return surge ? Json(*surge) : Json(); }

Json json_of_pool(const PoolUpgrade& pool) {
  const auto wave = [](const Wave& each) {
    return Json::object({{"nodes", each.nodes},
                         {"added", each.added},
                         {"rounds", each.rounds},
                         {"evictions", each.evictions},
                         {"preempted", each.preempted},
                         {"moves", Json::only_if(!each.moves.empty(), Json::list(each.moves, json_of_move))}});
  };
  const auto obstacle = [](const Obstacle& each) {
    return Json::object({{"kind", Obstacle::kKindNames.at(static_cast<std::size_t>(each.kind))},
                         {"name", each.subject},
                         {"wave", each.wave},
                         {"node", each.move.from},
                         {"pod", each.move.pod},
                         {"workload", each.move.workload},
                         {"reason", each.move.reason},
                         {"preempted", Json::only_if(each.move.is_victim, true)},
                         {"placedLaterOn", Json::only_if(!each.move.to.empty(), each.move.to)}});
  };
  return Json::object(
      {{"name", pool.name},
       {"passes", pool.obstacles.empty()},
       {"nodes", pool.nodes},
       {"maxSurge", pool.surge},
       {"maxUnavailable", pool.unavailable},
       {"leastSurge", json_of_surge(pool.least_surge)},
       {"leastSurgeAlone", Json::only_if(pool.least_surge_alone.has_value(), json_of_surge(pool.least_surge_alone))},
       {"evictions", pool.evictions()},
       {"obstacles", Json::list(pool.obstacles, obstacle)},
       {"waves", Json::list(pool.waves, wave)}});
}

}  // namespace

io::Json::Members members_of(const Repeated<SurviveAnswer>& repeated) {
  const SurviveAnswer& answer = repeated.answer;
  return {{"each", answer.each},
          {"domains", Json::list(answer.losses, json_of_loss)},
          {"add", answer.remedy ? json_of_remedy(*answer.remedy) : Json()},
          {"pending", json_of_pending(answer.pending)},
          {"before", json_of_use(answer.before)},
          {"after", json_of_use(answer.after)},
          {"trials", json_of(repeated.luck)}};
}

io::Json::Members members_of(const Repeated<UpgradeAnswer>& repeated) {
  const UpgradeAnswer& answer = repeated.answer;
  return {{"by", answer.settings.label},
          {"nodes", answer.nodes()},
          {"waves", answer.waves()},
          {"evictions", answer.evictions()},
          {"leastSurge", json_of_surge(answer.least_surge())},
          {"pools", Json::list(answer.pools, json_of_pool)},
          {"pending", json_of_pending(answer.pending)},
          {"before", json_of_use(answer.before)},
          {"after", json_of_use(answer.after)},
          {"trials", json_of(repeated.luck)}};
}

}  // namespace stowage::whatif
