#include "reference/gang_domains.h"

#include <algorithm>

#include "model/device_lookup.h"
#include "reference/filters.h"
#include "reference/gpus.h"

namespace stowage::reference {
namespace {

/// How many copies of the pod the node has room for, going by the rules that no placement can lift.
std::int64_t room_on(const NodeState& node, const Attempt& attempt, const Filters& filters) {
  const Profile& profile = attempt.profile;
  const auto named = attempt.spec.node_affinity.named_nodes();
  if (named && profile.runs(Plugin::kNodeAffinity, Stage::kPreFilter) &&
      std::ranges::count(*named, node.node->name) == 0) {
    return 0;
  }
  for (const Plugin plugin : {Plugin::kNodeUnschedulable, Plugin::kTaintToleration, Plugin::kNodeAffinity,
                              Plugin::kNodePorts, Plugin::kNodeResourcesFit}) {
    if (profile.runs(plugin, Stage::kFilter) && !filters.objections(plugin, node).empty()) return 0;
  }
  if (profile.runs(Plugin::kInterPodAffinity, Stage::kFilter) && filters.anti_affinity_refusal(node)) return 0;

  constexpr std::int64_t kAmpleRoom = 1 << 30;  // For a pod whose resources the profile does not check.
  std::int64_t copies = fits_only_once(attempt.entry, *node.node) ? 1 : kAmpleRoom;
  const auto limit_by = [&](std::string_view resource, std::int64_t amount) {
    if (!profile.runs(Plugin::kNodeResourcesFit, Stage::kFilter) || profile.ignores(resource)) return;
    if (is_left_to_devices(resource, *node.node, attempt.state.cluster.catalog)) return;
    copies = std::min(copies, (node.node->allocatable.amount(resource) - node.used.amount(resource)) / amount);
  };
  limit_by(kPods, 1);
  attempt.spec.requests.ask.for_each(limit_by);
  if (attempt.entry.has_gpus)
    copies = std::min(copies, gpu_copies(attempt.spec, node, attempt.state.cluster.gpu_policy).value_or(copies));
  return copies;
}

}  // namespace

DomainRooms rooms_by_domain(PodIndex member, const TopologyLevel& level, const State& state,
                            const std::function<bool(const NodeState&)>& counts) {
  const QueueEntry& entry = state.backlog.entry_of(member);
  const Attempt attempt{state, entry, *entry.pod};
  const Filters filters(attempt);
  DomainRooms rooms;
  for (const NodeState& node : state.nodes) {
    const std::optional<std::string> name = level.domain_of(node.node->labels);
    if (name && (!counts || counts(node))) rooms[*name] += room_on(node, attempt, filters);
  }
  return rooms;
}

std::vector<std::string> tightest_first(const DomainRooms& rooms) {
  std::vector<std::string> names;
  for (const auto& [name, room] : rooms) names.push_back(name);
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return rooms.at(name); });
  return names;
}

std::vector<std::string> by_ease_of_eviction(const DomainRooms& rooms, const TopologyLevel& level, PodIndex member,
                                             const Attempts& attempts) {
  std::set<std::tuple<std::int64_t, std::int32_t, std::int64_t, std::string>> ordered;
  for (const auto& [name, room] : rooms) {
    const std::optional<Eviction> eviction = attempts.best_eviction(member, HeldDomain{level, name});
    ordered.emplace(eviction ? std::get<0>(eviction->cost) : INT64_MAX, eviction ? std::get<1>(eviction->cost) : 0,
                    -room, name);
  }
  std::vector<std::string> names;
  for (const auto& each : ordered) names.push_back(std::get<std::string>(each));
  return names;
}

HeldDomain fullest_domain(const Gang& gang, const PodSetTopology* pod_set, const TopologyLevel& level,
                          const State& state) {
  std::map<std::string, int> members;
  for (const PodOnNode* member : state.members_of(gang)) {
    const std::optional<std::string> name = level.domain_of(state.cluster.nodes[member->node].labels);
    if (name && (pod_set == nullptr || gang.pod_set_of(*member->pod) == pod_set)) ++members[*name];
  }
  if (members.empty()) return {level};
  return {level, std::ranges::max_element(members, {}, [](const auto& each) { return each.second; })->first};
}

std::optional<std::pair<HeldDomain, bool>> nominated_domain(const std::vector<PodIndex>& members,
                                                            const TopologyLevel& level, const Attempts& attempts) {
  for (const PodIndex pod : members) {
    const QueueEntry& member = attempts.state.backlog.entry_of(pod);
    const std::optional<NodeIndex> index = attempts.find_node(member.pod->nominated_node);
    if (!index) continue;
    const NodeState& node = attempts.state.nodes[*index];
    if (const auto name = level.domain_of(node.node->labels))
      return std::pair(HeldDomain{level, name},
                       node.is_making_way_for(member.may_reclaim ? INT32_MAX : member.priority));
  }
  return std::nullopt;
}

std::optional<PodIndex> place_members(const std::vector<PodIndex>& members, std::size_t needed,
                                      const Attempts::GangDomain& domain, bool may_preempt, Attempts& attempts) {
  if (needed == 0) return std::nullopt;
  const Plan& plan = attempts.plan;
  for (std::optional<std::size_t> steps; std::exchange(steps, plan.progress()) != plan.progress();) {
    for (const PodIndex pod : members) {
      if (!plan.is_placed(pod) && attempts.try_to_place(pod, domain, may_preempt) && --needed == 0) return std::nullopt;
    }
  }
  return *std::ranges::find_if(members, [&](PodIndex pod) { return !plan.is_placed(pod); });
}

GangFailure failure_at(PodIndex next, const Attempts::GangDomain& domain, GangShortfall shortfall,
                       const Attempts& attempts) {
  const Backlog& backlog = attempts.state.backlog;
  if (domain) {
    shortfall.level = domain->level;
    shortfall.domain = domain->name;
  }
  shortfall.next_member = backlog.qualified_name(next);
  shortfall.obstacle = attempts.plan.reasons()[attempts.plan.reason_id(next)];
  const bool is_final = shortfall.obstacle.kind != Explanation::Kind::kNoFeasibleNode;
  if (is_final) shortfall.unplaceable = 0;
  return {explain_shortfall(*backlog.entry_of(next).gang, std::move(shortfall)), next, is_final};
}

}  // namespace stowage::reference
