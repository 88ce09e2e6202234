// The forms in which a plan is written. All list the pods in queue order.
#pragma once

#include "host/place.h"
#include "io/output.h"

namespace stowage::io {

struct PlanReport {
  const host::Placement& placement;
  const Warnings& warnings;
  double read_seconds = 0;
};

/// For people: the placed pods, then the others grouped by reason, then a summary.
void write_table(const PlanReport& report, Output& out);

void write_json(const PlanReport& report, Output& out);
void write_csv(const PlanReport& report, Output& out);

/// A `List` of `Binding`s for the placed pods, for `kubectl create -f`.
void write_bindings(const PlanReport& report, Output& out);

}  // namespace stowage::io
