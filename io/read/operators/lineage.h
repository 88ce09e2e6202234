#pragma once

#include <string>

#include "io/read/operators/value.h"
#include "io/read/operators/workload_kind.h"

namespace stowage::io {

/// Whether it has Kueue's queue label.
bool names_local_queue(const Value& object);

/// What a workload inherits from the operators' objects above it: what they say about queues and topology, and the unit
/// in which it is admitted. All of that goes into its metadata, so that stream files and snapshots have it too.
class Lineage {
 public:
  /// From the outermost object inward.
  void add(const Value& object, const WorkloadKind& kind, bool is_suspended);

  /// Whether one of the objects is in a queue of Kueue, which is then what resumes it.
  bool is_submitted() const { return submitted_at_ > 0; }

  Value mark(const Value& workload, const std::string& made_by) const;

  int depth = 0;  ///< The number of objects.

 private:
  Value metadata_;
  std::string unit_;
  int submitted_at_ = 0;
  Value uid_;  ///< Of the submitted object, if it has been admitted.
};

}  // namespace stowage::io
