#pragma once

#include <cstdint>
#include <tuple>

#include "model/backlog.h"

namespace stowage {

/// The lowest is first in the scheduling queue.
using PlaceInLine = std::tuple<std::int64_t, Time, std::uint64_t>;

inline PlaceInLine place_in_line(const QueueEntry& entry, std::uint64_t position) {
  return {-std::int64_t{entry.priority}, entry.pod->created.value_or(INT64_MAX), position};
}

}  // namespace stowage
