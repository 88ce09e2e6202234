#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "whatif/check.h"

namespace stowage::cli {

struct CheckCommand : QuestionCommand {
  std::vector<std::string> manifests;
  std::string ns;
  whatif::CheckSettings settings;

  ExitStatus run() const;
};

}  // namespace stowage::cli
