#include "whatif/compare.h"

#include <algorithm>

namespace stowage::whatif {

Contestant summarise(std::string name, const host::Placement& placement) {
  const Plan& plan = placement.plan;
  const Usage usage(*placement.backlog, plan);
  return {std::move(name),   plan.size(),          plan.placed_count(), plan.victim_count(),
          usage.held.size(), usage.nodes_in_use(), usage.totals(),      usage.held};
}

std::vector<std::string> winners_among(const std::vector<Contestant>& contestants) {
  const auto standing = [](const Contestant& each) { return std::pair(-std::int64_t{each.placed}, each.nodes_in_use); };
  const auto best = standing(std::ranges::min(contestants, {}, standing));
  std::vector<std::string> names;
  for (const Contestant& each : contestants) {
    if (standing(each) == best) names.push_back(each.name);
  }
  return names;
}

}  // namespace stowage::whatif
