#pragma once

#include "cli/commands.h"
#include "cli/supply.h"
#include "whatif/consolidate.h"

namespace stowage::cli {

struct ConsolidateCommand : PlanningCommand {
  SupplyFlags supply;
  whatif::ConsolidationSettings settings;
  io::ReportRequest report;
  bool verify = false;
  bool lists_all = false;

  ExitStatus run() const;
};

}  // namespace stowage::cli
