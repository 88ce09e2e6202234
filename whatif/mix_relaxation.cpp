#include "whatif/mix_relaxation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace stowage::whatif {
namespace {

using optimize::Covering;

/// Turns kinds of pod into items, and choices into bins. If there are too many kinds for an item each, those that are
/// hardest to place keep theirs, and the rest are lumped together by the nodes that admit them.
class CoveringBuilder {
 public:
  /// A lump is a divisible item for each dimension if `is_sound`, which any placement can imitate. Otherwise it is pods
  /// of its mean size, which is nearer to what a scheduler achieves.
  CoveringBuilder(const MixProblem& problem, std::span<const double> pods, bool is_sound)
      : problem_(problem), kinds_(problem.demand.kinds), pods_(pods), total_(problem.demand.dimensions.size()) {
    for (std::uint32_t kind = 0; kind < kinds_.size(); ++kind) add_size(kind, pods[kind], total_);
    form_lumps();
    for (std::size_t lump = 0; lump < lumps_.size(); ++lump) add_items(lump, is_sound);
  }

  void add_choices(std::span<const std::vector<std::uint32_t>> bins, std::span<const double> costs) {
    for (const std::vector<std::uint32_t>& bin : bins) {
      const MixProblem::Choice& choice = problem_.choices[bin.front()];
      add_bin({costs[bin.front()], choice.room, {}, choice.uses},
              [&](std::uint32_t kind) { return problem_.most_on(choice, kind); });
    }
  }

  void add_vacancies() {
    for (const MixProblem::Vacancy& each : problem_.vacancies)
      add_bin({.room = each.room, .is_given = true}, [&](std::uint32_t kind) { return each.most[kind]; });
  }

  const Demand::Amounts& total() const { return total_; }
  double pod_count() const { return std::accumulate(pods_.begin(), pods_.end(), 0.0); }

  Covering covering;

 private:
  /// An item counts a lump's pods, or its requests in one dimension.
  struct Source {
    std::size_t lump = 0;
    std::optional<std::size_t> dimension;
  };

  void add_size(std::uint32_t kind, double pods, Demand::Amounts& sum) const {
    for (std::size_t d = 0; d < sum.size(); ++d) sum[d] += pods * kinds_[kind].size[d];
  }

  double bulk_of(std::uint32_t kind) const {
    double bulk = 0;
    for (std::size_t d = 0; d < total_.size(); ++d) bulk += kinds_[kind].size[d] / std::max(1.0, total_[d]);
    return bulk;
  }

  /// Kinds that the same admissions take and that ask for the same resources, the largest groups first.
  std::vector<std::vector<std::uint32_t>> group_kinds() const {
    std::map<std::uint32_t, Demand::Amounts> largest;
    for (const MixProblem::Choice& each : problem_.choices)
      largest.try_emplace(each.admission, total_.size(), INFINITY);
    std::map<std::vector<bool>, std::vector<std::uint32_t>> by_needs;
    for (std::uint32_t kind = 0; kind < kinds_.size(); ++kind) {
      if (pods_[kind] <= 0) continue;
      std::vector<bool> needs;
      for (const auto& [admission, room] : largest)
        needs.push_back(problem_.most_on({.room = room, .admission = admission}, kind) > 0);
      for (const double amount : kinds_[kind].size) needs.push_back(amount > 0);
      by_needs[needs].push_back(kind);
    }
    std::vector<std::vector<std::uint32_t>> groups;
    for (auto& each : by_needs) groups.push_back(std::move(each.second));
    std::ranges::stable_sort(groups, std::greater(), [](const auto& each) { return each.size(); });
    return groups;
  }

  void form_lumps() {
    constexpr std::size_t kMostSingleKinds = 60;
    constexpr std::size_t kMostGroups = 40;
    std::vector<std::vector<std::uint32_t>> groups = group_kinds();
    for (; groups.size() > kMostGroups; groups.pop_back())
      std::ranges::copy(groups.back(), std::back_inserter(groups[kMostGroups - 1]));
    const bool are_few =
        std::cmp_less_equal(std::ranges::count_if(pods_, [](double n) { return n > 0; }), kMostSingleKinds);
    for (std::vector<std::uint32_t>& group : groups) {
      const auto single_out = [&](auto hardness) {
        const auto hardest = std::ranges::max_element(group, {}, hardness);
        if (hardest == group.end() || hardness(*hardest) == 0) return;
        lumps_.push_back({*hardest});
        group.erase(hardest);
      };
      while (are_few && !group.empty()) single_out([](std::uint32_t) { return 1; });
      single_out([&](std::uint32_t kind) { return kinds_[kind].is_exclusive ? pods_[kind] : 0; });
      single_out([&](std::uint32_t kind) { return bulk_of(kind); });
      if (!group.empty()) lumps_.push_back(std::move(group));
    }
  }

  void add_items(std::size_t lump, bool is_sound) {
    Demand::Amounts sum(total_.size());
    double count = 0;
    for (const std::uint32_t kind : lumps_[lump]) {
      add_size(kind, pods_[kind], sum);
      count += pods_[kind];
    }
    if (const bool is_single = lumps_[lump].size() == 1; is_single || !is_sound) {
      for (double& amount : sum) amount /= count;
      covering.items.push_back({is_single ? kinds_[lumps_[lump].front()].size : sum, count, !is_single});
      return sources_.push_back({lump});
    }
    for (std::size_t d = 0; d < sum.size(); ++d) {
      if (sum[d] == 0) continue;
      covering.items.push_back({Demand::Amounts(sum.size()), sum[d], true});
      covering.items.back().size[d] = 1;
      sources_.push_back({lump, d});
    }
  }

  template <class MostOf>
  void add_bin(Covering::Bin bin, MostOf most_of) {
    std::vector<double> most(kinds_.size());
    for (std::uint32_t kind = 0; kind < kinds_.size(); ++kind)
      most[kind] = pods_[kind] > 0 ? std::min(pods_[kind], most_of(kind)) : 0;
    for (const auto& [lump, dimension] : sources_) {
      double sum = 0;
      for (const std::uint32_t kind : lumps_[lump]) sum += most[kind] * (dimension ? kinds_[kind].size[*dimension] : 1);
      bin.most.push_back(dimension ? std::min(sum, bin.room[*dimension]) : sum);
    }
    covering.bins.push_back(std::move(bin));
  }

  const MixProblem& problem_;
  const std::vector<Demand::Kind>& kinds_;
  std::span<const double> pods_;
  Demand::Amounts total_;
  std::vector<std::vector<std::uint32_t>> lumps_;  ///< Of kinds.
  std::vector<Source> sources_;                    ///< By item.
};

/// Sets some of each node's room aside, and makes large nodes a little dearer, so that among equally good sizes one in
/// the middle is chosen, and not the two extremes.
void allow_for_waste(double waste, const Demand::Amounts& total, double pods, Covering& covering) {
  constexpr double kPremium = 0.004;
  if (waste == 0) return;
  double dearest = 1e-300;
  for (const Covering::Bin& bin : covering.bins) dearest = std::max(dearest, bin.cost);
  for (Covering::Item& item : covering.items) item.is_divisible = true;
  for (Covering::Bin& bin : covering.bins) {
    bin.cost *= 1 + kPremium * std::sqrt(bin.cost / dearest);
    for (std::size_t d = 0; d < total.size(); ++d) bin.room[d] -= std::min(waste * total[d] / pods, bin.room[d] / 2);
  }
}

/// Gives each node to the choice whose domain has least so far, among nodes of its admission and then among all.
class Dealer {
 public:
  Dealer(const MixProblem& problem, Mix mix)
      : problem_(problem), left_(problem.headroom_after(mix)), mix_(std::move(mix)) {
    for (const auto& [choice, count] : mix_) note(choice, count);
  }

  void deal(std::span<const std::uint32_t> choices, std::int64_t count) {
    const auto load = [&](std::uint32_t choice) {
      const MixProblem::Choice& of = problem_.choices[choice];
      return std::pair(by_admission_[{of.admission, of.domain}], by_domain_[of.domain]);
    };
    for (; count > 0; --count) {
      const std::uint32_t choice = std::ranges::min(choices, {}, load);
      const auto& uses = problem_.choices[choice].uses;
      if (std::ranges::any_of(uses, [&](const auto& use) { return use.second > left_[use.first]; })) return;
      for (const auto& [limit, use] : uses) left_[limit] -= use;
      ++mix_[choice];
      note(choice, 1);
    }
  }

  const Mix& mix() const { return mix_; }

 private:
  void note(std::uint32_t choice, std::int64_t count) {
    const MixProblem::Choice& of = problem_.choices[choice];
    const double size = std::max(1e-9, of.price) * static_cast<double>(count);
    by_admission_[{of.admission, of.domain}] += size;
    by_domain_[of.domain] += size;
  }

  const MixProblem& problem_;
  std::vector<double> left_;
  Mix mix_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> by_admission_;
  std::map<std::uint32_t, double> by_domain_;
};

}  // namespace

std::vector<std::vector<std::uint32_t>> bins_of_choices(const MixProblem& problem, const std::vector<bool>& is_open) {
  std::vector<std::vector<std::uint32_t>> bins;
  std::map<std::tuple<std::uint32_t, double, Demand::Amounts, std::vector<std::pair<std::size_t, double>>>, std::size_t>
      known;
  for (std::uint32_t index = 0; index < is_open.size(); ++index) {
    if (!is_open[index]) continue;
    const MixProblem::Choice& choice = problem.choices[index];
    const auto [bin, is_new] =
        known.try_emplace({choice.admission, choice.price, choice.room, choice.uses}, bins.size());
    if (is_new) bins.emplace_back();
    bins[bin->second].push_back(index);
  }
  return bins;
}

MixBound::MixBound(const MixProblem& problem, std::span<const double> pods, std::span<const double> costs)
    : bin_of_(problem.choices.size()) {
  CoveringBuilder builder(problem, pods, true);
  const auto members = bins_of_choices(problem, std::vector(problem.choices.size(), true));
  builder.add_choices(members, costs);
  for (std::size_t bin = 0; bin < members.size(); ++bin) {
    for (const std::uint32_t choice : members[bin]) bin_of_[choice] = bin;
  }
  builder.add_vacancies();
  covering_ = std::move(builder.covering);
  covering_.limits = problem.limits;
  cover_ = optimize::solve(covering_, builder.pod_count());
}

bool MixBound::might_hold(const Mix& mix) const {
  std::vector<std::pair<const Covering::Bin*, double>> bins;
  double worth = 0;
  for (const auto& [choice, count] : mix) {
    bins.emplace_back(&covering_.bins[bin_of_[choice]], count);
    worth += worth_of(choice) * static_cast<double>(count);
  }
  if (worth < needed_worth()) return false;
  for (auto bin = covering_.bins.rbegin(); bin != covering_.bins.rend() && bin->is_given; ++bin)
    bins.emplace_back(&*bin, 1);
  Demand::Amounts needed;
  for (std::size_t item = 0; item < covering_.items.size(); ++item) {
    const Covering::Item& of = covering_.items[item];
    double most = 0;
    for (const auto& [bin, count] : bins) most += bin->most[item] * count;
    if (most < of.count * (1 - 1e-9)) return false;
    needed.resize(of.size.size());
    for (std::size_t d = 0; d < needed.size(); ++d) needed[d] += of.size[d] * of.count * (1 - 1e-9);
  }
  for (const auto& [bin, count] : bins) {
    for (std::size_t d = 0; d < needed.size(); ++d) needed[d] -= bin->room[d] * count;
  }
  return std::ranges::all_of(needed, [](double amount) { return amount <= 0; });
}

Mix add_nodes_for(std::span<const double> pods, Mix mix, const MixProblem& problem, std::span<const double> costs,
                  const Guess& guess) {
  std::vector<bool> is_open = problem.open_choices(mix);
  for (std::size_t choice = 0; guess.domain && choice < is_open.size(); ++choice)
    is_open[choice] = is_open[choice] && problem.choices[choice].domain == *guess.domain;
  CoveringBuilder builder(problem, pods, false);
  const auto members = bins_of_choices(problem, is_open);
  builder.add_choices(members, costs);
  if (!guess.is_extra) builder.add_vacancies();
  Covering& covering = builder.covering;
  covering.limits = problem.headroom_after(mix);
  allow_for_waste(guess.waste, builder.total(), builder.pod_count(), covering);
  const optimize::Cover cover = optimize::solve(covering, builder.pod_count());

  Dealer dealer(problem, std::move(mix));
  std::map<std::uint32_t, double> owed;  // By admission. Its largest nodes come first, and smaller ones round them off.
  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t bin) { return covering.bins[bin].cost; });
  for (const std::size_t bin : order) {
    constexpr double kNoise = 1e-6;
    if (cover.bins[bin] < kNoise) continue;
    double& nodes = owed[problem.choices[members[bin].front()].admission];
    nodes = (guess.is_extra ? 0 : nodes) + cover.bins[bin] * guess.factor;
    const double count = std::max(0.0, std::ceil(nodes - kNoise));
    nodes -= count;
    dealer.deal(members[bin], std::llround(count));
  }
  return dealer.mix();
}

}  // namespace stowage::whatif
