#pragma once

#include <optional>
#include <span>

#include "host/pod_sets.h"

namespace stowage::host {

/// For an answer about each node that like pods share: says which nodes' answers may no longer hold for the next pod.
class Revisions {
 public:
  /// In a log, this stands for all nodes.
  static constexpr kernels::NodeId kEveryNode = kernels::kNoNode;

  /// Appends the log's new nodes, those that are `peculiar` to this pod, and those that were to the last one. Returns
  /// false if all nodes must be looked at instead.
  bool collect(std::span<const kernels::NodeId> log, std::span<const kernels::NodeId> peculiar,
               std::vector<kernels::NodeId>& nodes) {
    const std::span<const kernels::NodeId> news = log.subspan(read_.value_or(log.size()));
    const bool is_first = !std::exchange(read_, log.size());
    nodes.insert(nodes.end(), news.begin(), news.end());
    nodes.insert(nodes.end(), peculiar_.begin(), peculiar_.end());
    nodes.insert(nodes.end(), peculiar.begin(), peculiar.end());
    peculiar_.assign(peculiar.begin(), peculiar.end());
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return !is_first && (nodes.empty() || nodes.back() != kEveryNode);
  }

 private:
  std::optional<std::size_t> read_;
  std::vector<kernels::NodeId> peculiar_;
};

/// The nodes that are closed to a class's next pod by attach limits, waiting claims, disks or nominated pods. It is a
/// `PodSet` with one member on each of them, so views follow it as they follow taken ports.
struct Barrier {
  PodSet* closed = nullptr;
  std::vector<bool> is_closed;
  std::uint32_t signature = 0;  ///< Of the last pod's volumes.
  Revisions revisions;

  void set(kernels::NodeId node, bool closes) {
    if (is_closed[node] != closes) closed->add(node, closes ? 1 : -1);
    is_closed[node] = closes;
  }
};

}  // namespace stowage::host
