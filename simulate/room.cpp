#include "simulate/room.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

namespace stowage::simulate {

constexpr std::int64_t kMostAmount = std::int64_t{1} << 52;

Needs::Needs(host::RunningCluster& cluster, std::span<const host::PodSort> sorts)
    : cluster_(cluster), without_topology_(sorts.size()) {
  std::set<std::string_view> names = {kCpu, kPods};
  for (const host::PodSort& sort : sorts) {
    if (!sort.is_ever_queued) continue;
    sort.replicas.pod->spec->requests.ask.for_each([&](std::string_view name, std::int64_t) { names.insert(name); });
  }
  resources_.assign(names.begin(), names.end());
  for (const host::PodSort& sort : sorts) held_.push_back(load_of(sort.replicas.pod->spec->requests.held));
  for (const Node& node : cluster.nodes()) {
    const Load& offer = offers_.emplace_back(load_of(node.allocatable));
    if (const auto* vast = std::ranges::find(offer, kMostAmount); vast != offer.end()) {
      throw InputError(fmt::format("Node {}: status.allocatable.{}: is past the limit of 4Pi for a simulation",
                                   node.name, resources_[vast - offer.begin()]));
    }
  }
}

Load Needs::load_of(const Resources& amounts) const {
  Load load;
  for (const std::string& resource : resources_) load.push_back(std::min(amounts.amount(resource), kMostAmount));
  return load;
}

Resources Needs::as_resources(const Load& load) const {
  Resources amounts;
  for (std::size_t i = 0; i < load.size(); ++i) {
    if (load[i] > 0) amounts.set(resources_[i], Thousandths{load[i]} * (resources_[i] == kCpu ? 1 : 1000));
  }
  return amounts;
}

const Need& Needs::of(host::SortId sort, const std::string& topology_key) {
  if (topology_key.empty() && without_topology_[sort] != nullptr) return *without_topology_[sort];
  Load amounts(resources_.size());
  for (const auto& [resource, amount] : cluster_.needs_of(sort)) {
    const std::size_t i = std::ranges::find(resources_, resource) - resources_.begin();
    amounts[i] = std::min(amount, held_[sort][i]);
  }
  const Need::Domains* domains = &domains_for(sort, topology_key);
  const Need need{static_cast<std::uint32_t>(needs_.size()), amounts, domains};
  const Need& known = needs_.try_emplace({amounts, domains}, need).first->second;
  if (topology_key.empty()) without_topology_[sort] = &known;
  return known;
}

const Need::Domains& Needs::domains_for(host::SortId sort, const std::string& topology_key) {
  const auto [entry, is_new] = domains_.try_emplace({cluster_.traits_of(sort).pod_class->statics, topology_key});
  Need::Domains& domains = entry->second;
  if (!is_new) return domains;
  const std::string everywhere;
  const auto value_on = [&](const Node& node) {
    return topology_key.empty() ? &everywhere : node.labels.find(topology_key);
  };
  std::map<std::string_view, std::int32_t> numbers;
  for (const Node& node : cluster_.nodes()) {
    if (const std::string* value = value_on(node)) numbers[*value];
  }
  domains.count = 0;
  for (auto& [value, number] : numbers) number = static_cast<std::int32_t>(domains.count++);
  for (NodeIndex node{}; node < offers_.size(); ++node) {
    const std::string* value = value_on(cluster_.nodes()[node]);
    domains.by_node.push_back(value != nullptr && cluster_.suits(sort, node) ? numbers.at(*value) : Need::kUnsuited);
  }
  return domains;
}

Room::Room(const Needs& needs) : width_(needs.resources().size()), nodes_(needs.node_count()) {
  for (NodeIndex node{}; node < nodes_; ++node)
    free_.insert(free_.end(), needs.offered_by(node).begin(), needs.offered_by(node).end());
}

void Room::take(NodeIndex node, const Load& load, std::int64_t times) {
  if (changed_.size() >= 2 * nodes_) {
    changed_.erase(changed_.begin(), changed_.begin() + static_cast<std::ptrdiff_t>(nodes_));
    changes_.erase(changes_.begin(), changes_.begin() + static_cast<std::ptrdiff_t>(2 * width_ * nodes_));
    changes_forgotten_ += nodes_;
  }
  std::int64_t* free = &free_[node * width_];
  changed_.push_back(node);
  changes_.insert(changes_.end(), free, free + width_);
  for (std::size_t i = 0; i < width_; ++i) free[i] -= times * load[i];
  changes_.insert(changes_.end(), free, free + width_);
}

std::span<const std::int64_t> Room::copies_of(const Need& need) {
  if (need.id >= tallies_.size()) tallies_.resize(need.id + 1);
  Tally& tally = tallies_[need.id];
  const std::vector<std::int32_t>& domain_of = need.domains->by_node;
  const std::uint64_t end = changes_forgotten_ + changed_.size();
  if (!std::exchange(tally.is_known, true) || 2 * (end - tally.changes_read) > nodes_) {
    tally.by_domain.assign(need.domains->count, 0);
    for (NodeIndex node{}; node < nodes_; ++node) {
      if (domain_of[node] != Need::kUnsuited) tally.by_domain[domain_of[node]] += need.copies_in(free_on(node));
    }
    tally.changes_read = end;
  }
  for (; tally.changes_read < end; ++tally.changes_read) {
    const std::size_t change = tally.changes_read - changes_forgotten_;
    const std::int32_t domain = domain_of[changed_[change]];
    const std::int64_t* before = &changes_[2 * width_ * change];
    if (domain != Need::kUnsuited) tally.by_domain[domain] += need.copies_in(before + width_) - need.copies_in(before);
  }
  return tally.by_domain;
}

bool Room::suffices_for(const Ask& ask) {
  for (const Ask::Part& part : ask.parts) copies_of(*part.need);
  for (std::size_t domain = 0; domain < ask.domain_count(); ++domain) {
    std::int64_t pods = 0;
    for (const auto& [need, count] : ask.parts) pods += std::min(count, tallies_[need->id].by_domain[domain]);
    if (pods >= ask.minimum) return true;
  }
  return false;
}

}  // namespace stowage::simulate
