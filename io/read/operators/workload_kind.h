#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/operators/custom_object.h"
#include "io/read/operators/template.h"

namespace stowage::io {

/// What an operator's controller creates for the objects of one kind. docs/workload-kinds.md has the format.
struct WorkloadKind {
  /// The first variables of every template.
  static constexpr std::array<std::string_view, 7> kVariables = {"name",     "namespace", "apiVersion", "kind",
                                                                 "metadata", "spec",      "status"};

  /// Throws InputError.
  explicit WorkloadKind(const CustomObject& object);

  std::string group;
  std::string kind;
  std::string plural;
  std::vector<std::string> api_versions;  ///< With the group.
  bool is_namespaced = true;
  bool is_scheduled = false;       ///< Its objects run now and then, and one run is added only on request.
  bool is_queued = false;          ///< Kueue can manage its objects.
  bool is_only_looked_up = false;  ///< Its objects create nothing.

  std::vector<Template> variables;
  Template finished;
  Template suspended;
  Template unsupported;
  Template warnings;
  Template creates;
};

/// Those of workload_kinds.yaml.
const std::vector<WorkloadKind>& built_in_workload_kinds();

/// Those that the objects define, and then the built-in ones that these do not replace. Throws InputError.
class WorkloadKinds {
 public:
  WorkloadKinds() = default;
  WorkloadKinds(const WorkloadKinds&) = delete;
  WorkloadKinds& operator=(const WorkloadKinds&) = delete;

  /// Does nothing unless it is a WorkloadKind.
  void add(const CustomObject& object);

  /// Null if there is none.
  const WorkloadKind* find(std::string_view group, std::string_view kind) const;
  std::vector<const WorkloadKind*> all() const;

 private:
  std::vector<std::pair<WorkloadKind, CustomObject>> own_;
};

}  // namespace stowage::io
