// A synthetic cluster in outline, and the Kubernetes objects that it stands for.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/seeded_random.h"

namespace stowage::bench {

inline constexpr std::uint32_t kZones = 3;

struct NodeSketch {
  std::string name;
  std::uint32_t millicores = 0;
  std::uint32_t kibibytes = 0;
  std::uint32_t gpus = 0;
  std::uint32_t zone = 0;
  std::string more_labels;  ///< JSON members, each after a comma.
  bool tainted = false;
  std::uint32_t claimable_gpus = 0;  ///< In a ResourceSlice.
};

struct App {
  /// A Job stands for ownerless pods, since neither gets default spreading. A StatefulSet has a bound claim for each
  /// replica, in one zone after another.
  enum class Kind { kDeployment, kJob, kStatefulSet };

  std::string name;
  std::uint32_t replicas = 0;
  std::int64_t millicores = 100;
  std::int64_t mebibytes = 500;
  std::uint32_t gpus = 0;
  std::string rules;  ///< Members of the pod spec, each after a comma.
  Kind kind = Kind::kDeployment;
  std::string more_labels;  ///< Likewise.
  bool is_gang = false;
  bool is_held_to_a_zone = false;
  std::string annotations;       ///< JSON members for its pods.
  std::string submission;        ///< For a Job that is suspended: its own labels, as JSON members.
  bool is_running = false;       ///< On one node after another,
  std::uint32_t first_node = 0;  ///< from this one.
};

struct Sketch {
  std::vector<NodeSketch> nodes;
  std::vector<App> apps;
  std::vector<std::string> policy;  ///< Whole objects, of policy or topology.
  std::vector<std::string> device_objects;
  bool shuffled = false;
};

/// A label selector.
std::string own_pods(std::string_view app);

/// Gives each object as one line of JSON.
void emit_objects(const Sketch& sketch, bool explicit_pods, SeededRandom& random,
                  const std::function<void(std::string_view)>& emit);

}  // namespace stowage::bench
