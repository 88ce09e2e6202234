#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "model/backlog.h"

namespace stowage::optimize {

/// Devices as one more resource, whatever their kinds. No plan gives a node's pods more than it has free.
class DeviceCounts {
 public:
  /// Nothing unless pods have claims, each device serves one node and one claim, and no pod can free any.
  static std::optional<DeviceCounts> of(const Backlog& backlog);

  /// No fewer than there are.
  std::int64_t free_on(const Node& node) const;
  /// No more than one of the pods takes.
  std::int64_t taken_by(const QueueEntry& entry) const;

 private:
  absl::flat_hash_map<std::string_view, std::int64_t> free_;
  absl::flat_hash_map<const QueueEntry*, std::int64_t> taken_;
};

}  // namespace stowage::optimize
