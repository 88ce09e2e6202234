#include "whatif/confined_volumes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include <absl/container/flat_hash_map.h>

namespace stowage::whatif {
namespace {

class VolumeReach {
 public:
  VolumeReach(const std::vector<Node>& nodes, std::span<const std::uint32_t> domain_of)
      : nodes_(nodes), domain_of_(domain_of) {}

  /// `kNoDomain` unless it has nodes, and all of them are in one domain.
  std::uint32_t only_domain_of(const Volume& volume) {
    std::vector<std::string> zones;
    for (const std::string_view key : kVolumeZoneLabels) {
      const std::string* value = volume.labels.find(key);
      zones.push_back(value != nullptr ? *value : "");
    }
    const auto [known, is_new] = known_.try_emplace({volume.affinity, std::move(zones)});
    if (is_new) known->second = try_nodes(volume);
    return known->second;
  }

 private:
  std::uint32_t try_nodes(const Volume& volume) {
    std::optional<std::uint32_t> only;
    for (const NodeIndex node : candidates_for(volume)) {
      if (!volume.reaches(nodes_[node]) || !volume.is_in_zone_of(nodes_[node])) continue;
      if (std::exchange(only, domain_of_[node]).value_or(domain_of_[node]) != domain_of_[node]) return kNoDomain;
    }
    return only.value_or(kNoDomain);
  }

  /// A local volume names its node by a label, and there may be many such volumes.
  std::vector<NodeIndex> candidates_for(const Volume& volume) {
    std::vector<NodeIndex> candidates;
    if (volume.affinity.size() == 1 && volume.affinity.front().labels.size() == 1) {
      if (const Requirement& only = volume.affinity.front().labels.front(); only.op == Operator::kIn) {
        for (const std::string& value : only.values)
          std::ranges::copy(nodes_by_value(only.key)[value], std::back_inserter(candidates));
        return candidates;
      }
    }
    candidates.resize(nodes_.size());
    std::iota(candidates.begin(), candidates.end(), NodeIndex{});
    return candidates;
  }

  using NodesByValue = absl::flat_hash_map<std::string, std::vector<NodeIndex>>;

  NodesByValue& nodes_by_value(const std::string& key) {
    const auto [known, is_new] = by_label_.try_emplace(key);
    for (NodeIndex node{}; is_new && node < nodes_.size(); ++node) {
      if (const std::string* value = nodes_[node].labels.find(key)) known->second[*value].push_back(node);
    }
    return known->second;
  }

  const std::vector<Node>& nodes_;
  std::span<const std::uint32_t> domain_of_;
  std::map<std::string, NodesByValue> by_label_;
  std::map<std::pair<std::vector<NodeSelectorTerm>, std::vector<std::string>>, std::uint32_t> known_;
};

}  // namespace

std::vector<std::vector<std::string>> claims_confined_to_domains(const Cluster& cluster,
                                                                 std::span<const std::uint32_t> domain_of,
                                                                 std::size_t domains) {
  std::vector<std::vector<std::string>> claims(domains);
  VolumeReach reach(cluster.nodes, domain_of);
  cluster.catalog.for_each<Claim>([&](const Claim& claim) {
    const Volume* volume = cluster.catalog.find<Volume>(claim.spec.volume);
    const std::uint32_t domain = volume != nullptr ? reach.only_domain_of(*volume) : kNoDomain;
    if (domain != kNoDomain) claims[domain].push_back(claim.key);
  });
  for (std::vector<std::string>& each : claims) std::ranges::sort(each);
  return claims;
}

}  // namespace stowage::whatif
