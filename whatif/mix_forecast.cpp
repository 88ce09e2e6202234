#include "whatif/mix_forecast.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "whatif/mix_relaxation.h"

namespace stowage::whatif {
namespace {

/// What each node leaves unused at the end, in pods of the mean size.
constexpr double kWastedPods = 0.6;
/// About what that comes to, as a share of all room.
constexpr double kWastedShare = 0.01;
/// Nodes are not quite evenly full, so each counts for this many pods fewer than it should have room for.
constexpr double kDoubt = 0.6;
/// A node draws the pods that suit its proportions, but uses at most this many times the share of one resource that it
/// holds of another.
constexpr double kMostLopsided = 2;

double yield_of(const optimize::Need& need, std::span<const double> counts) {
  return std::inner_product(counts.begin(), counts.end(), need.yields.begin(), 0.0);
}

bool is_subset(const std::vector<bool>& some, const std::vector<bool>& all) {
  return std::ranges::equal(some, all, std::less_equal());
}

}  // namespace

MixForecast::MixForecast(const MixProblem& problem, std::span<const double> costs)
    : problem_(problem), bins_(bins_of_choices(problem, problem.open_choices({}))) {
  for (const std::vector<std::uint32_t>& bin : bins_) costs_.push_back(costs[bin.front()]);
  form_groups();
  for (Group& group : groups_) add_needs_of(group);
  for (std::size_t limit = 0; limit < problem.limits.size(); ++limit) {
    optimize::Need& need =
        needs_.emplace_back(optimize::Need{std::vector<double>(bins_.size()), -problem.limits[limit]});
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      for (const auto& [used, use] : choice_of(bin).uses) need.yields[bin] -= used == limit ? use : 0;
    }
  }
  form_waves();
  needs_.resize(needs_.size() + waves_.size(), {std::vector<double>(bins_.size())});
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
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    const auto pods_in_bin = [&](const Group& each) { return each.bins[bin] ? each.pods : 0; };
    main_groups_.push_back(std::ranges::max_element(groups_, {}, pods_in_bin) - groups_.begin());
  }
}

void MixForecast::add_needs_of(Group& group) {
  const auto share_held = [&](const Demand::Amounts& room, std::size_t dimension) {
    double share = room[dimension] / group.requests[dimension];
    for (std::size_t d = 0; d < room.size(); ++d) {
      if (group.dimensions[d]) share = std::min(share, room[d] / group.requests[d] * kMostLopsided);
    }
    return share;
  };
  group.first_need = needs_.size();
  for (std::size_t d = 0; d < group.dimensions.size(); ++d) {
    if (!group.dimensions[d]) continue;
    optimize::Need& need = needs_.emplace_back();
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      const double pods = group.bins[bin] ? share_held(choice_of(bin).room, d) * group.pods : 0;
      need.yields.push_back(std::max(pods / 2, pods - kWastedPods));
    }
    double& pods = requests_.emplace_back(group.pods);
    for (const MixProblem::Vacancy& each : problem_.vacancies) pods -= share_held(each.room, d) * group.pods;
  }
  group.end_need = needs_.size();
}

/// Of very many waves, those are kept that are hardest to place.
void MixForecast::form_waves() {
  constexpr std::size_t kMostWaves = 1500;
  const Demand& demand = problem_.demand;
  std::vector<Demand::Range> ranges;
  for (const Demand::Range& range : demand.ranges) {
    if (ranges.empty() || ranges.back().kind != range.kind) ranges.push_back({range.first, 0, range.kind});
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
    if (is_kept[i]) waves_.push_back({ranges[i].kind, static_cast<double>(ranges[i].count), 0, sums});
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

void MixForecast::update_needs() {
  for (const Group& group : groups_) {
    for (std::size_t need = group.first_need; need < group.end_need; ++need)
      needs_[need].amount = requests_[need] + group.slack * group.pods;
  }
  auto need = needs_.end() - std::ssize(waves_);
  for (const Wave& wave : waves_) {
    const Demand::Kind& kind = problem_.demand.kinds[wave.kind];
    need->amount = wave.count + wave.margin;
    const double share_left = 1 - static_cast<double>(&wave - waves_.data()) / static_cast<double>(waves_.size());
    for (const MixProblem::Vacancy& each : problem_.vacancies) need->amount -= each.most[wave.kind] * share_left;
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      const MixProblem::Choice& choice = choice_of(bin);
      if (!problem_.admits(choice, kind.rules)) continue;
      const double fullness = 1 / (1 + groups_[main_groups_[bin]].slack + kWastedShare);
      double pods = INFINITY;
      double most = kind.is_exclusive ? 1 : wave.count;
      for (std::size_t d = 0; d < kind.size.size(); ++d) {
        if (kind.size[d] == 0) continue;
        const double alone = choice.room[d] / kind.size[d];
        most = std::min(most, std::floor(alone));
        pods = std::min(pods, alone * (1 - wave.before[choice.admission][d] * fullness));
      }
      need->yields[bin] = std::clamp(pods - kDoubt, 0.0, most);
    }
    ++need;
  }
}

double MixForecast::fractional_cost() {
  update_needs();
  const optimize::Purchase purchase(costs_, needs_);
  return std::inner_product(costs_.begin(), costs_.end(), purchase.counts().begin(), 0.0);
}

/// More slack costs money, but leaves all nodes emptier for the late waves.
void MixForecast::adjust_slack(Group& group) {
  constexpr double kStep = 0.0015;
  constexpr int kMostSteps = 8;
  double cost = fractional_cost();
  for (const double step : {kStep, -kStep}) {
    int steps = 0;
    for (; steps < kMostSteps && group.slack + step > -kStep / 2; ++steps) {
      group.slack += step;
      const double next = fractional_cost();
      if (next >= cost) {
        group.slack -= step;
        break;
      }
      cost = next;
    }
    if (steps > 0) return;
  }
}

Mix MixForecast::propose() {
  if (groups_.empty()) return {};
  // The groups take turns, each as often as it has bins.
  adjust_slack(groups_[main_groups_[proposals_++ * 7919 % main_groups_.size()]]);
  update_needs();
  optimize::Purchase purchase(costs_, needs_);
  purchase.make_whole();
  counts_ = purchase.counts();
  return deal_over_domains(problem_, bins_, counts_);
}

void MixForecast::learn(std::span<const double> missing) {
  std::vector<double> left(missing.begin(), missing.end());
  for (std::size_t i = waves_.size(); i-- > 0 && !counts_.empty();) {
    Wave& wave = waves_[i];
    const double failed = std::min(wave.count, left[wave.kind]);
    if (failed == 0) continue;
    left[wave.kind] -= failed;
    const optimize::Need& need = needs_[needs_.size() - waves_.size() + i];
    const double surplus = std::max(0.0, yield_of(need, counts_) - need.amount);
    wave.margin += 0.15 * surplus + 0.25 * failed + 0.5;
  }
}

void MixForecast::dare_more() {
  for (Wave& wave : waves_) wave.margin *= 0.85;
}

}  // namespace stowage::whatif
