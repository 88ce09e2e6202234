#include "model/refusal.h"

#include <algorithm>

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

std::string fill_in(std::string_view RefusalTraits::*words, const Objection& objection, std::string_view if_of_pods) {
  if (objection == shortage_of(kPods)) return std::string(if_of_pods);
  return fmt::format(fmt::runtime(traits_of(objection.refusal).*words), objection.resource);
}

static_assert(std::ranges::all_of(kRefusals, [](const auto& row) { return &traits_of(row.refusal) == &row; }),
              "The rows must be in the order of Refusal.");

}  // namespace

int wire_code_of(Explanation::Kind kind) {
  switch (kind) {
    case Explanation::Kind::kNoFeasibleNode: return 1;
    case Explanation::Kind::kRejected: return 2;
    case Explanation::Kind::kGated: return 3;
    case Explanation::Kind::kSchedulerError: return 4;
    case Explanation::Kind::kNotQueued: return 5;
    case Explanation::Kind::kGang: return 6;
    case Explanation::Kind::kUnsupported: return 7;
    case Explanation::Kind::kPolicy: return 8;
  }
  return 0;
}

std::string describe(const Objection& objection) {
  return fill_in(&RefusalTraits::of_nodes, objection, "Too many pods");
}

std::string describe_for_one_node(const Objection& objection) {
  return fill_in(&RefusalTraits::of_one_node, objection, "Too many pods");
}

std::string describe_what_runs_out(const Objection& objection) {
  return fill_in(&RefusalTraits::runs_out, objection, "the nodes' limit on pods");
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

Explanation explain_filter_error(Plugin plugin, std::string_view error) {
  return {Explanation::Kind::kSchedulerError, fmt::format(R"(running "{}" filter plugin: {})", name_of(plugin), error)};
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
