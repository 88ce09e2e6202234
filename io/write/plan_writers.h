// The forms in which a plan is written. All list the pods in queue order.
#pragma once

#include "host/place.h"
#include "io/write/json.h"
#include "model/plan_result.h"

namespace stowage::io {

inline PlanResult result_of(const host::Placement& placement) { return {*placement.backlog, placement.plan}; }

struct PlanReport {
  const host::Placement& placement;
  const Warnings& warnings;
  double read_seconds = 0;
  Json::Members further_members;  ///< For the JSON form.
};

void write_unplaced(const PlanResult& result, std::string_view heading, Output& out);
/// The victims and the claims.
void write_prerequisites(const PlanResult& result, Output& out);
Json json_of(const Warnings& warnings);
Json json_of(const Optimization& report);
/// One sentence.
std::string describe(const Optimization& report);

/// The lines that a table ends with.
void write_totals(const host::Placement& placement, Output& out);
/// For people: the placed pods, then the others grouped by reason, then a summary.
void write_table(const PlanReport& report, Output& out);

void write_json(const PlanReport& report, Output& out);
/// The same, but with a list for each field of the decisions, which is quicker to load.
void write_json_columns(const PlanReport& report, Output& out);
void write_csv(const PlanReport& report, Output& out);

/// A `List` of `Binding`s for the placed pods, for `kubectl create -f`.
void write_bindings(const PlanReport& report, Output& out);

}  // namespace stowage::io
