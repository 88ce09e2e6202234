#pragma once

#include <cstdint>
#include <string>

namespace stowage {

/// What is particular to a PodSet: like pods that an operator creates itself, with no workload in between.
struct PodSetRules {
  enum class Naming {
    kGenerated,  ///< A cluster gives the pods random names, so they are known by the selector.
    kNumbered,   ///< NAME-0, NAME-1 and so on.
    kExact,      ///< One pod, called NAME.
  };

  Naming naming = Naming::kGenerated;
  std::string pod_name;
  std::string index_label;  ///< Gets each pod's number.
  /// "ReplicaSet" or "StatefulSet", if the operator does use such workloads. Those that have the PodSet's controller
  /// then create nothing, and the pods are spread by the selector.
  std::string stands_for;
  // The workload whose template it takes, until it has taken it.
  std::string template_kind;
  std::string template_name;
  std::string eviction_warning;
  std::uint32_t succeeded = 0;
  bool has_selector = false;  ///< Otherwise its pods have the template's labels and the PodSet's controller.

  /// Whether a pod that has finished makes way for another.
  bool replaces_finished_pods() const { return naming == Naming::kGenerated || stands_for == "StatefulSet"; }

  bool operator==(const PodSetRules&) const = default;
};

}  // namespace stowage
