#include "whatif/consolidation/substitutes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace stowage::whatif::consolidation {
namespace {

using Keys = std::set<std::string, std::less<>>;

/// A new node has these as the old one does, whether or not a pod says so: an image may run on only one architecture.
constexpr std::array<std::string_view, 4> kSharedLabels = {kZoneLabel, kArchLabel, kOsLabel, kNodePoolLabel};

/// Whether the label tells what machine a node is, so that another type cannot be given it.
bool describes_hardware(std::string_view key) {
  constexpr std::array<std::string_view, 14> kWords = {
      "instance", "machine", "sku",          "gpu",           "accelerator",      "nvidia.com/",   "amd.com/",
      "spot",     "preempt", "capacityType", "capacity-type", "scalesetpriority", "feature.node.", "local-ssd"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return key.find(word) != std::string_view::npos; });
}

void add_keys(const std::vector<NodeSelectorTerm>& terms, Keys& keys) {
  for (const NodeSelectorTerm& term : terms) {
    for (const Requirement& each : term.labels) keys.insert(each.key);
  }
}

void add_keys(const PodSpec& spec, Keys& keys) {
  for (const auto& label : spec.node_affinity.selector) keys.insert(label.first);
  add_keys(spec.node_affinity.required, keys);
  for (const PreferredNodeTerm& each : spec.node_affinity.preferred) add_keys({each.term}, keys);
  for (const SpreadConstraint& each : spec.spread) keys.insert(each.topology_key);
  for (const PodAffinityTerm& each : spec.affinity) keys.insert(each.topology_key);
}

/// The labels that some rule reads, and that a new node can be given.
Keys keys_to_pass_on(const Cluster& cluster, const std::string& label) {
  Keys keys{label};
  for (const Pod& pod : cluster.pods) add_keys(*pod.spec, keys);
  for (const Workload& workload : cluster.workloads) add_keys(*workload.pod.spec, keys);
  cluster.catalog.for_each<Volume>([&](const Volume& volume) { add_keys(volume.affinity, keys); });
  std::erase_if(keys, [](const std::string& key) { return key == kHostnameLabel || describes_hardware(key); });
  for (const std::string_view key : kSharedLabels) keys.emplace(key);
  return keys;
}

using LabelSet = std::set<std::pair<std::string, std::string>>;

/// The labels by which a volume reaches one node alone, other than its zone or region. The data is on that machine.
LabelSet labels_of_local_volumes(const Rehearsal& cluster) {
  Keys keys;
  cluster.cluster().catalog.for_each<Volume>([&](const Volume& volume) { add_keys(volume.affinity, keys); });
  for (const std::string_view key : kSharedLabels) keys.erase(std::string(key));
  LabelSet local;
  LabelSet seen;
  for (const Node& node : cluster.nodes()) {
    for (const auto& [key, value] : node.labels) {
      if (!keys.contains(key) || value == zone_of(node) || value == region_of(node)) continue;
      if (seen.emplace(key, value).second) {
        local.emplace(key, value);
      } else {
        local.erase({key, value});
      }
    }
  }
  return local;
}

struct Group {
  Labels labels;
  std::vector<Taint> taints;

  auto operator<=>(const Group&) const = default;
};

/// Nothing if the offer has other values for the group's labels. Its NodePool decides the rest, if it has one.
std::optional<Substitute> stand_in(const Offer& offer, const Group& group) {
  Labels inherited;
  for (const auto& [key, value] : group.labels) {
    const std::string* own = offer.shape.labels.find(key);
    if (own != nullptr && *own != value) return std::nullopt;
    const bool is_shared = std::ranges::count(kSharedLabels, key) > 0;
    if (own == nullptr && (!offer.pool || is_shared)) inherited.set(key, value);
  }
  Substitute substitute{&offer, std::move(inherited), {offer.shape}};
  Node& shape = substitute.pattern.shape;
  for (const auto& [key, value] : substitute.inherited) shape.labels.set(key, value);
  for (const Taint& taint : offer.pool ? std::span<const Taint>() : std::span(group.taints)) {
    if (std::ranges::count(shape.taints, taint) == 0) shape.taints.push_back(taint);
  }
  return substitute;
}

/// Keeps, of those that the group's pods may use, the best value in each range of sizes.
void keep_best_buys(const Census& census, std::span<const NodeIndex> nodes, std::vector<Substitute>& choices) {
  Sizes load(census.columns.size());
  std::set<std::uint32_t> territories;
  for (const NodeIndex node : nodes) {
    for (const Census::Mover& mover : census.machines[node].movers) {
      if (!mover.demand) continue;
      const Demand& demand = census.demands[*mover.demand];
      territories.insert(demand.territory);
      for (std::size_t column = 0; column < load.size(); ++column) load[column] += demand.request[column];
    }
  }
  const Sizes& own = census.machines[nodes.front()].own;
  std::map<int, std::pair<std::pair<std::ptrdiff_t, double>, Substitute*>> best;
  for (Substitute& each : choices) {
    const Sizes allocatable = census.sizes_of(each.pattern.shape.allocatable);
    double share = std::numeric_limits<double>::infinity();
    for (std::size_t column = 0; column < load.size(); ++column) {
      if (load[column] > 0) share = std::min(share, (allocatable[column] - own[column]) / load[column]);
    }
    if (share <= 0 || std::isinf(share)) continue;
    const std::pair demerit(
        std::ranges::count_if(territories, [&](auto id) { return !census.territories[id].admits(each.pattern.shape); }),
        each.offer->price / share);
    auto& known = best.try_emplace(std::ilogb(share), demerit, &each).first->second;
    if (demerit < known.first) known = {demerit, &each};
  }
  std::vector<Substitute> kept;
  kept.reserve(best.size());
  for (const auto& each : best) kept.push_back(std::move(*each.second.second));
  choices = std::move(kept);
}

/// Under the name of `model`, it also gets that node's static pods and volume limits.
void complete(Substitute& substitute, const Node& model, Rehearsal& cluster, const Census& census, Warnings& warnings) {
  Node shape = std::move(substitute.pattern.shape);
  shape.name = model.name;
  substitute.pattern = cluster.factory().like(std::move(shape), warnings);
  substitute.pattern.devices = {};  // Those are the model's hardware.
  Resources own;
  for (const Pod* pod : substitute.pattern.daemons) own += pod->spec->requests.held;
  substitute.allocatable = census.sizes_of(substitute.pattern.shape.allocatable);
  substitute.free = census.sizes_of(own);
  for (std::size_t column = 0; column < census.columns.size(); ++column)
    substitute.free[column] = std::max(0.0, substitute.allocatable[column] - substitute.free[column]);
  const Node copy = substitute.pattern.copy_named(substitute.offer->name);
  for (std::uint32_t territory = 0; territory < census.territories.size(); ++territory) {
    if (census.territories[territory].admits(copy)) substitute.territories.push_back(territory);
  }
}

}  // namespace

Substitutes::Substitutes(Rehearsal& cluster, const Census& census, const Market& market, const std::string& label,
                         Warnings& warnings) {
  const Keys keys = keys_to_pass_on(cluster.cluster(), label);
  const LabelSet local = labels_of_local_volumes(cluster);
  std::map<Group, std::uint32_t> numbers;
  std::vector<std::vector<NodeIndex>> members;
  for (NodeIndex index{}; index < census.machines.size(); ++index) {
    const Node& node = cluster.nodes()[index];
    Group group{.taints = node.taints};
    std::erase_if(group.taints, is_passing);
    for (const auto& [key, value] : node.labels) {
      if (keys.contains(key) && value != node.name && !local.contains({key, value})) group.labels.set(key, value);
    }
    group_of_.push_back(numbers.try_emplace(std::move(group), numbers.size()).first->second);
    members.resize(numbers.size());
    if (!census.machines[index].blocker) members[group_of_.back()].push_back(index);
  }

  constexpr std::size_t kFewChoices = 8;
  by_group_.resize(numbers.size());
  Warnings ignored;  // They are about DaemonSet pods that do not fit, and such a shape is left out.
  for (const auto& [group, number] : numbers) {
    if (members[number].empty()) continue;
    std::vector<Substitute> choices;
    for (const Offer& offer : market.offers()) {
      if (auto substitute = stand_in(offer, group)) choices.push_back(*std::move(substitute));
    }
    const Node& model = cluster.nodes()[members[number].front()];
    if (choices.empty())
      warnings.inform("the catalog has nothing with the zone, architecture and labels of nodes like these", model.name);
    if (choices.size() > kFewChoices) {
      keep_best_buys(census, members[number], choices);
      are_complete_ = false;
    }
    for (Substitute& each : choices) {
      complete(each, model, cluster, census, ignored);
      if (!each.pattern.misfits.empty()) continue;
      by_group_[number].push_back(static_cast<std::uint32_t>(all_.size()));
      all_.push_back(std::move(each));
    }
  }
}

}  // namespace stowage::whatif::consolidation
