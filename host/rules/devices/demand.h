#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "controlplane/resource_claims.h"
#include "host/rules/devices/inventory.h"
#include "host/rules/devices/search.h"

namespace stowage::host {

/// What some pods have yet to be allocated, and each node's answer to it. There is one search for each distinct stock.
class DeviceDemand {
 public:
  /// `devices` gives any claim for extended resources. The arguments must outlive it.
  DeviceDemand(const std::vector<const DeviceClaimSpec*>& claims, const PodDevices& devices, const NodeTable& nodes,
               const DeviceInventory& inventory);

  /// After any change to the inventory, this must come before the other calls.
  void catch_up(DeviceKinds& kinds);

  /// Several threads may call this at once.
  const DeviceAnswer& answer_on(NodeId node) const {
    return goals_[goal_on(node)].answers.find(inventory_.site_of(node).stock)->second;
  }
  /// How many claims are searched for there.
  std::size_t claims_on(NodeId node) const { return goals_[goal_on(node)].claims.size(); }
  /// Those on which the search ends with an error, by name.
  const std::map<std::string_view, NodeId>& failing_nodes() const { return failing_; }

 private:
  struct Goal {
    std::vector<const DeviceClaimSpec*> claims;
    absl::node_hash_map<const DeviceStock*, DeviceAnswer> answers;
  };

  std::size_t goal_on(NodeId node) const {
    return !needs_extended_claim_.empty() && needs_extended_claim_[node] ? 1 : 0;
  }

  const NodeTable& nodes_;
  const DeviceInventory& inventory_;
  std::array<Goal, 2> goals_;               ///< Without the claim for extended resources, and with it.
  std::vector<bool> needs_extended_claim_;  ///< By row. Empty if the pods have none.
  std::map<std::string_view, NodeId> failing_;
  std::optional<std::size_t> log_read_;
};

}  // namespace stowage::host
