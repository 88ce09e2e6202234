#include "io/write/answers.h"
#include "io/write/plan_writers.h"

namespace stowage::whatif {
namespace {

using io::Json;

/// In cores, bytes or pieces.
Json json_of(const std::vector<Usage::Total>& totals) {
  Json::Members resources;
  for (const Usage::Total& each : totals) {
    const double unit = each.resource == kCpu ? 1000 : 1;
    resources.emplace_back(each.resource, Json::object({{"allocatable", each.allocatable / unit},
                                                        {"allocated", each.held / unit},
                                                        {"allocatableOnNodesInUse", each.allocatable_in_use / unit},
                                                        {"allocatedOnNodesInUse", each.held_in_use / unit},
                                                        {"stranded", each.stranded / unit}}));
  }
  return Json::object(resources);
}

}  // namespace

Json json_of_drain(const std::optional<DrainAnswer>& drain) {
  return Json::only_if(drain.has_value(), drain ? Json::object(members_of(*drain)) : Json());
}

Json::Members members_of(const PodAnswer& answer) {
  Json::Members weights;
  for (const auto& [plugin, weight] : answer.weights) weights.emplace_back(plugin, weight);
  const auto scored = [&](const PodAnswer::Scored& node) {
    Json::Members scores = weights;
    for (std::size_t i = 0; i < scores.size(); ++i) scores[i].second = node.scores[i];
    return Json::object({{"node", node.node}, {"total", node.total}, {"scores", Json::object(scores)}});
  };
  const auto refused = [](const PodAnswer::Refused& node) {
    const auto rule = [](const Finding& each) {
      return Json::object({{"rule", describe(each.objection)}, {"detail", each.detail}});
    };
    return Json::object({{"node", node.node}, {"rules", Json::list(node.findings, rule)}});
  };
  return {{"pod", answer.pod},
          {"runsOn", Json::null_if_empty(answer.runs_on)},
          {"drainedFrom", Json::only_if(!answer.drained_from.empty(), answer.drained_from)},
          {"node", Json::null_if_empty(answer.node)},
          {"reason", Json::null_if_empty(answer.reason)},
          {"victims", answer.victims},
          {"gpus", Json::only_if(!answer.gpus.empty(), Json::list(answer.gpus, std::identity()))},
          {"weights", Json::object(weights)},
          {"feasible", Json::list(answer.feasible, scored)},
          {"refused", Json::list(answer.refused, refused)}};
}

Json::Members members_of(const CapacityAnswer& answer) {
  const auto member = [](const CapacityAnswer::Member& each) {
    return Json::object({{"name", each.name}, {"podsInACopy", each.pods_in_a_copy}, {"pods", each.pods}});
  };
  return {{"copies", answer.copies},
          {"atLimit", answer.is_at_limit},
          {"runsOut", Json::null_if_empty(answer.runs_out)},
          {"firstToFail", Json::null_if_empty(answer.first_to_fail)},
          {"reason", Json::null_if_empty(answer.reason)},
          {"workloads", Json::list(answer.members, member)},
          {"before", json_of(answer.before)},
          {"after", json_of(answer.after)},
          {"drain", json_of_drain(answer.drain)}};
}

Json::Members members_of(const DrainAnswer& answer) {
  const auto move = [](const DrainAnswer::Move& each) {
    return Json::object({{"pod", each.pod},
                         {"from", each.from},
                         {each.to.empty() ? "reason" : "to", each.to.empty() ? each.reason : each.to},
                         {"evictionRefused", Json::only_if(each.is_refused, true)}});
  };
  const auto budget = [](const DrainAnswer::Budget& each) {
    return Json::object({{"name", each.name},
                         {"allowed", each.allowed},
                         {"evictions", each.evictions},
                         {"disruptions", each.disruptions},
                         {"stranded", each.stranded},
                         {"blocks", Json::null_if_empty(each.obstacle)}});
  };
  return {{"nodes", answer.nodes},
          {"as", name_of_fate(answer.fate)},
          {"stranded", answer.stranded()},
          {"moves", Json::list(answer.moves, move)},
          {"goneWithNodes", answer.gone_with_nodes},
          {"budgets", Json::list(answer.budgets, budget)}};
}

Json::Members members_of(const SizeAnswer& answer) {
  const PlanResult result = io::result_of(answer.placement);
  std::vector<Json> beyond_help;
  result.for_each([&](const Decision& each) {
    if (!each.is_placed()) beyond_help.push_back(Json::object({{"pod", each.pod}, {"reason", each.reason->text}}));
  });
  const auto run = [](const auto& each) { return Json::object({{"nodes", each.first}, {"placed", each.second}}); };
  std::vector<Json> added;
  for (std::size_t shape = 0; shape < answer.shapes.size() && answer.copies_of(shape) > 0; ++shape)
    added.push_back(Json::object({{"type", answer.shapes[shape]}, {"count", answer.copies_of(shape)}}));
  return {{"nodes", answer.nodes},
          {"templates", answer.shapes},
          {"add", Json::list(std::move(added))},
          {"pods", result.summary().pods},
          {"placed", result.summary().placed},
          {"runs", Json::list(answer.placed_by_run, run)},
          {"beyondHelp", Json::list(std::move(beyond_help))},
          {"drain", json_of_drain(answer.drain)}};
}

Json::Members members_of(const std::vector<Contestant>& contestants) {
  const auto contestant = [](const Contestant& each) {
    return Json::object({{"config", each.name},
                         {"pods", each.pods},
                         {"placed", each.placed},
                         {"evicted", each.evicted},
                         {"nodes", each.nodes},
                         {"nodesInUse", each.nodes_in_use},
                         {"resources", json_of(each.resources)}});
  };
  return {{"best", winners_among(contestants)}, {"configs", Json::list(contestants, contestant)}};
}

}  // namespace stowage::whatif
