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

inline constexpr std::size_t kRefusalCount = static_cast<std::size_t>(Refusal::kBooked) + 1;

inline Objection shortage_of(std::string_view resource) { return {Refusal::kShortage, std::string(resource)}; }
std::string describe(const Objection& objection);

/// Whether evicting pods from the node might lift it. That of a shortage depends on the node's size.
bool might_yield_to_eviction(Refusal refusal);

/// What one filter holds against a node. Only VolumeBinding gives two reasons.
using Refusals = absl::InlinedVector<Refusal, 2>;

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

inline Explanation explain_resource_claims() {
  return {Explanation::Kind::kUnsupported, "Unsupported: the pod has resourceClaims, which stowage cannot allocate."};
}

/// For a pod that a plugin turns away before any node is looked at.
Explanation explain_rejection(std::size_t cluster_size, std::string_view why);

/// The rejection of a pod whose required terms name no node that they agree on.
inline constexpr std::string_view kNameConflict = "pod affinity terms conflict";

/// For an attempt in which a node reached a plugin that `Profile::is_broken`.
Explanation explain_broken_plugin(Plugin plugin, Stage stage);

/// The error that ends an attempt as soon as it has two feasible nodes to score, if there is one.
std::optional<Explanation> scoring_error(const PodSpec& spec, const Profile& profile);

}  // namespace stowage
