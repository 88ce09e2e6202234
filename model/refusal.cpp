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

Explanation scheduler_error(const std::string& what) {
  return {Explanation::Kind::kSchedulerError, "SchedulerError: " + what};
}

}  // namespace

std::string describe(const Objection& objection) {
  if (objection == shortage_of(kPods)) return "Too many pods";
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
      "Insufficient ",
      "node(s) had no available disk",
      "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another "
      "pod",
      "node(s) exceed max volume count",
      "node(s) didn't match PersistentVolume's node affinity",
      "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
      "node(s) didn't find available persistent volumes to bind",
      "node(s) did not have enough free storage",
      "node(s) had no available volume zone",
      "node(s) were outside the gang's topology domain",
      "node(s) were not in queue ",
      "node(s) had no free slot in queue ",
      "node(s) were closed to queue ",
      "node(s) were at the limit of ",
      "node(s) were booked for ",
  };
  return std::string(kWords.at(static_cast<std::size_t>(objection.refusal))) + objection.resource;
}

bool might_yield_to_eviction(Refusal refusal) {
  using enum Refusal;
  constexpr std::array kYielding = {kPorts,        kSpreadSkew, kPodAntiAffinity, kExistingAntiAffinity,
                                    kDiskConflict, kClaimInUse, kVolumeLimit};
  return std::ranges::count(kYielding, refusal) > 0;
}

Explanation RefusalTally::explain(std::size_t cluster_size) const {
  // Sorted as text, so "10 ..." comes before "2 ...".
  std::map<std::string, std::pair<Objection, std::int64_t>> items;
  for (const auto& each : nodes_by_objection_) {
    if (each.second != 0) items.emplace(fmt::format("{} {}", each.second, describe(each.first)), each);
  }
  Explanation explanation;
  for (const auto& [text, count] : items) {
    explanation.text.append(explanation.text.empty() ? "" : ", ").append(text);
    explanation.nodes_by_objection.push_back(count);
  }
  explanation.text = unavailable(cluster_size, explanation.text);
  return explanation;
}

Explanation explain_rejection(std::size_t cluster_size, std::string_view why) {
  return {Explanation::Kind::kRejected, unavailable(cluster_size, why)};
}

Explanation explain_broken_plugin(Plugin plugin, Stage stage) {
  return scheduler_error(
      fmt::format("{} runs at {}", name_of(plugin),
                  stage == Stage::kFilter ? "filter but not at preFilter" : "score but not at preScore"));
}

std::optional<Explanation> scoring_error(const PodSpec& spec, const Profile& profile) {
  if (profile.plugins(Stage::kScore).empty()) return std::nullopt;
  const Requirement* bad = spec.node_affinity.bad_preference();
  if (bad != nullptr &&
      (profile.runs(Plugin::kNodeAffinity, Stage::kPreScore) || profile.runs(Plugin::kNodeAffinity, Stage::kScore))) {
    return scheduler_error(fmt::format("preferred node affinity compares {} with \"{}\", which is not an integer",
                                       bad->key, fmt::join(bad->values, ",")));
  }
  if (const auto broken = profile.first_broken(Stage::kScore)) return explain_broken_plugin(*broken, Stage::kScore);
  return std::nullopt;
}

}  // namespace stowage
