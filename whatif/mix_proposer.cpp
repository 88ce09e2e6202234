#include "whatif/mix_proposer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

namespace stowage::whatif {
namespace {

void add_limits_to_needs(const MixProblem& problem, const MixForecast& forecast, std::vector<optimize::Need>& needs) {
  const std::size_t first = needs.size();
  for (const double limit : problem.limits) needs.push_back({std::vector<double>(forecast.bins().size()), -limit});
  for (std::size_t bin = 0; bin < forecast.bins().size(); ++bin) {
    for (const auto& [limit, use] : forecast.choice_of(bin).uses) needs[first + limit].yields[bin] -= use;
  }
}

/// A firm limit would be met by any means once the forecast asks for more, and such a mix teaches nothing.
optimize::Need need_to_stay_within(double budget, std::span<const double> costs) {
  constexpr double kPriceOfExcess = 15;
  optimize::Need need{.amount = -budget, .waivers = {{budget, kPriceOfExcess}}};
  for (const double cost : costs) need.yields.push_back(-cost);
  return need;
}

/// By bin, what the domains should have equal sums of: the seats of the waves that spread, the price of all nodes, and
/// less urgently that of each admission's nodes.
std::vector<std::vector<double>> traits_to_even_out(const MixProblem& problem, const MixForecast& forecast,
                                                    std::span<const double> counts) {
  constexpr double kWeightOfAdmissions = 0.1;
  const auto price_of = [&](std::size_t bin) { return std::max(1e-9, forecast.choice_of(bin).price); };
  std::vector<double> totals(problem.admissions());
  for (std::size_t bin = 0; bin < counts.size(); ++bin)
    totals[forecast.choice_of(bin).admission] += counts[bin] * price_of(bin);
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  const std::vector<std::vector<double>> seats = forecast.seats_to_spread(counts);
  std::vector<std::vector<double>> traits(counts.size());
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] == 0) continue;
    const std::uint32_t admission = forecast.choice_of(bin).admission;
    traits[bin].resize(totals.size());
    traits[bin][admission] = kWeightOfAdmissions * price_of(bin) / totals[admission];
    traits[bin].push_back(price_of(bin) / total);
    for (const std::vector<double>& wave : seats) traits[bin].push_back(wave[bin]);
  }
  return traits;
}

/// Gives each node, the dearest first, to the domain that has least of what it brings.
Mix deal_over_domains(const MixProblem& problem, const MixForecast& forecast, std::span<const double> counts) {
  const std::vector<std::vector<double>> traits = traits_to_even_out(problem, forecast, counts);
  std::vector<std::size_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t bin) { return counts[bin] == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t bin) { return forecast.choice_of(bin).price; });
  std::map<std::uint32_t, std::vector<double>> sums;
  Mix mix;
  for (const std::size_t bin : order) {
    const std::vector<std::uint32_t>& choices = forecast.bins()[bin];
    const std::vector<double>& own = traits[bin];
    const auto sum_for = [&](std::uint32_t choice) -> std::vector<double>& {
      return sums.try_emplace(problem.choices[choice].domain, own.size()).first->second;
    };
    const auto overlap_with = [&](const std::vector<double>& other) {
      return std::inner_product(own.begin(), own.end(), other.begin(), 0.0);
    };
    std::vector<double> overlaps;
    for (const std::uint32_t choice : choices) overlaps.push_back(overlap_with(sum_for(choice)));
    double count = std::min<double>(counts[bin], kMostNodes);
    const std::vector<double> headroom = problem.headroom_after(mix);
    for (const auto& [limit, use] : forecast.choice_of(bin).uses)
      count = use > 0 ? std::min(count, std::floor(headroom[limit] / use)) : count;
    for (std::int64_t left = std::llround(count); left > 0; --left) {
      const std::size_t least = std::ranges::min_element(overlaps) - overlaps.begin();
      std::vector<double>& sum = sum_for(choices[least]);
      std::ranges::transform(sum, own, sum.begin(), std::plus());
      overlaps[least] = overlap_with(sum);
      ++mix[choices[least]];
    }
  }
  return mix;
}

}  // namespace

Mix propose_mix(const MixProblem& problem, MixForecast& forecast, std::span<const double> costs, const MixAim& aim) {
  std::vector<double> costs_by_bin;
  for (const std::vector<std::uint32_t>& bin : forecast.bins()) costs_by_bin.push_back(costs[bin.front()]);
  for (;;) {
    std::vector<optimize::Need> needs = forecast.needs(aim.price_of_risk);
    add_limits_to_needs(problem, forecast, needs);
    needs.push_back(need_to_stay_within(aim.budget, costs_by_bin));
    optimize::Purchase purchase(costs_by_bin, needs, forecast.counts_in(aim.near), aim.inertia);
    if (forecast.watch_short_waves(purchase.counts())) continue;
    purchase.make_whole();
    return deal_over_domains(problem, forecast, purchase.counts());
  }
}

}  // namespace stowage::whatif
