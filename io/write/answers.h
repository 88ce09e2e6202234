// The answers as tables, which lead with the answer itself, as members of a JSON object, and as reports.
#pragma once

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/capacity.h"
#include "whatif/compare.h"
#include "whatif/drain.h"
#include "whatif/explain.h"
#include "whatif/size.h"

namespace stowage::whatif {

/// Unless `lists_all`, a large cluster shows only its best nodes and nearest misses.
void write_table(const PodAnswer& answer, bool lists_all, io::Output& out);
void write_table(const CapacityAnswer& answer, io::Output& out);
void write_table(const DrainAnswer& answer, const host::Placement& placement, io::Output& out);
/// If it `sums_up`, many pods that are beyond help are given by workload.
void write_table(const SizeAnswer& answer, bool sums_up, io::Output& out);
void write_table(const std::vector<Contestant>& contestants, io::Output& out);

io::Json::Members members_of(const PodAnswer& answer);
io::Json::Members members_of(const CapacityAnswer& answer);
io::Json::Members members_of(const DrainAnswer& answer);
io::Json::Members members_of(const SizeAnswer& answer);
io::Json::Members members_of(const std::vector<Contestant>& contestants);

// The caller adds the states of the nodes.
io::Report report_of(const PodAnswer& answer);
io::Report report_of(const CapacityAnswer& answer);
io::Report report_of(const SizeAnswer& answer);
io::Report report_of(const std::vector<Contestant>& contestants);

/// Those that block the drain, and then those that slow it.
io::Report::Section budgets_in_the_way_of(const DrainAnswer& answer);
/// For a question that is asked of a drained cluster: what the drain does, and why it strands pods.
void write_side_effects(const std::optional<DrainAnswer>& drain, io::Output& out);
void add_side_effects(const std::optional<DrainAnswer>& drain, io::Report& report);
/// For the member "drain", which is left out without one.
io::Json json_of_drain(const std::optional<DrainAnswer>& drain);
/// The lines that a drain's table ends with.
void write_totals(const DrainAnswer& answer, const host::Placement& placement, io::Output& out);
/// The sentence that a drain's table starts with.
std::string headline_of(const DrainAnswer& answer);
/// "42%", or "-" of nothing.
std::string percent(double part, double whole);

}  // namespace stowage::whatif
