// What `survive` and `upgrade` have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "whatif/rehearsal.h"

namespace stowage::whatif {

struct DisruptionOptions {
  RehearsalOptions rehearsal;
  bool settles = false;      ///< The pending pods are placed first, and those that fit count as running.
  bool lists_moves = false;  ///< The answer also has the pods that are placed again.
  /// Called now and then with the work done, and all of it. May be empty.
  std::function<void(std::uint64_t, std::uint64_t)> report_progress;
};

/// What has been done with the pods that are pending in the input.
struct PendingPods {
  std::uint64_t count = 0;
  bool are_placed_first = false;
  std::uint64_t placed = 0;  ///< If they are placed first.
  bool count_as_running = false;

  static PendingPods place_first(Rehearsal& cluster, bool count_as_running, Warnings& warnings);
};

/// Manifests that are not applied yet would pass any disruption, since only running pods count.
void warn_if_no_pod_runs(const Cluster& cluster, const DisruptionOptions& options, Warnings& warnings);

/// The nodes that have one value of a label.
struct NodeGroup {
  std::string name;
  std::vector<std::string> nodes;  ///< Sorted.
};

/// In order of name. Tells the user of the nodes that lack the label, and throws InputError if all do.
std::vector<NodeGroup> group_nodes(const std::vector<Node>& nodes, const std::string& label, std::string_view flag,
                                   Warnings& warnings);

}  // namespace stowage::whatif
