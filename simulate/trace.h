// What happens to a cluster over time. docs/simulate.md has the formats.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/node.h"
#include "model/policy.h"
#include "model/requests.h"

namespace stowage::simulate {

/// Times and durations stay below this, so that no sum of a few overflows. It is over 3,000 years.
inline constexpr Time kMostSeconds = 100'000'000'000;
inline constexpr std::uint32_t kMostPodsInAJob = 1'000'000;

/// What a job of a table asks for. Its pods start together.
struct JobShape {
  OwnedQuantities requests;  ///< Of each pod.
  std::uint32_t pods = 1;
  std::optional<std::int32_t> priority;
  Labels node_selector;
  std::string topology_key;

  auto operator<=>(const JobShape&) const = default;
};

struct Timing {
  Time arrival = 0;
  Time duration = 0;
  Time estimate = 0;  ///< 0 if it has none.
};

struct NodeEvent {
  enum class Kind { kJoin, kFail, kReturn };

  Time time = 0;
  Kind kind = Kind::kFail;
  std::string node;
  std::string source;  ///< FILE:LINE.
};

struct Trace {
  struct Row {
    std::string name;
    Timing timing;
    std::uint32_t shape = 0;
    std::uint32_t user = 0;
    std::uint32_t queue = 0;
  };

  using ObjectName = std::tuple<std::string, std::string, std::string>;  ///< Kind, namespace and name.

  std::vector<Row> rows;
  std::vector<JobShape> shapes;
  std::vector<std::string> users;
  std::vector<std::string> queues;
  std::uint64_t skipped_rows = 0;

  /// The pods and workloads of the cluster that are jobs.
  std::map<ObjectName, Timing> objects;

  std::optional<Node> machine;  ///< The one that the trace describes, if no cluster is given.
  std::vector<NodeEvent> node_events;
};

}  // namespace stowage::simulate
