// The room for a class in each domain of a key, kept up to date through a run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "host/run/run_state.h"

namespace stowage::host {

struct DomainRoom {
  std::int64_t members = 0;
  ValueId domain = 0;
};

struct DomainRooms {
  std::span<const ValueId> domains;  ///< Those that have nodes, by name.
  std::vector<std::int64_t> rooms;   ///< In the same order.

  std::vector<DomainRoom> all() const;
};

/// Yields domains from the least room up, and in a tie by name. Few of them are ever asked for, so nothing is sorted.
class TightestFirst {
 public:
  /// It leaves out those with less room than `least`.
  TightestFirst(DomainRooms rooms, std::int64_t least) : all_(std::move(rooms)), room_(least) {}

  /// Before the first `next`.
  void keep_only(ValueId domain);
  std::optional<DomainRoom> next();

 private:
  DomainRooms all_;
  std::int64_t room_;     ///< All with less have been yielded,
  std::size_t from_ = 0;  ///< and so have those before this with as much.
};

class RoomTallies {
 public:
  explicit RoomTallies(RunState& state) : state_(state) {}

  /// It counts again only the nodes that have changed since it was last asked the same. Lasts until the next call.
  const DomainRooms& of(const PodRange& member, const LabelColumn& key);

 private:
  struct Order {
    std::vector<ValueId> domains;
    std::vector<std::uint32_t> places;  ///< In `domains`, by domain.
  };

  struct Tally {
    DomainRooms by_domain;
    std::vector<std::int64_t> by_row;
    std::size_t touched_read = 0;
  };

  const Order& order_of(const LabelColumn& key);

  RunState& state_;
  absl::node_hash_map<const LabelColumn*, Order> orders_;
  absl::flat_hash_map<std::pair<ClassId, const LabelColumn*>, Tally> tallies_;
};

}  // namespace stowage::host
