// Why a pod is not placed, as codes and in kube-scheduler's words.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/profile.h"
#include "stowage/explanation.h"

namespace stowage {

inline constexpr std::size_t kRefusalCount = static_cast<std::size_t>(Refusal::kShortage) + 1;

inline Objection shortage_of(std::string_view resource) { return {Refusal::kShortage, std::string(resource)}; }
std::string describe(const Objection& objection);

/// Counts the nodes that refuse one pod.
class RefusalTally {
 public:
  void add(const Objection& objection, std::int64_t nodes = 1) {
    if (nodes != 0) nodes_by_objection_[objection] += nodes;
  }

  /// "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable."
  Explanation explain(std::size_t cluster_size) const;

 private:
  std::map<Objection, std::int64_t> nodes_by_objection_;
};

inline Explanation explain_gate() { return {Explanation::Kind::kGated, "SchedulingGated"}; }

/// For a pod whose required terms name no node that they agree on.
Explanation explain_name_conflict(std::size_t cluster_size);

/// For an attempt in which a node reached a plugin that `Profile::is_broken`.
Explanation explain_broken_plugin(Plugin plugin, Stage stage);

/// The error that ends an attempt as soon as it has two feasible nodes to score, if there is one.
std::optional<Explanation> scoring_error(const PodSpec& spec, const Profile& profile);

}  // namespace stowage
