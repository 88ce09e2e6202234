#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "whatif/disruption.h"

namespace stowage::whatif {

struct UpgradeSettings {
  std::string label;  ///< Its values are the pools.
  Portion surge{1};
  Portion unavailable{0};
};

/// A pod that keeps a node from being replaced without harm.
struct Obstacle {
  enum class Kind { kBudget, kLocalVolume, kPinnedPod, kBarePod, kNotReplaced, kNoRoom };
  static constexpr std::array<std::string_view, 6> kKindNames = {"budget",  "localVolume", "pinnedPod",
                                                                 "barePod", "notReplaced", "noRoom"};

  Kind kind = Kind::kNoRoom;
  std::string subject;   ///< The budget or budgets, the claim, or else the workload.
  std::size_t wave = 0;  ///< From 1.
  /// From the node that it had to leave. For `kNoRoom`, `to` is where it goes after a wait, if anywhere.
  PodMove move;
};

struct Wave {
  std::vector<std::string> nodes;
  std::vector<std::string> added;  ///< What takes the place of each.
  std::size_t rounds = 0;          ///< Of evictions. Each waits for the replacements of the one before.
  std::size_t evictions = 0;
  std::size_t preempted = 0;
  std::vector<PodMove> moves;  ///< Only if they were asked for.
};

struct PoolUpgrade {
  std::size_t evictions() const;

  std::string name;
  std::size_t nodes = 0;
  std::int64_t surge = 0;
  std::int64_t unavailable = 0;
  /// Absent if none works. It keeps `unavailable`, but for a surge of 0, which takes at least one node down.
  std::optional<std::int64_t> least_surge;
  /// With no node unavailable. It is sought only if some may be, and `least_surge` is above 1.
  std::optional<std::int64_t> least_surge_alone;
  std::vector<Wave> waves;
  std::vector<Obstacle> obstacles;
};

struct UpgradeAnswer {
  std::size_t nodes() const;
  std::size_t waves() const;
  std::size_t evictions() const;
  std::size_t blocked_pools() const;
  /// That of the pool which needs the most. Absent if some pool has none.
  std::optional<std::int64_t> least_surge() const;
  bool passes() const { return blocked_pools() == 0; }
  std::string outcome() const;

  UpgradeSettings settings;
  std::vector<PoolUpgrade> pools;  ///< In the order in which they are upgraded.
  PendingPods pending;
  std::vector<NodeUse> before;
  std::vector<NodeUse> after;
};

/// Replaces every node that has the label. It goes on past each obstacle, so as to find them all. Throws InputError if
/// no node has the label, or if the settings are both zero.
UpgradeAnswer upgrade(Input input, const UpgradeSettings& settings, const DisruptionOptions& options,
                      Warnings& warnings);

}  // namespace stowage::whatif
