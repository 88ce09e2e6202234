#include "model/profile.h"

#include <algorithm>

namespace stowage {
namespace {

constexpr unsigned bit(Stage stage) { return 1U << static_cast<unsigned>(stage); }

constexpr unsigned kFilters = bit(Stage::kPreFilter) | bit(Stage::kFilter);
constexpr unsigned kScores = bit(Stage::kPreScore) | bit(Stage::kScore);

struct PluginFacts {
  std::string_view name;
  unsigned stages = 0;
  std::int32_t weight = 0;
  unsigned needs_preparation = 0;  ///< The stages that fail without their "pre" stage.
};

constexpr std::array<PluginFacts, kPluginCount> kPlugins = {{
    {"SchedulingGates", bit(Stage::kPreEnqueue)},
    {"PrioritySort"},
    {"NodeUnschedulable", bit(Stage::kFilter)},
    {"NodeName", bit(Stage::kFilter)},
    {"TaintToleration", bit(Stage::kFilter) | kScores, 3, bit(Stage::kScore)},
    {"NodeAffinity", kFilters | kScores, 2},
    {"NodePorts", kFilters, 0, bit(Stage::kFilter)},
    {"NodeResourcesFit", kFilters | kScores, 1, bit(Stage::kFilter)},
    {"VolumeRestrictions", kFilters, 0, bit(Stage::kFilter)},
    {"NodeVolumeLimits", kFilters},
    {"VolumeBinding", kFilters | kScores, 0, bit(Stage::kFilter)},
    {"VolumeZone", kFilters},
    {"PodTopologySpread", kFilters | kScores, 2, bit(Stage::kFilter) | bit(Stage::kScore)},
    {"InterPodAffinity", kFilters | kScores, 2, bit(Stage::kFilter) | bit(Stage::kScore)},
    {"DynamicResources", bit(Stage::kPreEnqueue) | kFilters | bit(Stage::kPostFilter), 0, bit(Stage::kFilter)},
    {"DefaultPreemption", bit(Stage::kPreEnqueue) | bit(Stage::kPostFilter)},
    {"NodeResourcesBalancedAllocation", kScores, 1},
    {"ImageLocality", bit(Stage::kScore), 1},
    {"DefaultBinder"},
}};

const PluginFacts& facts(Plugin plugin) { return kPlugins.at(static_cast<std::size_t>(plugin)); }

template <class List, class Value>
bool contains(const List& list, const Value& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

SpreadConstraint soft_constraint(std::string_view key, int max_skew) {
  return {.topology_key = std::string(key), .max_skew = max_skew, .hard = false};
}

}  // namespace

std::string_view name_of(Plugin plugin) { return facts(plugin).name; }

std::optional<Plugin> plugin_named(std::string_view name) {
  const auto* const found = std::ranges::find(kPlugins, name, &PluginFacts::name);
  if (found == kPlugins.end()) return std::nullopt;
  return static_cast<Plugin>(found - kPlugins.begin());
}

bool implements(Plugin plugin, Stage stage) { return (facts(plugin).stages & bit(stage)) != 0; }

std::int32_t default_weight(Plugin plugin) { return facts(plugin).weight; }

Profile::Profile() : default_spread{soft_constraint(kHostnameLabel, 3), soft_constraint(kZoneLabel, 5)} {
  for (std::size_t index = 0; index < kPluginCount; ++index) {
    const auto plugin = static_cast<Plugin>(index);
    weights.at(index) = default_weight(plugin);
    for (std::size_t stage = 0; stage < kStageCount; ++stage) {
      if (implements(plugin, static_cast<Stage>(stage))) stages.at(stage).push_back(plugin);
    }
  }
}

bool Profile::runs(Plugin plugin, Stage stage) const { return contains(plugins(stage), plugin); }

std::int64_t Profile::weight(Plugin plugin) const {
  return runs(plugin, Stage::kScore) ? weights.at(static_cast<std::size_t>(plugin)) : 0;
}

bool Profile::ignores(std::string_view resource) const {
  return is_extended_resource(resource) && (contains(ignored_resources, resource) ||
                                            contains(ignored_resource_groups, resource.substr(0, resource.find('/'))));
}

int Profile::curve_at(int utilization) const {
  const auto right = std::ranges::find_if(fit_curve, [&](CurvePoint each) { return utilization <= each.utilization; });
  if (right == fit_curve.begin()) return 10 * right->score;
  const CurvePoint left = right[-1];
  if (right == fit_curve.end()) return 10 * left.score;
  return 10 * left.score +
         10 * (right->score - left.score) * (utilization - left.utilization) / (right->utilization - left.utilization);
}

bool Profile::is_broken(Plugin plugin, Stage stage) const {
  return (facts(plugin).needs_preparation & bit(stage)) != 0 && runs(plugin, stage) &&
         !runs(plugin, stage == Stage::kFilter ? Stage::kPreFilter : Stage::kPreScore);
}

std::optional<Plugin> Profile::first_broken(Stage stage) const {
  for (const Plugin plugin : plugins(stage)) {
    if (is_broken(plugin, stage)) return plugin;
  }
  return std::nullopt;
}

const Profile* find_profile(const std::vector<Profile>& profiles, std::string_view scheduler_name) {
  const auto own = std::ranges::find(profiles, scheduler_name, &Profile::name);
  if (own != profiles.end()) return &*own;
  const bool has_stand_in =
      scheduler_name == "volcano" || scheduler_name == "kai-scheduler" || scheduler_name == "hami-scheduler";
  return has_stand_in ? find_profile(profiles, kDefaultScheduler) : nullptr;
}

}  // namespace stowage
