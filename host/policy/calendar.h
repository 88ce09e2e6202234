#pragma once

#include "host/policy/meters.h"
#include "host/rules/rules.h"
#include "model/policy_outcome.h"

namespace stowage::host {

/// The rules of a run, for those who know pods and nodes only by their places in the backlog.
struct RunRules {
  const Rules& rules;
  const NodeTable& nodes;
  std::function<const ClassCore&(PodIndex)> class_of;
};

/// Knows when the pods on nodes end, and books waiting ones for the earliest time that they have room.
class Calendar {
 public:
  struct Member {
    PodIndex pod{};
    const QueueEntry* entry = nullptr;
    const Account* account = nullptr;
  };

  /// Members that go to one domain of a level.
  struct Part {
    std::vector<Member> members;
    std::size_t needed = 1;
    TopologyLevel level;
    std::optional<std::string_view> domain;  ///< If absent, the first by name that has room.
  };

  struct Request {
    PodIndex turn{};
    const Gang* gang = nullptr;
    std::vector<Part> parts;
  };

  enum class Answer { kBooked, kHasRoomNow, kNeverHasRoom };

  /// The arguments must outlive it.
  Calendar(const Backlog& backlog, const RunRules& rules, Meters& meters);

  /// A pod that ends then has come to the node, or with a negative sign left it.
  void move(const Account& account, NodeIndex node, Time end, int sign) { note(end, account, node, -sign); }
  Answer book(const Request& request);
  const std::vector<Booking>& bookings() const { return bookings_; }
  void cancel_bookings();

 private:
  class Search;
  using Event = std::tuple<Time, NodeIndex, const Account*>;

  void note(Time time, const Account& account, NodeIndex node, int change);

  const Backlog& backlog_;
  const RunRules& rules_;
  Meters& meters_;
  std::vector<NodeIndex> nodes_by_name_;
  std::vector<std::uint32_t> ranks_;  ///< By node: its place among those.
  std::map<Event, int> events_;       ///< How many such pods come then, less those that go.
  std::vector<std::pair<Event, int>> booked_events_;
  std::vector<Booking> bookings_;
};

}  // namespace stowage::host
