#include "whatif/mix_forecast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "whatif/mix_relaxation.h"

namespace stowage::whatif {
namespace {

// These are first guesses, which the runs correct.

/// What each node leaves unused at the end, in pods of the mean size.
constexpr double kWastedPods = 0.6;
/// About what that comes to, as a share of all room.
constexpr double kWastedShare = 0.01;
/// Nodes are not quite evenly full, so each counts for this many pods fewer than it should have room for.
constexpr double kDoubt = 0.6;
/// A node draws the pods that suit its proportions, but uses at most this many times the share of one resource that it
/// holds of another.
constexpr double kMostLopsided = 2;
/// Of the seats that a wave finds, for each of its pods.
constexpr double kVariance = 0.25;

bool is_subset(const std::vector<bool>& some, const std::vector<bool>& all) {
  return std::ranges::equal(some, all, std::less_equal());
}

}  // namespace

double MixForecast::Group::share_held(const Demand::Amounts& room, std::size_t dimension) const {
  double share = room[dimension] / requests[dimension];
  for (std::size_t d = 0; d < room.size(); ++d) {
    if (dimensions[d]) share = std::min(share, room[d] / requests[d] * kMostLopsided);
  }
  return share;
}

MixForecast::MixForecast(const MixProblem& problem)
    : problem_(problem),
      bins_(bins_of_choices(problem, problem.open_choices({}))),
      bin_of_(problem.choices.size()),
      counts_(bins_.size()) {
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    for (const std::uint32_t choice : bins_[bin]) bin_of_[choice] = bin;
  }
  form_groups();
  if (groups_.empty()) return;
  form_shapes();
  form_waves();
}

void MixForecast::form_groups() {
  constexpr std::size_t kMostGroups = 100;
  const Demand& demand = problem_.demand;
  std::map<std::pair<std::uint32_t, std::vector<bool>>, Group> by_rules;
  for (const Demand::Kind& kind : demand.kinds) {
    std::vector<bool> asked;
    for (const double amount : kind.size) asked.push_back(amount > 0);
    Group& group = by_rules[{kind.rules, asked}];
    group.requests.resize(asked.size());
    for (std::size_t d = 0; d < asked.size(); ++d) group.requests[d] += kind.count * kind.size[d];
    group.pods += kind.count;
  }
  std::vector<Group> own;
  for (auto& [key, group] : by_rules) {
    group.dimensions = key.second;
    group.slack.resize(group.dimensions.size());
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      const auto has = [](bool is_asked, double room) { return !is_asked || room > 0; };
      group.bins.push_back(problem_.admits(choice_of(bin), key.first) &&
                           std::ranges::equal(group.dimensions, choice_of(bin).room, has));
    }
    if (std::ranges::count(group.bins, true) > 0) own.push_back(std::move(group));
  }
  std::ranges::stable_sort(own, std::greater(), &Group::pods);
  for (const Group& each : std::span(own).first(std::min(own.size(), kMostGroups))) {
    Group& group = groups_.emplace_back(each);
    for (const Group& other : own) {
      if (&other == &each || !is_subset(other.bins, each.bins)) continue;
      std::ranges::transform(group.requests, other.requests, group.requests.begin(), std::plus());
      group.pods += other.pods;
    }
  }
}

void MixForecast::form_shapes() {
  std::map<std::pair<std::size_t, Demand::Amounts>, std::size_t> known;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    const auto pods_in_bin = [&](const Group& each) { return each.bins[bin] ? each.pods : 0; };
    const std::size_t group = std::ranges::max_element(groups_, {}, pods_in_bin) - groups_.begin();
    const Demand::Amounts& room = choice_of(bin).room;
    shape_of_.push_back(known.try_emplace({group, room}, known.size()).first->second);
    if (shape_of_.back() == shapes_.size()) shapes_.push_back({group, std::vector<Trend>(room.size())});
  }
}

/// Of very many waves, those are kept that are hardest to place.
void MixForecast::form_waves() {
  constexpr std::size_t kMostWaves = 1500;
  const Demand& demand = problem_.demand;
  std::vector<Demand::Range> ranges;
  std::vector<std::size_t> starts;
  for (const Demand::Range& range : demand.ranges) {
    if (ranges.empty() || ranges.back().kind != range.kind) {
      ranges.push_back({range.first, 0, range.kind});
      starts.push_back(&range - demand.ranges.data());
    }
    ranges.back().count += range.count;
  }
  std::vector<std::pair<double, std::size_t>> by_hardness;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const double later = demand.kinds[ranges[i].kind].is_exclusive ? 0 : static_cast<double>(ranges.size() - i);
    by_hardness.emplace_back(ranges[i].count / (later + 1), i);
  }
  std::ranges::sort(by_hardness, std::greater());
  std::vector<bool> is_kept(ranges.size());
  for (const auto& each : std::span(by_hardness).first(std::min(ranges.size(), kMostWaves)))
    is_kept[each.second] = true;

  std::vector<Demand::Amounts> sums(problem_.admissions(), Demand::Amounts(demand.dimensions.size()));
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Demand::Kind& kind = demand.kinds[ranges[i].kind];
    if (is_kept[i]) waves_.push_back({starts[i], ranges[i].kind, static_cast<double>(ranges[i].count), sums});
    for (std::uint32_t admission = 0; admission < sums.size(); ++admission) {
      if (!problem_.admits({.admission = admission}, kind.rules)) continue;
      for (std::size_t d = 0; d < kind.size.size(); ++d) sums[admission][d] += ranges[i].count * kind.size[d];
    }
  }
  for (Wave& wave : waves_) {
    for (std::size_t admission = 0; admission < sums.size(); ++admission) {
      for (std::size_t d = 0; d < demand.dimensions.size(); ++d)
        wave.before[admission][d] /= std::max(1.0, sums[admission][d]);
    }
  }
}

std::vector<double> MixForecast::counts_in(const Mix& mix) const {
  std::vector<double> counts(bins_.size());
  for (const auto& [choice, count] : mix) counts[bin_of_[choice]] += static_cast<double>(count);
  return counts;
}

/// Of the group's requests for one resource, by a node.
double MixForecast::share_drawn(const Group& group, std::size_t bin, std::size_t dimension) const {
  if (!group.bins[bin] || group.requests[dimension] == 0) return 0;
  const Demand::Amounts& room = choice_of(bin).room;
  const double whole = room[dimension] / group.requests[dimension];
  if (!group.dimensions[dimension] || &group != &groups_[group_of(bin)]) return whole;
  const double held = group.share_held(room, dimension);
  const double guess = std::max(held / 2, held - kWastedPods / group.pods) * (1 + kWastedShare);
  return whole * shapes_[shape_of_[bin]].uptake[dimension].beside(guess / whole);
}

double MixForecast::share_on_own_nodes(const Group& group, std::size_t dimension) const {
  double share = 0;
  for (const MixProblem::Vacancy& each : problem_.vacancies) share += group.share_held(each.room, dimension);
  return share;
}

double MixForecast::most_seats(const Wave& wave, const Demand::Amounts& room) const {
  const Demand::Kind& kind = problem_.demand.kinds[wave.kind];
  return std::clamp(kind.most_in(room), 0.0, kind.is_exclusive ? 1 : wave.count);
}

/// If all nodes were evenly full.
double MixForecast::guess_seats(const Wave& wave, std::size_t bin, Nudge nudge) const {
  const Demand::Amounts& size = problem_.demand.kinds[wave.kind].size;
  const MixProblem::Choice& choice = choice_of(bin);
  double pods = kMostPendingPods;
  for (std::size_t d = 0; d < size.size(); ++d) {
    if (size[d] == 0) continue;
    const double slack = groups_[group_of(bin)].slack[d].share + (d == nudge.dimension ? nudge.slack : 0);
    pods = std::min(pods, choice.room[d] / size[d] * (1 - wave.before[choice.admission][d] / (1 + slack)));
  }
  return std::clamp(pods - kDoubt, 0.0, most_seats(wave, choice.room));
}

double MixForecast::seats_on(const Wave& wave, std::size_t bin, Nudge nudge) const {
  if (!problem_.admits(choice_of(bin), problem_.demand.kinds[wave.kind].rules)) return 0;
  const double error = wave.is_watched() ? wave.errors[shape_of_[bin]].beside(0) : 0;
  return std::clamp(guess_seats(wave, bin, nudge) + error, 0.0, most_seats(wave, choice_of(bin).room));
}

double MixForecast::seats_in(const Wave& wave, std::span<const double> counts) const {
  const double share_left = 1 - static_cast<double>(&wave - waves_.data()) / static_cast<double>(waves_.size());
  double seats = 0;
  for (const MixProblem::Vacancy& each : problem_.vacancies) seats += each.most[wave.kind] * share_left;
  seats = std::min(seats, wave.count);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] > 0) seats += counts[bin] * seats_on(wave, bin, {});
  }
  return seats;
}

bool MixForecast::spreads(const Wave& wave) const {
  return problem_.demand.kinds[wave.kind].is_topological && wave.count >= problem_.domains;
}

/// By group and dimension: the seats that the wave gains in the last mix for each unit of slack.
std::vector<Demand::Amounts> MixForecast::slopes_of(const Wave& wave) const {
  constexpr double kLeastNudge = 0.01;
  std::vector slopes(groups_.size(), Demand::Amounts(problem_.demand.dimensions.size()));
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    Demand::Amounts& slope = slopes[group_of(bin)];
    for (std::size_t d = 0; d < slope.size() && counts_[bin] > 0; ++d) {
      const double nudge = std::max(kLeastNudge, groups_[group_of(bin)].slack[d].share / 3);
      slope[d] += counts_[bin] * (seats_on(wave, bin, {d, nudge}) - seats_on(wave, bin, {d, -nudge})) / (2 * nudge);
    }
  }
  return slopes;
}

/// A node helps a wave with its own room, and also by drawing other pods away from the nodes that the wave can use.
optimize::Need MixForecast::need_of(const Wave& wave, double price_of_risk) const {
  const double deviation = std::sqrt(wave.variance.beside(kVariance * wave.count) + 0.01);
  optimize::Need need{.amount = wave.count - wave.error.mean - seats_in(wave, {}) + 2.5 * deviation};
  // From 2.5 standard deviations to spare down to -0.75: each step, and how fast the log of the normal distribution
  // falls in it. So margins are wide where they are cheap.
  constexpr std::array<std::pair<double, double>, 7> kRisks = {
      {{0.25, 0.015}, {0.5, 0.05}, {0.5, 0.13}, {0.5, 0.29}, {0.5, 0.51}, {0.5, 0.8}, {0.5, 1.14}}};
  for (const auto& [step, risk] : kRisks) need.waivers.push_back({step * deviation, price_of_risk * risk / deviation});

  const std::vector<Demand::Amounts> slopes = slopes_of(wave);
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    const Demand::Amounts& slope = slopes[group_of(bin)];
    double relief = 0;
    for (std::size_t d = 0; d < slope.size(); ++d)
      relief += slope[d] > 0 ? slope[d] * share_drawn(groups_[group_of(bin)], bin, d) : 0;
    need.yields.push_back(seats_on(wave, bin, {}) + relief);
    need.amount += counts_[bin] * relief;
  }
  return need;
}

void MixForecast::add_needs_of(const Group& group, std::vector<optimize::Need>& needs) const {
  const bool is_main = std::ranges::any_of(shapes_, [&](const Shape& each) { return &groups_[each.group] == &group; });
  for (std::size_t d = 0; d < group.requests.size(); ++d) {
    if (group.requests[d] == 0) continue;
    const double share = 1 - share_on_own_nodes(group, d);
    optimize::Need room{.amount = share * group.pods};
    // The slopes hold only near the last mix.
    optimize::Need slack{.amount = (share + group.slack[d].share - std::abs(group.slack[d].stride)) * group.pods};
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      room.yields.push_back(group.bins[bin] ? choice_of(bin).room[d] / group.requests[d] * group.pods : 0);
      slack.yields.push_back(share_drawn(group, bin, d) * group.pods);
    }
    needs.push_back(std::move(room));
    if (is_main && group.dimensions[d]) needs.push_back(std::move(slack));
  }
}

std::vector<optimize::Need> MixForecast::needs(double price_of_risk) const {
  std::vector<optimize::Need> needs;
  for (const Group& group : groups_) add_needs_of(group, needs);
  for (const Wave& wave : waves_) {
    if (wave.is_watched()) needs.push_back(need_of(wave, price_of_risk));
  }
  return needs;
}

bool MixForecast::watch_short_waves(std::span<const double> counts) {
  constexpr std::size_t kMostAtOnce = 16;
  std::vector<std::pair<double, std::size_t>> short_ones;
  for (std::size_t i = 0; i < waves_.size(); ++i) {
    const Wave& wave = waves_[i];
    if (wave.is_watched()) continue;
    const double surplus = seats_in(wave, counts) - wave.count - std::sqrt(wave.count);
    if (surplus < 0) short_ones.emplace_back(surplus / wave.count, i);
  }
  std::ranges::sort(short_ones);
  for (const auto& each : std::span(short_ones).first(std::min(short_ones.size(), kMostAtOnce)))
    waves_[each.second].errors.resize(shapes_.size());
  return !short_ones.empty();
}

std::vector<std::vector<double>> MixForecast::seats_to_spread(std::span<const double> counts) const {
  std::vector<std::vector<double>> all;
  for (const Wave& wave : waves_) {
    if (!wave.is_watched() || !spreads(wave)) continue;
    const double seats = std::max(wave.count, seats_in(wave, counts));
    std::vector<double>& shares = all.emplace_back(bins_.size());
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      if (counts[bin] > 0) shares[bin] = seats_on(wave, bin, {}) / seats * (wave.count / seats);
    }
  }
  return all;
}

}  // namespace stowage::whatif
