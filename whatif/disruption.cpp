#include "whatif/disruption.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace stowage::whatif {
namespace {

/// A label whose key holds the text, since users write "zone" for topology.kubernetes.io/zone.
std::string suggest_label(const std::vector<Node>& nodes, const std::string& text) {
  for (const Node& node : nodes) {
    if (node.labels.contains(kZoneLabel) && kZoneLabel.ends_with('/' + text)) return std::string(kZoneLabel);
    for (const auto& [key, value] : node.labels) {
      if (!text.empty() && key.find(text) != std::string::npos) return key;
    }
  }
  return {};
}

}  // namespace

PendingPods PendingPods::place_first(Rehearsal& cluster, bool count_as_running, Warnings& warnings) {
  PendingPods pending{.count = cluster.pending_pods(), .are_placed_first = true, .count_as_running = count_as_running};
  pending.placed = cluster.settle(count_as_running, warnings);
  return pending;
}

void warn_if_no_pod_runs(const Cluster& cluster, const DisruptionOptions& options, Warnings& warnings) {
  const auto runs = [](const Pod& pod) { return !pod.node_name.empty() && !pod.finished; };
  if (options.settles || std::ranges::any_of(cluster.pods, runs)) return;
  warnings.inform("no pod is running, so none is tested; --settle places the pending pods first, and counts them");
}

std::vector<NodeGroup> group_nodes(const std::vector<Node>& nodes, const std::string& label, std::string_view flag,
                                   Warnings& warnings) {
  std::map<std::string, std::vector<std::string>> by_value;
  for (const Node& node : nodes) {
    if (const std::string* value = node.labels.find(label)) {
      by_value[*value].push_back(node.name);
    } else {
      warnings.inform(fmt::format("these nodes lack the label of {}, and stay as they are", flag), node.name);
    }
  }
  if (by_value.empty()) {
    const std::string other = suggest_label(nodes, label);
    throw InputError(fmt::format("{}: no node has the label {}{}", flag, in_quotes(label),
                                 other.empty() ? "" : fmt::format("; did you mean {}?", printable(other))));
  }
  std::vector<NodeGroup> groups;
  for (auto& [value, names] : by_value) {
    std::ranges::sort(names);
    groups.push_back({value, std::move(names)});
  }
  return groups;
}

}  // namespace stowage::whatif
