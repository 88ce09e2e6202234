#include "host/rules/devices/demand.h"

namespace stowage::host {

DeviceDemand::DeviceDemand(const std::vector<const DeviceClaimSpec*>& claims, const PodDevices& devices,
                           const NodeTable& nodes, const DeviceInventory& inventory)
    : nodes_(nodes), inventory_(inventory), goals_{Goal{claims}, Goal{claims}} {
  if (!devices.extended) return;
  goals_[1].claims.push_back(&devices.extended->spec);
  needs_extended_claim_.resize(nodes.rows());
  nodes.for_each([&](NodeId row, const Node& node) {
    needs_extended_claim_[row] = devices.extended->is_needed_on(node, !devices.claims.empty());
  });
}

void DeviceDemand::catch_up(DeviceKinds& kinds) {
  const std::span<const NodeId> log = inventory_.log();
  const std::optional<std::size_t> read = std::exchange(log_read_, log.size());
  const bool follows = read && log.size() - *read < nodes_.node_count();
  for (const NodeId node : follows ? log.subspan(*read) : std::span<const NodeId>(nodes_.occupied_rows())) {
    Goal& goal = goals_[goal_on(node)];
    const DeviceStock* stock = inventory_.site_of(node).stock;
    const auto [known, is_new] = goal.answers.try_emplace(stock);
    if (is_new) known->second = search_stock(goal.claims, *stock, kinds);
    if (known->second.fault) {
      failing_.emplace(nodes_[node].name, node);
    } else if (!failing_.empty()) {
      failing_.erase(nodes_[node].name);
    }
  }
}

}  // namespace stowage::host
