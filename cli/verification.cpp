#include "cli/verification.h"

#include <algorithm>
#include <iterator>

#include "cli/terminal.h"
#include "io/write/output.h"
#include "reference/verify/verify.h"

namespace stowage::cli {

void Verification::check(const host::Placement& placement) {
  placements += placement.plan.placed_count();
  std::ranges::move(reference::verify(*placement.backlog, placement.plan), std::back_inserter(violations));
}

bool Verification::report() const {
  for (const std::string& violation : violations) print_message("error", "the plan breaks a rule: " + violation);
  if (!violations.empty()) return false;
  print_message("verified", io::counted(placements, "placement") + " checked against every hard rule");
  return true;
}

}  // namespace stowage::cli
