#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace stowage::cli {

struct SimulateCommand : PlanningCommand {
  std::string trace;
  std::string node_events;
  std::vector<std::string> configs;
  std::vector<std::string> queueings;
  std::string fair_share;
  std::string half_life = "7d";
  std::string report;
  bool lists_all = false;
  bool omits_jobs = false;

  ExitStatus run() const;
};

}  // namespace stowage::cli
