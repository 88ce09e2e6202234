// How a forecast is corrected by a run.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "whatif/mix_forecast.h"

namespace stowage::whatif {

void MixForecast::Trend::add(double sample, double weight) {
  constexpr double kMemory = 0.9;
  weights = weights * kMemory + weight;
  mean += (sample - mean) * weight / weights;
}

double MixForecast::Trend::beside(double guess) const {
  constexpr double kWeightOfGuess = 5;
  return guess + (mean - guess) * weights / (weights + kWeightOfGuess);
}

/// The stride grows while the slack keeps its direction, and shrinks when it swings. It is long where there is much
/// slack, and always lets one node go.
void MixForecast::Slack::move_to(double next, double smallest_node) {
  const double change = next - std::exchange(share, next);
  const double length = std::abs(stride) * (change * stride > 0 ? 1.4 : 0.6);
  const double least = std::max({0.001, 1.1 * smallest_node, share * share / (1 + share) / 3});
  stride = std::copysign(std::clamp(length, least, std::max({least, 0.005, share / 3})), change);
}

void MixForecast::learn(const MixRun& run, std::span<const double> missing) {
  counts_ = counts_in(run.mix);
  learn_uptake(run);
  learn_slack();

  const Demand& demand = problem_.demand;
  std::vector<MixRun::AddedNode> nodes = run.nodes;
  for (MixRun::AddedNode& node : nodes) std::ranges::fill(node.load, 0);
  std::vector<std::span<const std::uint32_t>> to_come(run.seats.begin(), run.seats.end());
  auto wave = waves_.begin();
  for (std::size_t i = 0; i < demand.ranges.size() && wave != waves_.end(); ++i) {
    const Demand::Range& range = demand.ranges[i];
    std::span<const std::uint32_t>& seats = to_come[range.kind];
    const auto next = [&](std::size_t count) { return seats.first(std::min(count, seats.size())); };
    if (wave->range == i) {
      learn_seats(*wave, nodes, next(static_cast<std::size_t>(wave->count)), missing[range.kind]);
      ++wave;
    }
    for (const std::uint32_t seat : next(range.count)) {
      if (seat < nodes.size())
        std::ranges::transform(nodes[seat].load, demand.kinds[range.kind].size, nodes[seat].load.begin(), std::plus());
    }
    seats = seats.subspan(next(range.count).size());
  }
}

void MixForecast::learn_uptake(const MixRun& run) {
  struct Sum {
    double load = 0;
    double room = 0;
    double nodes = 0;
  };
  for (std::size_t d = 0; d < problem_.demand.dimensions.size(); ++d) {
    std::vector<Sum> by_shape(shapes_.size());
    std::vector<Sum> by_group(groups_.size());
    for (const MixRun::AddedNode& node : run.nodes) {
      const std::size_t bin = bin_of_[node.choice];
      for (Sum* sum : {&by_shape[shape_of_[bin]], &by_group[group_of(bin)]})
        *sum = {sum->load + node.load[d], sum->room + choice_of(bin).room[d], sum->nodes + 1};
    }
    for (std::size_t shape = 0; shape < shapes_.size(); ++shape) {
      const Sum& own = by_shape[shape];
      const Sum& all = by_group[shapes_[shape].group];
      if (own.room > 0 && all.load > 0)
        shapes_[shape].uptake[d].add(own.load / own.room / (all.load / all.room), own.nodes);
    }
  }
}

void MixForecast::learn_slack() {
  constexpr double kLeastShare = 0.5;
  for (Group& group : groups_) {
    for (std::size_t d = 0; d < group.slack.size(); ++d) {
      if (group.requests[d] == 0) continue;
      double share = share_on_own_nodes(group, d);
      double smallest = 1;
      for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
        const double drawn = counts_[bin] > 0 ? share_drawn(group, bin, d) : 0;
        share += counts_[bin] * drawn;
        if (drawn > 0) smallest = std::min(smallest, drawn);
      }
      group.slack[d].move_to(std::max(kLeastShare, share) - 1, smallest);
    }
  }
}

/// `nodes` are as the wave found them, and `taken` are the seats of its pods.
void MixForecast::learn_seats(Wave& wave, std::span<const MixRun::AddedNode> nodes,
                              std::span<const std::uint32_t> taken, double missing) {
  const auto pods_on = [&](std::uint32_t seat) { return static_cast<double>(std::ranges::count(taken, seat)); };
  const double failed = std::min(missing, pods_on(MixRun::kNowhere));
  if (failed == 0 && !wave.is_watched()) return;
  wave.errors.resize(shapes_.size());
  const double expected = seats_in(wave, counts_) + wave.error.mean;

  const Demand::Kind& kind = problem_.demand.kinds[wave.kind];
  std::vector<std::pair<double, double>> by_shape(shapes_.size());
  std::map<std::uint32_t, double> by_domain;
  Demand::Amounts left(kind.size.size());
  for (const MixRun::AddedNode& node : nodes) {
    const MixProblem::Choice& choice = problem_.choices[node.choice];
    std::ranges::transform(choice.room, node.load, left.begin(), std::minus());
    const double seats = most_seats(wave, left);
    auto& [error, count] = by_shape[shape_of_[bin_of_[node.choice]]];
    error += seats - guess_seats(wave, bin_of_[node.choice], {});
    ++count;
    if (problem_.admits(choice, kind.rules)) by_domain[spreads(wave) ? choice.domain : 0] += seats;
  }
  for (std::size_t shape = 0; shape < shapes_.size(); ++shape) {
    if (const auto [error, count] = by_shape[shape]; count > 0) wave.errors[shape].add(error / count, count);
  }

  // Pods that spread are held to the domain with the least room.
  double least = INFINITY;
  for (const auto& each : by_domain) least = std::min(least, each.second);
  double found = pods_on(MixRun::kOwnNode);
  for (const auto& each : by_domain) found += std::min(each.second, least + 1);
  found = failed > 0 ? wave.count - failed : std::max(found, wave.count);

  constexpr double kWeightOfSurprise = 3;
  const double surprise = std::min(std::pow(found - expected, 2), 4 * wave.count);
  if (wave.error.weights > 0) wave.variance.add(surprise, kWeightOfSurprise);
  wave.error.add(found - seats_in(wave, counts_), 1);
}

}  // namespace stowage::whatif
