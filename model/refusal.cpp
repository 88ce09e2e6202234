#include "model/refusal.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace stowage {
namespace {

std::string unavailable(std::size_t cluster_size, std::string_view why) {
  if (cluster_size == 0) return "no nodes available to schedule pods";
  return fmt::format("0/{} nodes are available: {}.", cluster_size, why);
}

}  // namespace

std::string_view describe(Refusal refusal) {
  constexpr std::array<std::string_view, kRefusalCount> kWords = {
      "node(s) didn't satisfy plugin(s) [NodeAffinity]",
      "node(s) were unschedulable",
      "node(s) had untolerated taint(s)",
      "node(s) didn't match scheduler-enforced node affinity",
      "node(s) didn't match Pod's node affinity/selector",
      "node(s) didn't have free ports for the requested pod ports",
      "node(s) didn't match pod topology spread constraints (missing required label)",
      "node(s) didn't match pod topology spread constraints",
      "node(s) didn't match pod affinity rules",
      "node(s) didn't match pod anti-affinity rules",
      "node(s) didn't satisfy existing pods anti-affinity rules",
  };
  return kWords.at(static_cast<std::size_t>(refusal));
}

std::string describe_shortage(std::string_view resource) {
  return resource == kPods ? "Too many pods" : fmt::format("Insufficient {}", resource);
}

void RefusalTally::add(std::string_view reason, std::int64_t nodes) {
  if (nodes == 0) return;
  auto entry = nodes_by_reason_.find(reason);
  if (entry == nodes_by_reason_.end()) entry = nodes_by_reason_.emplace(reason, 0).first;
  entry->second += nodes;
}

std::string RefusalTally::message(std::size_t cluster_size) const {
  std::vector<std::string> items;
  for (const auto& [reason, nodes] : nodes_by_reason_) items.push_back(fmt::format("{} {}", nodes, reason));
  std::ranges::sort(items);  // As text, so "10 ..." comes before "2 ...".
  return unavailable(cluster_size, fmt::to_string(fmt::join(items, ", ")));
}

std::string name_conflict_message(std::size_t cluster_size) {
  return unavailable(cluster_size, "pod affinity terms conflict");
}

std::string broken_plugin_message(Plugin plugin, Stage stage) {
  return fmt::format("SchedulerError: {} runs at {}", name_of(plugin),
                     stage == Stage::kFilter ? "filter but not at preFilter" : "score but not at preScore");
}

std::optional<std::string> scoring_error(const PodSpec& spec, const Profile& profile) {
  if (profile.plugins(Stage::kScore).empty()) return std::nullopt;
  const Requirement* bad = spec.node_affinity.bad_preference();
  if (bad != nullptr &&
      (profile.runs(Plugin::kNodeAffinity, Stage::kPreScore) || profile.runs(Plugin::kNodeAffinity, Stage::kScore))) {
    return fmt::format("SchedulerError: preferred node affinity compares {} with \"{}\", which is not an integer",
                       bad->key, fmt::join(bad->values, ","));
  }
  if (const auto broken = profile.first_broken(Stage::kScore)) return broken_plugin_message(*broken, Stage::kScore);
  return std::nullopt;
}

}  // namespace stowage
