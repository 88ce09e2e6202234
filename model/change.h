// The ways in which a cluster can be told of its objects, one at a time.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "model/cluster.h"
#include "model/profile.h"

namespace stowage {

struct ObjectKind;

struct Namespace {
  std::string name;
  Labels labels;
};

struct NamedPriorityClass {
  std::string name;
  PriorityClass definition;
};

struct Profiles {
  std::vector<Profile> profiles;
  bool replace_all = false;  ///< Otherwise only those of the same names.
};

struct Removal {
  enum class Kind { kNode, kPod, kWorkload, kService, kNamespace, kPriorityClass, kProfile, kRecord, kImplied };

  Kind kind = Kind::kNode;
  Workload::Kind workload_kind{};
  std::string ns;
  std::string name;
  std::size_t record_kind = 0;

  std::string key() const { return ns.empty() ? name : ns + '/' + name; }

  /// From KIND, KIND.GROUP or "Profile", and "NAME" or "NAMESPACE/NAME" as the kind needs.
  /// An operator's KIND.GROUP removes the workloads whose `made_by` is then the `name`. Throws InputError.
  static Removal of(std::string_view kind, std::string_view name);
  static Removal of(const ObjectKind& kind, std::string_view name);
};

/// Back to an empty cluster and the first profiles.
struct Reset {};

/// An object is added, or takes the place of the one of its kind and name.
using Change =
    std::variant<Node, Pod, Workload, Service, Namespace, NamedPriorityClass, Record, Profiles, Removal, Reset>;

/// The cluster's objects. Pods and workloads, which must each be in order of position, come in that order.
std::vector<Change> changes_that_build(Cluster cluster);

/// Lets `std::visit` take a lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace stowage
