#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "whatif/check.h"

namespace stowage::cli {

struct CheckCommand : PlanningCommand {
  std::vector<std::string> manifests;
  std::string ns;
  whatif::CheckSettings settings;
  std::uint32_t trials = 1;
  bool lists_all = false;

  ExitStatus run() const;
};

}  // namespace stowage::cli
