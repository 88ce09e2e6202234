#include "whatif/consolidation/census.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "controlplane/admission.h"
#include "controlplane/replacement.h"

namespace stowage::whatif::consolidation {
namespace {

bool have_all_filters(const std::vector<Profile>& profiles, std::initializer_list<Plugin> plugins) {
  return std::ranges::all_of(profiles, [&](const Profile& profile) {
    return std::ranges::all_of(plugins, [&](Plugin plugin) { return profile.runs(plugin, Stage::kFilter); });
  });
}

std::vector<Census::Column> find_columns(const Rehearsal& cluster) {
  std::set<std::string_view> offered;
  for (const Node& node : cluster.nodes())
    node.allocatable.for_each([&](std::string_view name, std::int64_t) { offered.insert(name); });
  const std::vector<Profile>& profiles = cluster.input().profiles;
  const bool has_device_classes = cluster.cluster().catalog.has_any<DeviceClass>();  // They may provide a resource.
  std::vector<Census::Column> columns;
  for (const std::string_view name : offered) {
    const auto overlooks = [&](const Profile& profile) { return profile.ignores(name); };
    columns.push_back({std::string(name), have_all_filters(profiles, {Plugin::kNodeResourcesFit}) &&
                                              std::ranges::none_of(profiles, overlooks) &&
                                              !(has_device_classes && is_extended_resource(name))});
  }
  return columns;
}

/// Works out the demands of the pods' replacements, and the territories.
class DemandFinder {
 public:
  DemandFinder(const Rehearsal& cluster, Census& census)
      : cluster_(cluster),
        census_(census),
        has_node_filters_(have_all_filters(
            cluster.input().profiles,
            {Plugin::kNodeAffinity, Plugin::kTaintToleration, Plugin::kNodeUnschedulable, Plugin::kVolumeBinding})),
        has_pod_filters_(have_all_filters(cluster.input().profiles, {Plugin::kInterPodAffinity, Plugin::kNodePorts}) &&
                         std::ranges::all_of(cluster.nodes(),
                                             [](const Node& node) { return node.labels.contains(kHostnameLabel); })) {
    census.territories.emplace_back().has.resize(cluster.nodes().size());
  }

  std::uint32_t demand_of(Rehearsal::Slot slot) {
    const BoundPod& bound = cluster_.bound_pods()[slot];
    const Pod& pod = *bound.pod;
    const Workload* workload = template_for(pod, cluster_.owners());
    const bool is_like_its_siblings = workload != nullptr && !pod.volumes;
    const auto known = is_like_its_siblings ? by_template_.find(workload) : by_template_.end();
    const Known found = known != by_template_.end() ? known->second : add_demand(pod, workload);
    if (is_like_its_siblings) by_template_.emplace(workload, found);
    if (found.rivals != nullptr && is_among(found.rivals->first, pod)) {
      found.rivals->second.nodes.insert(bound.node);
      found.rivals->second.workload = cluster_.lineage_of(slot).workload;
    }
    return found.demand;
  }

  void finish() {
    std::vector<Territory>& territories = census_.territories;
    for (const Territory& territory : std::span(territories).subspan(1)) {
      for (const NodeIndex node : territory.nodes) territories.front().has[node] = true;
    }
    for (NodeIndex node{}; node < census_.machines.size(); ++node) {
      if (territories.front().has[node]) territories.front().nodes.push_back(node);
    }
    for (std::uint32_t territory = 0; territory < territories.size(); ++territory) {
      for (const NodeIndex node : territories[territory].nodes) census_.machines[node].territories.push_back(territory);
    }
    for (std::uint32_t territory = 0; territory < territories.size(); ++territory) find_wider_ones(territory);
    for (const auto& [exclusion, rivals] : rivals_) {
      Territory& territory = territories[exclusion.territory];
      const std::size_t hosts =
          std::ranges::count_if(rivals.nodes, [&](NodeIndex node) { return territory.has[node]; });
      if (hosts > territory.hosts_needed)
        std::tie(territory.hosts_needed, territory.needs_hosts) = std::pair(hosts, rivals.workload);
    }
  }

 private:
  /// A rule by which no two pods of some set share a node: a host port, or else anti-affinity.
  struct Exclusion {
    std::uint32_t territory = 0;
    std::optional<HostPort> port;
    std::string ns;
    LabelSelector selector;

    auto operator<=>(const Exclusion&) const = default;
  };

  struct Rivals {
    std::set<NodeIndex> nodes;
    Availability::WorkloadId workload = 0;
  };

  struct Known {
    std::uint32_t demand = 0;
    std::pair<const Exclusion, Rivals>* rivals = nullptr;
  };

  static bool is_among(const Exclusion& exclusion, const Pod& pod) {
    return exclusion.port ? std::ranges::count(pod.spec->ports, *exclusion.port) > 0
                          : exclusion.selector.matches(pod.labels);
  }

  Known add_demand(const Pod& running, const Workload* workload) {
    const Cluster& cluster = cluster_.cluster();
    const std::optional<Pod> admitted =
        workload == nullptr
            ? std::nullopt
            : admit(workload->pod, cluster.catalog,
                    {.default_tolerations = true, .extended_resources = cluster.tolerates_extended_resources})
                  .pod;
    const Pod& fresh = admitted ? *admitted : workload != nullptr ? workload->pod : running;
    const bool is_scheduled = workload == nullptr || workload->pod.node_name.empty();
    Resources request = fresh.spec->requests.ask;
    request.pods = 1;
    Demand demand{territory_of(is_scheduled && has_node_filters_ ? reach_of(fresh, running) : Reach{true}),
                  census_.sizes_of(request)};
    Known known{static_cast<std::uint32_t>(census_.demands.size())};
    if (auto exclusion = is_scheduled && has_pod_filters_ ? exclusion_of(fresh, demand.territory) : std::nullopt)
      known.rivals = &*rivals_.try_emplace(*std::move(exclusion)).first;
    demand.excludes_its_like = known.rivals != nullptr;
    for (const SpreadConstraint& each : fresh.spec->spread) {
      if (each.hard && each.topology_key != kHostnameLabel) demand.spread_key = each.topology_key;
    }
    census_.demands.push_back(std::move(demand));
    return known;
  }

  Reach reach_of(const Pod& fresh, const Pod& running) const {
    Reach reach{.affinity = fresh.spec->node_affinity, .tolerations = fresh.spec->tolerations};
    reach.affinity.preferred.clear();
    for (const ClaimUse& use : fresh.volumes ? std::span(fresh.volumes->claims) : std::span<const ClaimUse>()) {
      if (use.source == ClaimUse::Source::kEphemeral) continue;
      const Volume* volume = volume_of(use, running, cluster_.cluster().catalog);
      if (volume != nullptr && !volume->affinity.empty()) reach.volumes.push_back(volume->affinity);
    }
    return reach;
  }

  static std::optional<Exclusion> exclusion_of(const Pod& pod, std::uint32_t territory) {
    if (!pod.spec->ports.empty()) return Exclusion{territory, pod.spec->ports.front()};
    for (const PodAffinityTerm& term : pod.spec->affinity) {
      const bool is_of_own_namespace =
          term.namespaces.empty() ? !term.namespace_selector : std::ranges::count(term.namespaces, pod.ns) > 0;
      if (term.kind == PodAffinityTerm::Kind::kRequiredAnti && term.topology_key == kHostnameLabel &&
          is_of_own_namespace && term.match_label_keys.empty() && term.mismatch_label_keys.empty() && term.selector &&
          term.selector->matches(pod.labels))
        return Exclusion{territory, std::nullopt, pod.ns, *term.selector};
    }
    return std::nullopt;
  }

  std::uint32_t territory_of(Reach reach) {
    if (const auto known = by_reach_.find(reach); known != by_reach_.end()) return known->second;
    Territory fresh;
    for (NodeIndex node{}; node < cluster_.nodes().size(); ++node) {
      fresh.has.push_back(reach.admits(cluster_.nodes()[node]));
      if (fresh.has.back()) fresh.nodes.push_back(node);
    }
    const auto [entry, is_new] = by_nodes_.try_emplace(fresh.has, census_.territories.size());
    if (is_new) census_.territories.push_back(std::move(fresh));
    census_.territories[entry->second].reaches.push_back(reach);
    return by_reach_[std::move(reach)] = entry->second;
  }

  void find_wider_ones(std::uint32_t index) {
    Territory& territory = census_.territories[index];
    if (territory.nodes.empty() || index == 0) {
      territory.within = index == 0 ? std::vector{0U} : std::vector{0U, index};
      return;
    }
    for (const std::uint32_t other : census_.machines[territory.nodes.front()].territories) {
      if (std::ranges::all_of(territory.nodes, [&](NodeIndex node) { return census_.territories[other].has[node]; }))
        territory.within.push_back(other);
    }
  }

  const Rehearsal& cluster_;
  Census& census_;
  bool has_node_filters_;
  bool has_pod_filters_;
  absl::flat_hash_map<const Workload*, Known> by_template_;
  std::map<Reach, std::uint32_t> by_reach_;
  absl::flat_hash_map<std::vector<bool>, std::uint32_t> by_nodes_;
  std::map<Exclusion, Rivals> rivals_;
};

}  // namespace

bool Reach::admits(const Node& node) const {
  const auto reaches = [&](const std::vector<NodeSelectorTerm>& terms) {
    return Volume{.affinity = terms}.reaches(node);
  };
  return is_unlimited ||
         (affinity.allows(node) && tolerates_hard_taints(tolerations, node.taints) &&
          (!node.unschedulable || tolerates_cordon(tolerations)) && std::ranges::all_of(volumes, reaches));
}

bool Territory::admits(const Node& new_node) const {
  return reaches.empty() || std::ranges::any_of(reaches, [&](const Reach& each) { return each.admits(new_node); });
}

Census::Census(const Rehearsal& cluster, const Prices& prices, std::vector<std::optional<Stay>> blockers)
    : columns(find_columns(cluster)), demand_of_workload(cluster.availability().running().size()) {
  DemandFinder finder(cluster, *this);
  for (NodeIndex index{}; index < cluster.nodes().size(); ++index) {
    const Node& node = cluster.nodes()[index];
    Machine machine{.cost = prices.of(node), .allocatable = sizes_of(node.allocatable)};
    machine.blocker = std::move(blockers[index]);
    if (!machine.blocker && machine.cost == 0) machine.blocker = Stay{Stay::Kind::kFree, "It costs nothing."};
    Resources held;
    Resources own;
    for (const Rehearsal::Slot slot : cluster.bound_pods().on(index)) {
      const Pod& pod = *cluster.bound_pods()[slot].pod;
      if (pod.terminating) continue;
      held += pod.spec->requests.held;
      if (!moves_in_a_drain(pod)) {
        own += pod.spec->requests.held;
        continue;
      }
      Mover& mover = machine.movers.emplace_back(Mover{slot});
      if (!pod.owner.kind.empty())
        mover.demand = demand_of_workload[cluster.lineage_of(slot).workload] = finder.demand_of(slot);
    }
    machine.own = sizes_of(own);
    machine.free = sizes_of(held);
    for (std::size_t column = 0; column < columns.size(); ++column)
      machine.free[column] = std::max(0.0, machine.allocatable[column] - machine.free[column]);
    machines.push_back(std::move(machine));
  }
  finder.finish();
}

Sizes Census::sizes_of(const Resources& resources) const {
  Sizes sizes;
  sizes.reserve(columns.size());
  for (const Column& column : columns) sizes.push_back(static_cast<double>(resources.amount(column.resource)));
  return sizes;
}

double Census::cost() const {
  double sum = 0;
  for (const Machine& machine : machines) sum += machine.cost;
  return sum;
}

std::size_t Census::movers() const {
  std::size_t sum = 0;
  for (const Machine& machine : machines) sum += machine.movers.size();
  return sum;
}

}  // namespace stowage::whatif::consolidation
