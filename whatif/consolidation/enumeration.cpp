#include "whatif/consolidation/enumeration.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "whatif/consolidation/proposer.h"

namespace stowage::whatif::consolidation {
namespace {

constexpr std::size_t kMostEnumeratedNodes = 12;
constexpr std::size_t kMostEnumeratedPlans = 50'000;

class Enumerator {
 public:
  Enumerator(double saving, const Census& census, const Substitutes& substitutes, const Limits& limits)
      : least_saving_(saving - census.cost() * 1e-12), census_(census), substitutes_(substitutes), limits_(limits) {}

  /// The plan, and those with more of the substitutes from `first` on. A new node is of no use without a pod.
  void visit(Move& plan, std::uint32_t first, std::size_t most_additions) {
    if (saving_of({&plan, 1}, census_, substitutes_) < least_saving_) return;
    if (!plan.substitutes.empty() && ++visited_ > kMostEnumeratedPlans) return;
    if (!limits_.objection_to(plan, {})) plans.push_back(plan);
    for (std::uint32_t each = first; each < substitutes_.all().size() && most_additions > 0; ++each) {
      plan.substitutes.push_back(each);
      visit(plan, each, most_additions - 1);
      plan.substitutes.pop_back();
    }
  }

  bool is_complete() const { return visited_ <= kMostEnumeratedPlans; }

  std::vector<Move> plans;

 private:
  double least_saving_;
  const Census& census_;
  const Substitutes& substitutes_;
  const Limits& limits_;
  std::size_t visited_ = 0;
};

}  // namespace

Enumeration enumerate_plans(std::span<const NodeIndex> nodes, double saving, const Census& census,
                            const Substitutes& substitutes, const Limits& limits) {
  if (nodes.size() > kMostEnumeratedNodes) return {};
  Enumerator enumerator(saving, census, substitutes, limits);
  for (std::size_t set = 1; set < std::size_t{1} << nodes.size(); ++set) {
    Move plan;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if ((set >> i & 1) != 0) plan.nodes.push_back(nodes[i]);
    }
    enumerator.visit(plan, 0, evictions_of({&plan, 1}, census));
  }
  const double unit = census.cost() * 1e-12;
  std::ranges::stable_sort(enumerator.plans, {}, [&](const Move& plan) {
    return std::tuple(-std::round(saving_of({&plan, 1}, census, substitutes) / unit), evictions_of({&plan, 1}, census),
                      plan.substitutes.size());
  });
  return {std::move(enumerator.plans), enumerator.is_complete()};
}

}  // namespace stowage::whatif::consolidation
