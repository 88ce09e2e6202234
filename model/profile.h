// One scheduler profile, after a KubeSchedulerConfiguration has been merged with the defaults.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace stowage {

/// In the order of kube-scheduler's default list.
enum class Plugin {
  kSchedulingGates,
  kPrioritySort,
  kNodeUnschedulable,
  kNodeName,
  kTaintToleration,
  kNodeAffinity,
  kNodePorts,
  kNodeResourcesFit,
  kVolumeRestrictions,
  kNodeVolumeLimits,
  kVolumeBinding,
  kVolumeZone,
  kPodTopologySpread,
  kInterPodAffinity,
  kDynamicResources,
  kDefaultPreemption,
  kBalancedAllocation,
  kImageLocality,
  kDefaultBinder,
};
inline constexpr std::size_t kPluginCount = static_cast<std::size_t>(Plugin::kDefaultBinder) + 1;

/// The extension points that bear on placement.
enum class Stage { kPreEnqueue, kPreFilter, kFilter, kPostFilter, kPreScore, kScore };
inline constexpr std::size_t kStageCount = static_cast<std::size_t>(Stage::kScore) + 1;

std::string_view name_of(Plugin plugin);
std::optional<Plugin> plugin_named(std::string_view name);
bool implements(Plugin plugin, Stage stage);
std::int32_t default_weight(Plugin plugin);

enum class FitStrategy { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

struct ResourceWeight {
  std::string name;
  int weight = 1;
};

struct CurvePoint {
  int utilization = 0;  ///< 0 to 100.
  int score = 0;        ///< 0 to 10.
};

struct Profile {
  /// kube-scheduler's default profile.
  Profile();

  std::string name{kDefaultScheduler};
  std::array<std::vector<Plugin>, kStageCount> stages;  ///< The plugins of each stage, in order.
  std::array<std::int32_t, kPluginCount> weights{};

  FitStrategy fit_strategy = FitStrategy::kLeastAllocated;
  std::vector<ResourceWeight> fit_resources = {{"cpu", 1}, {"memory", 1}};
  std::vector<CurvePoint> fit_curve;
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_resource_groups;
  std::vector<std::string> balanced_resources = {"cpu", "memory"};

  bool system_spreading = true;  ///< `defaultingType: System`.
  std::vector<SpreadConstraint> default_spread;

  int hard_pod_affinity_weight = 1;
  bool ignores_existing_preferences = false;

  NodeAffinity added_affinity;

  /// It keeps room for the pods that other schedulers have nominated. kube-scheduler does not.
  bool keeps_foreign_nominations = false;
  /// If not, the pods whose shares only KAI, HAMi or Volcano can hand to a node are held back as unsupported.
  bool grants_all_gpu_shares = true;

  std::vector<Plugin>& plugins(Stage stage) { return stages.at(static_cast<std::size_t>(stage)); }
  const std::vector<Plugin>& plugins(Stage stage) const { return stages.at(static_cast<std::size_t>(stage)); }
  bool runs(Plugin plugin, Stage stage) const;

  /// 0 if the plugin does not score.
  std::int64_t weight(Plugin plugin) const;

  /// Whether the Fit filter overlooks a resource.
  bool ignores(std::string_view resource) const;

  /// The score of `RequestedToCapacityRatio`, from 0 to 100, at a utilization in percent.
  int curve_at(int utilization) const;

  /// Whether the plugin runs at `stage`, which is filter or score, without the earlier stage that it depends on.
  /// kube-scheduler starts with such a profile, and then fails each attempt that gets that far.
  bool is_broken(Plugin plugin, Stage stage) const;
  std::optional<Plugin> first_broken(Stage stage) const;
};

/// The one of this name. For `volcano`, `kai-scheduler` and `hami-scheduler` that of the default scheduler stands in.
/// Null if there is none.
const Profile* find_profile(const std::vector<Profile>& profiles, std::string_view scheduler_name);

}  // namespace stowage
