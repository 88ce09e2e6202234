// What a terminal gets in place of a table that would not fit on it.
#pragma once

#include "io/write/plan_writers.h"
#include "whatif/drain.h"

namespace stowage::whatif {

/// In a table that names them all.
std::size_t lines_for_unplaced(const PlanResult& result);
/// Whether the table that lists each pod is too long to read.
bool is_long(const host::Placement& placement, const DrainAnswer* drain = nullptr);

void write_summary(const host::Placement& placement, io::Output& out);
void write_summary(const DrainAnswer& answer, const host::Placement& placement, io::Output& out);
/// Only the workloads that lack pods.
void write_unplaced_workloads(const host::Placement& placement, io::Output& out);

}  // namespace stowage::whatif
