// What the report says of a plan. The caller adds the states of the nodes.
#pragma once

#include <string>

#include "host/run/placement.h"
#include "io/write/report.h"
#include "whatif/drain.h"

namespace stowage::whatif {

io::Report report_of(const host::Placement& placement);
io::Report report_of(const DrainAnswer& answer, const host::Placement& placement);

/// By reason.
io::Report::Section unplaced_pods_of(const host::Placement& placement, std::string title);

}  // namespace stowage::whatif
