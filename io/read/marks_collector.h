#pragma once

#include <mutex>

#include "io/read/document.h"
#include "model/change.h"
#include "whatif/autoscaler_marks.h"

namespace stowage::io {

/// Gathers the `AutoscalerMarks` while a cluster is read, so that no other command pays for them.
class MarksCollector {
 public:
  /// Several threads may call this at once. Throws FieldError.
  void inspect(const Change& object, Field field);
  const whatif::AutoscalerMarks& marks() const { return marks_; }

 private:
  std::mutex mutex_;
  whatif::AutoscalerMarks marks_;
};

}  // namespace stowage::io
