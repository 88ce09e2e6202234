#include "whatif/mix_demand.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "controlplane/claims.h"
#include "model/gpu_room.h"

namespace stowage::whatif {
namespace {

bool filters_by(const QueueEntry& entry, Plugin plugin) { return entry.profile->runs(plugin, Stage::kFilter); }

Demand::Exclusion exclusion_of(const QueueEntry& entry) {
  const Pod& pod = *entry.pod;
  for (const PodAffinityTerm& term : pod.spec->affinity) {
    const bool covers_namespace =
        term.namespaces.empty() ? !term.namespace_selector : std::ranges::count(term.namespaces, pod.ns) > 0;
    if (term.kind == PodAffinityTerm::Kind::kRequiredAnti && term.topology_key == kHostnameLabel && covers_namespace &&
        term.selector && term.selector->matches(pod.labels) && filters_by(entry, Plugin::kInterPodAffinity))
      return {{}, pod.ns, term.selector};
  }
  if (!pod.spec->ports.empty() && filters_by(entry, Plugin::kNodePorts)) return {{pod.spec->ports.front()}, {}, {}};
  return {};
}

Demand::NodeRules node_rules_of(const QueueEntry& entry, const Mounts* mounts) {
  const PodSpec& spec = *entry.pod->spec;
  Demand::NodeRules rules{.tolerations = spec.tolerations,
                          .ignores_taints = !filters_by(entry, Plugin::kTaintToleration),
                          .ignores_cordons = !filters_by(entry, Plugin::kNodeUnschedulable)};
  if (filters_by(entry, Plugin::kNodeAffinity)) {
    rules.affinity = {spec.node_affinity.selector, spec.node_affinity.required};
    rules.added_affinity.required = entry.profile->added_affinity.required;
  }
  if (entry.has_gpus && spec.gpus) rules.gpus = *spec.gpus;
  if (mounts == nullptr) return rules;
  for (const Mounts::Use& use : mounts->claims) {
    if (!use.state->is_bound || use.state->volume == nullptr) continue;
    Demand::NodeRules::Reach& reach = rules.volumes.emplace_back();
    if (filters_by(entry, Plugin::kVolumeBinding)) reach.affinity = use.state->volume->affinity;
    for (const std::string_view key : kVolumeZoneLabels) {
      const std::string* value = use.state->volume->labels.find(key);
      if (value != nullptr && filters_by(entry, Plugin::kVolumeZone)) reach.zones.set(key, *value);
    }
  }
  return rules;
}

bool asks_in_annotations(const PodSpec& spec) { return spec.gpus && !spec.gpus->is_only_counted({}); }

/// An amount of memory may be next to nothing of a card.
double least_gpu_shares_of(const QueueEntry& entry) {
  const PodSpec& spec = *entry.pod->spec;
  if (!entry.has_gpus || !wants_gpus(spec)) return 0;
  if (!spec.gpus) return static_cast<double>(kWholeGpu * gpu_request_of(spec).whole);
  const GpuAsk& ask = spec.gpus->asks.front();
  return asks_in_annotations(spec) && ask.mebibytes == 0 ? ask.milli * ask.count : 0;
}

void add_keys(const std::vector<NodeSelectorTerm>& terms, std::set<std::string>& keys) {
  for (const NodeSelectorTerm& term : terms) {
    for (const Requirement& each : term.labels) keys.insert(each.key);
  }
}

std::set<std::string> topology_keys_of(const QueueEntry& entry, const Mounts* mounts) {
  std::set<std::string> keys;
  for (const SpreadConstraint& each : entry.spread()) {
    if (each.hard) keys.insert(each.topology_key);
  }
  for (const PodAffinityTerm& each : entry.pod->spec->affinity) {
    if (!each.is_preferred()) keys.insert(each.topology_key);
  }
  if (entry.gang != nullptr) {
    keys.insert(entry.gang->topology_key);
    for (const PodSetTopology& each : entry.gang->pod_sets) keys.insert(each.levels.begin(), each.levels.end());
  }
  for (std::size_t i = 0; mounts != nullptr && i < mounts->claims.size(); ++i) {
    const ClaimState& claim = *mounts->claims[i].state;
    if (claim.is_waiting() && claim.storage_class != nullptr) add_keys(claim.storage_class->allowed_topologies, keys);
  }
  keys.erase("");
  keys.erase(std::string(kHostnameLabel));
  return keys;
}

void add_policy_keys(const Catalog& catalog, std::set<std::string>& keys) {
  const auto add = [&](const LabelSelector& selector) {
    for (const Requirement& each : selector.requirements) keys.insert(each.key);
  };
  catalog.for_each<Queue>([&](const Queue& each) { add(each.nodes); });
  catalog.for_each<QueuePolicy>([&](const QueuePolicy& each) { add(each.pool); });
  catalog.for_each<LimitSet>([&](const LimitSet& each) {
    for (const LimitRule& rule : each.rules) add(rule.nodes);
  });
}

auto kind_key_of(const QueueEntry& entry, const Mounts* mounts, Demand::Amounts size) {
  return std::tuple(node_rules_of(entry, mounts), std::move(size), exclusion_of(entry),
                    !topology_keys_of(entry, mounts).empty());
}

/// Calls `visit(entry, first, count, mounts)` for runs of pods that ask the same.
template <class Visit>
void for_each_like_run(const Backlog& backlog, Visit visit) {
  std::optional<Claims> claims;
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.held_back != nullptr || !entry.pinned_to.empty()) continue;
    if (!entry.has_volumes) {
      visit(entry, entry.first, entry.count, nullptr);
      continue;
    }
    if (!claims) claims.emplace(backlog);
    for (PodIndex pod = entry.first; pod < entry.end(); ++pod) visit(entry, pod, 1U, claims->mounts_of(pod));
  }
}

}  // namespace

bool Demand::NodeRules::admit(const Node& node) const {
  const auto reaches = [&](const Reach& each) {
    const Volume volume{.labels = each.zones, .affinity = each.affinity};
    return volume.reaches(node) && volume.is_in_zone_of(node);
  };
  if (gpus) {
    const NodeGpus cards = gpus_of(node);
    if (!GpuRoom(cards).fits(*gpus, CardOrder::kEmptiestFirst)) return false;
  }
  return affinity.allows(node) && added_affinity.allows(node) &&
         (ignores_taints || tolerates_hard_taints(tolerations, node.taints)) &&
         (ignores_cordons || !node.unschedulable || tolerates_cordon(tolerations)) &&
         std::ranges::all_of(volumes, reaches);
}

double Demand::Kind::most_in(const Amounts& room) const {
  double most = kMostPendingPods;
  for (std::size_t d = 0; d < size.size(); ++d) {
    if (size[d] > 0) most = std::min(most, room[d] / size[d]);
  }
  return std::floor(most);
}

Demand::Amounts Demand::least_size_of(const QueueEntry& entry, const Cluster& cluster) const {
  const Requests& requests = entry.pod->spec->requests;
  const bool gets_devices =
      entry.profile->runs(Plugin::kDynamicResources, Stage::kPreFilter) && filters_by(entry, Plugin::kDynamicResources);
  Amounts size;
  for (const std::string& name : std::span(dimensions).first(dimensions.size() - device_sorts.size())) {
    const bool is_checked = filters_by(entry, Plugin::kNodeResourcesFit) && !entry.profile->ignores(name) &&
                            (gets_devices || !device_sorts.sort_for(name));
    const std::int64_t amount = name == kPods ? 1 : std::min(requests.ask.amount(name), requests.held.amount(name));
    const double checked = is_checked ? static_cast<double>(amount) : 0;
    size.push_back(name == kGpuShares ? least_gpu_shares_of(entry) : checked);
  }
  for (const double each : device_sorts.taken_by(entry, cluster)) size.push_back(each);
  return size;
}

Demand::Demand(const Backlog& backlog) : device_sorts(backlog) {
  std::set<std::string, std::less<>> asked = {std::string(kCpu), std::string(kMemory), std::string(kPods)};
  const auto add_requests = [&](const Pod& pod) {
    pod.spec->requests.ask.for_each([&](std::string_view name, std::int64_t) { asked.emplace(name); });
    if (asks_in_annotations(*pod.spec)) asked.emplace(kGpuShares);
  };
  for (const QueueEntry& entry : backlog.queue()) add_requests(*entry.pod);
  for (const Workload& each : backlog.cluster().workloads) {
    if (each.kind == Workload::Kind::kDaemonSet) add_requests(each.pod);
  }
  dimensions.assign(asked.begin(), asked.end());
  dimensions.resize(asked.size() + device_sorts.size());
  add_policy_keys(backlog.cluster().catalog, topology_keys);
  const bool has_policy_keys = !topology_keys.empty();

  std::map<NodeRules, std::uint32_t> known_rules;
  for_each_like_run(backlog, [&](const QueueEntry& entry, PodIndex first, std::uint32_t count, const Mounts* mounts) {
    topology_keys.merge(topology_keys_of(entry, mounts));
    const auto [known, is_new] =
        kinds_by_key_.try_emplace(kind_key_of(entry, mounts, least_size_of(entry, backlog.cluster())), kinds.size());
    if (is_new) {
      const auto& [node_rules, size, exclusion, has_keys] = known->first;
      const std::uint32_t index = known_rules.try_emplace(node_rules, rules.size()).first->second;
      if (index == rules.size()) rules.push_back(node_rules);
      kinds.push_back({index, size, exclusion != Exclusion(), has_keys || has_policy_keys});
    }
    kinds[known->second].count += count;
    ranges.push_back({first, count, known->second});
    if (!entry.has_volumes) kinds_by_pod_[entry.pod] = known->second;
  });
}

std::vector<Demand::Range> Demand::ranges_in(const Backlog& backlog) const {
  std::vector<Range> found;
  for_each_like_run(backlog, [&](const QueueEntry& entry, PodIndex first, std::uint32_t count, const Mounts* mounts) {
    if (const auto same = kinds_by_pod_.find(entry.pod); same != kinds_by_pod_.end()) {
      found.push_back({first, count, same->second});
    } else if (const auto like =
                   kinds_by_key_.find(kind_key_of(entry, mounts, least_size_of(entry, backlog.cluster())));
               like != kinds_by_key_.end()) {
      found.push_back({first, count, like->second});
    }
  });
  return found;
}

Demand::Amounts Demand::room_on(const Node& node, std::span<const BoundPod> pods,
                                std::span<const Record> devices) const {
  Resources held;
  for (const BoundPod& each : pods) held += each.pod->spec->requests.held;
  const auto free_shares = [&] {
    const NodeGpus gpus = gpus_of(node);
    return RunningGpuPods(node, gpus, pods).room.free_milli() + kWholeGpu * gpus.further;
  };
  const DeviceSorts::Counts free_devices = device_sorts.free_on(node, devices);
  Amounts room;
  for (const std::string& name : std::span(dimensions).first(dimensions.size() - device_sorts.size())) {
    if (const auto sort = device_sorts.sort_for(name); sort && !node.allocatable.lists(name)) {
      room.push_back(free_devices[*sort]);
      continue;
    }
    const std::int64_t left = name == kGpuShares ? free_shares() : node.allocatable.amount(name) - held.amount(name);
    room.push_back(static_cast<double>(std::max<std::int64_t>(0, left)));
  }
  room.insert(room.end(), free_devices.begin(), free_devices.end());
  return room;
}

}  // namespace stowage::whatif
