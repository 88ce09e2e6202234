#include "model/gangs.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stowage {
namespace {

/// 0 if the label is not a level.
std::size_t depth_of_label(const std::vector<std::string>& levels, std::string_view label) {
  const auto found = std::ranges::find(levels, label);
  return found != levels.end() ? found - levels.begin() + 1 : 0;
}

/// Takes the levels of the first Topology by name that lists the one asked for.
void guess_levels(const Catalog& catalog, PodSetTopology& pod_set) {
  const TopologyRequest& request = pod_set.request;
  const std::string& label = request.required.empty() ? request.preferred : request.required;
  const Topology* first = nullptr;
  catalog.for_each<Topology>([&](const Topology& each) {
    if (!label.empty() && depth_of_label(each.levels, label) == 0) return;
    if (first != nullptr && first->levels != each.levels)
      pod_set.caveat = "several Topology objects would suit these pods, and the first by name is used";
    if (first == nullptr || each.key < first->key) first = &each;
  });
  pod_set.levels = first != nullptr ? first->levels : std::vector{label.empty() ? std::string(kHostnameLabel) : label};
  if (first == nullptr)
    pod_set.caveat = "no Topology in the input lists the level that these pods ask for, so it is taken as the only one";
}

PodSetTopology resolve_pod_set(const TopologyRequest& request, std::string_view name, const Catalog& catalog) {
  PodSetTopology pod_set{request};
  if (name.empty()) {
    guess_levels(catalog, pod_set);
  } else if (const auto* topology = catalog.find<Topology>(std::string(name))) {
    pod_set.levels = topology->levels;
  } else {
    pod_set.fault = fmt::format("Topology {} is not in the input.", name);
    return pod_set;
  }
  for (const std::string* label : {&request.preferred, &request.required}) {
    if (!label->empty() && depth_of_label(pod_set.levels, *label) == 0)
      pod_set.fault = fmt::format("Topology {} has no level {}.", name, *label);
  }
  pod_set.required = depth_of_label(pod_set.levels, request.required);
  pod_set.preferred = std::max(pod_set.required, depth_of_label(pod_set.levels, request.preferred));
  return pod_set;
}

}  // namespace

const PodSetTopology* Gang::pod_set_of(const Pod& member) const {
  if (!is_nested() || !member.group->topology) return nullptr;
  const auto found = std::ranges::find(pod_sets, *member.group->topology, &PodSetTopology::request);
  return found != pod_sets.end() ? &*found : nullptr;
}

TopologyLevel Gang::level_of(const Pod& member) const {
  if (!topology_key.empty()) return {{&topology_key, 1}, 1};
  const PodSetTopology* pod_set = pod_set_of(member);
  return pod_set != nullptr ? pod_set->at(pod_set->required) : TopologyLevel();
}

bool Gang::are_alike(const Pod& a, const Pod& b) const {
  return (a.spec == b.spec || *a.spec == *b.spec) && pod_set_of(a) == pod_set_of(b);
}

Gangs::Entry& Gangs::named_by(const Pod& pod) {
  const GroupRef& ref = *pod.group;
  std::string name = pod.ns + '/';
  if (!ref.workload.empty()) name += ref.workload + '/';
  name += ref.name;
  if (!ref.replica.empty()) name += '/' + ref.replica;
  const std::size_t name_size = name.size();
  if (ref.is_implied()) name += fmt::format("\n{}\n{}", ref.implied_by, ref.is_whole);
  const auto [entry, is_new] = by_name_.try_emplace(std::move(name));
  if (!is_new) return entry->second;

  Gang& gang = entry->second.gang;
  gang = {.name = entry->first.substr(0, name_size), .id = static_cast<std::uint32_t>(by_name_.size() - 1)};
  const auto define = [&](std::uint32_t minimum, const auto& group) {
    gang.minimum = std::max(minimum, 1U);
    gang.topology_key = group.topology_key;
    gang.reserves = group.reserves;
    gang.is_defined = true;
  };
  if (ref.is_implied()) {
    gang.is_defined = true;
    gang.is_whole = ref.is_whole;
  } else if (ref.workload.empty()) {
    if (const auto* group = catalog_.find<PodGroup>(gang.name)) define(group->minimum, *group);
  } else if (const auto* workload = catalog_.find<GroupedWorkload>(pod.ns + '/' + ref.workload)) {
    if (workload->minimums.contains(ref.name)) define(workload->minimums.at(ref.name), *workload);
  }
  return entry->second;
}

void Gangs::note_pending(const PendingMembers& members) {
  const GroupRef* ref = members.pod.group.get();
  if (ref == nullptr || (ref->topology_key.empty() && !ref->topology && !ref->is_implied())) return;
  Entry& entry = named_by(members.pod);
  Gang& gang = entry.gang;
  if (gang.topology_key.empty()) gang.topology_key = ref->topology_key;
  if (ref->topology && std::ranges::count(gang.pod_sets, *ref->topology, &PodSetTopology::request) == 0) {
    const std::string_view name = members.topology.empty() ? ref->topology->topology : members.topology;
    gang.pod_sets.push_back(resolve_pod_set(*ref->topology, name, catalog_));
  }
  if (!ref->is_implied()) return;
  entry.pending += members.count;
  entry.stated_minimum = std::max({entry.stated_minimum, ref->minimum, members.minimum});
  gang.minimum = std::max(entry.stated_minimum == 0 && gang.is_whole ? entry.pending : entry.stated_minimum, 1U);
}

const Gang* Gangs::of(const Pod& pod) {
  if (!pod.group || pod.terminating) return nullptr;
  const Gang& gang = named_by(pod).gang;
  const bool asks_nothing = gang.minimum == 1 && gang.topology_key.empty() && gang.pod_sets.empty() && !gang.is_whole;
  return gang.is_defined && asks_nothing ? nullptr : &gang;
}

Explanation explain_undefined_gang(const Pod& member) {
  const GroupRef& ref = *member.group;
  return {Explanation::Kind::kGang, ref.workload.empty()
                                        ? fmt::format("PodGroup {}/{} is not in the input.", member.ns, ref.name)
                                        : fmt::format("Workload {}/{} is not in the input, or has no group {}.",
                                                      member.ns, ref.workload, ref.name)};
}

Explanation explain_unknown_topology(const Gang& gang, const TopologyLevel& level) {
  if (level.labels.size() > 1) {
    return {Explanation::Kind::kGang, fmt::format("gang {} needs nodes with all of the labels {}, and there are none.",
                                                  gang.name, fmt::join(level.labels, ", "))};
  }
  return {Explanation::Kind::kGang,
          fmt::format("gang {} {} the label {}, which no node has.", gang.name,
                      level.depth > 0 ? "is held to one value of" : "needs", level.labels[0])};
}

Explanation explain_small_gang(const Gang& gang, std::size_t members) {
  return {Explanation::Kind::kGang, fmt::format("gang {} needs {} members, and has only {} running or queued.",
                                                gang.name, gang.minimum, members)};
}

Explanation explain_shortfall(const Gang& gang, GangShortfall shortfall) {
  std::string text = fmt::format("gang {} needs {} member{}", gang.name, gang.minimum, gang.minimum == 1 ? "" : "s");
  const TopologyLevel& level = shortfall.level;
  if (shortfall.unplaceable > 0 && level.depth > 0) {
    text += fmt::format(", and no {} has room for ", level.labels[level.depth - 1]);
    if (shortfall.unplaceable != gang.minimum) text += fmt::format("{} of ", shortfall.unplaceable);
    text += gang.minimum == 1 ? "it" : "them";
  }
  text += ": ";
  if (shortfall.running > 0) text += fmt::format("{} running, ", shortfall.running);
  text += fmt::format("{} fitted", shortfall.fitted);
  if (shortfall.domain && level.depth > 0) text += " in " + level.describe(*shortfall.domain);
  text += fmt::format(", and {} did not: {}", shortfall.next_member, shortfall.obstacle.text);
  return {Explanation::Kind::kGang, std::move(text), std::move(shortfall.obstacle.nodes_by_objection)};
}

}  // namespace stowage
