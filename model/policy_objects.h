// The three kinds of stowage.io/v1alpha1, and Volcano's Queue. docs/policy.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/labels.h"

namespace stowage {

inline constexpr std::string_view kQueueLabel = "stowage.io/queue";
inline constexpr std::string_view kUserLabel = "stowage.io/user";
/// Volcano puts it on the pods of its Jobs. The reader also makes it of the annotation
/// scheduling.volcano.sh/queue-name.
inline constexpr std::string_view kVolcanoQueueLabel = "volcano.sh/queue-name";

inline constexpr std::uint32_t kDeepestQueue = 64;

/// In the units of `Resources`. Unlike there, 0 differs from unlisted.
using Amounts = std::map<std::string, std::int64_t, std::less<>>;

struct Queue {
  struct Superior {
    std::string queue;
    std::optional<std::int32_t> threshold;

    bool operator==(const Superior&) const = default;
  };

  std::string key;
  std::string parent;
  std::optional<std::string> share;  ///< As `parse_share` gives it.
  std::optional<Amounts> quota;
  bool borrows = false;
  LabelSelector nodes;
  std::optional<std::int32_t> slots_per_node;
  std::vector<Superior> superiors;
  bool is_round_robin = false;
  bool reclaims = false;
  // Only those that stand for Volcano's set the rest.
  Amounts ceiling;
  Amounts guarantee;
  bool is_reclaimable = true;
  bool is_open = true;

  bool operator==(const Queue&) const = default;
};

struct VolcanoQueue {
  std::string key;
  std::string parent;
  std::int32_t weight = 1;
  Amounts deserved;
  Amounts capability;
  Amounts guarantee;
  bool is_reclaimable = true;
  bool is_open = true;

  bool operator==(const VolcanoQueue&) const = default;
};

struct QueuePolicy {
  std::string key;
  LabelSelector pool;
  Amounts units = {{"cpu", 1000}};
  std::int32_t most_bookings = 0;
  std::optional<std::int32_t> default_run_seconds;
  std::optional<std::int64_t> now;
  bool omits_units = false;

  bool operator==(const QueuePolicy&) const = default;
};

/// With nothing included, it matches all that is not excluded.
struct NameFilter {
  std::vector<std::string> included;  ///< May have "*".
  std::vector<std::string> excluded;

  bool matches(std::string_view name) const;
  bool operator==(const NameFilter&) const = default;
};

struct LimitRule {
  NameFilter users;
  NameFilter queues;
  LabelSelector nodes;
  bool per_user = false;
  bool per_queue = false;
  bool per_node = false;
  Amounts limits;

  bool operator==(const LimitRule&) const = default;
};

struct LimitSet {
  std::string key;
  std::vector<LimitRule> rules;
  std::string description;  ///< In place of its name, if it stands for something else.

  bool operator==(const LimitSet&) const = default;
};

}  // namespace stowage
