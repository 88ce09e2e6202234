// Why nodes refuse a pod, in kube-scheduler's words.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/profile.h"

namespace stowage {

/// Every refusal but a lack of resources, which is told by the resource's name.
enum class Refusal : std::uint8_t {
  kNotNamed,
  kUnschedulable,
  kTaint,
  kAddedAffinity,
  kNodeAffinity,
  kPorts,
  kSpreadKeyMissing,
  kSpreadSkew,
  kPodAffinity,
  kPodAntiAffinity,
  kExistingAntiAffinity,
};
inline constexpr std::size_t kRefusalCount = static_cast<std::size_t>(Refusal::kExistingAntiAffinity) + 1;

std::string_view describe(Refusal refusal);
std::string describe_shortage(std::string_view resource);

inline constexpr std::string_view kGatedReason = "SchedulingGated";

/// Counts the nodes that refuse one pod.
class RefusalTally {
 public:
  void add(std::string_view reason, std::int64_t nodes = 1);
  void add(Refusal refusal, std::int64_t nodes = 1) { add(describe(refusal), nodes); }

  /// "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable."
  std::string message(std::size_t cluster_size) const;

 private:
  std::map<std::string, std::int64_t, std::less<>> nodes_by_reason_;
};

/// For a pod whose required terms name no node that they agree on.
std::string name_conflict_message(std::size_t cluster_size);

/// For an attempt in which a node reached a plugin that `Profile::is_broken`.
std::string broken_plugin_message(Plugin plugin, Stage stage);

/// The error that ends an attempt as soon as it has two feasible nodes to score, if there is one.
std::optional<std::string> scoring_error(const PodSpec& spec, const Profile& profile);

}  // namespace stowage
