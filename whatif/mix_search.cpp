#include "whatif/mix_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "whatif/mix_enumeration.h"
#include "whatif/mix_forecast.h"
#include "whatif/mix_neighbours.h"
#include "whatif/mix_proposer.h"
#include "whatif/size.h"

namespace stowage::whatif {
namespace {

constexpr double kPriceTolerance = 1e-9;
constexpr std::int64_t kManyNodes = 20;

class MixSearch {
 public:
  MixSearch(const MixProblem& problem, MixRunner& runner, std::span<host::Trials* const> trials,
            const MixSearchOptions& options, optimize::Deadline& deadline)
      : problem_(problem), runner_(runner), trials_(trials), options_(options), deadline_(deadline) {
    for (const MixProblem::Choice& choice : problem.choices) prices_.push_back(choice.price);
    costs_ = seeks_nodes() ? std::vector(prices_.size(), 1.0) : prices_;
    for (std::uint32_t kind = 0; kind < problem.demand.kinds.size(); ++kind) {
      double least = INFINITY;
      for (const MixProblem::Choice& choice : problem.choices) {
        if (problem.most_on(choice, kind) > 0) least = std::min(least, share_of(choice, kind) * (choice.price + 1e-9));
      }
      pod_prices_.push_back(std::isinf(least) ? 0 : least);
    }
  }

  MixSearchResult run() && {
    try_mix({});
    if (best_.unplaced == 0 || problem_.choices.empty()) return {{}, best_.unplaced, 0, true, mixes_run_};
    start();
    const std::uint64_t most = options_.most_mixes;
    const bool is_best = improve(seeks_nodes() ? most * 2 / 3 : most);
    if (seeks_nodes()) {  // Then the lowest price for so many nodes.
      const std::vector<double> units = std::exchange(costs_, prices_);
      most_nodes_ = nodes_in(best_.mix);
      bound_.reset();
      improve(std::min(most, mixes_run_ + most / 3));
      costs_ = units;
      bound_.reset();
    }
    // The time may have run out before any trimming, and a first guess knows nothing of quotas.
    if (const Mix mix = without_empty_nodes(best_); deadline_.was_hit() && is_new(mix)) try_mix(mix);
    renew_bound();
    return {best_.mix, best_.unplaced, std::min(least_cost(), cost_of(best_.mix, costs_)), is_best, mixes_run_};
  }

 private:
  bool seeks_nodes() const { return options_.minimize == Minimize::kNodes; }
  bool counts_nodes() const { return seeks_nodes() && costs_ != prices_; }
  bool may_go_on(std::uint64_t until) { return mixes_run_ < until && !deadline_.has_passed(); }
  double least_cost() const {
    const double bound = bound_->cost() * (1 - kPriceTolerance / 10);
    return std::ranges::count(costs_, 1.0) == std::ssize(costs_) ? std::ceil(bound) : bound;
  }

  double share_of(const MixProblem::Choice& choice, std::uint32_t kind) const {
    double share = 1e-6;
    for (std::size_t d = 0; d < choice.room.size(); ++d)
      share = std::max(share, problem_.demand.kinds[kind].size[d] / std::max(1.0, choice.room[d]));
    return share;
  }

  bool is_better(const Mix& mix, const Mix& other) const {
    const std::int64_t fewer = nodes_in(other) - nodes_in(mix);
    const double saving = cost_of(other, prices_) - cost_of(mix, prices_);
    const bool costs_the_same = std::abs(saving) <= kPriceTolerance * cost_of(other, prices_);
    return costs_the_same || (seeks_nodes() && fewer != 0) ? fewer > 0 : saving > 0;
  }

  MixRun try_mix(const Mix& mix) {
    if (nodes_in(mix) > kMostAddedNodes)
      throw InputError(fmt::format("the pods need more than the limit of {} nodes", kMostAddedNodes));
    tried_.insert(mix);
    MixRun worst = runner_.run(mix, *trials_.front());
    for (host::Trials* trials : trials_.subspan(1)) {
      if (worst.unplaced > best_.unplaced) break;
      if (MixRun run = runner_.run(mix, *trials); run.unplaced > worst.unplaced) worst = std::move(run);
    }
    if (worst.unplaced < best_.unplaced || (worst.unplaced == best_.unplaced && is_better(mix, best_.mix))) {
      if (problem_.allows(mix)) best_ = worst;
    }
    if (options_.report_progress)
      options_.report_progress(std::min(mixes_run_, options_.most_mixes), options_.most_mixes);
    ++mixes_run_;
    return worst;
  }

  /// By kind: the pods of `wanted` that the run leaves out, and that a new node could take.
  std::vector<double> missing_from(const MixRun& run, std::span<const double> wanted) const {
    std::vector<double> missing;
    for (std::size_t kind = 0; kind < wanted.size(); ++kind)
      missing.push_back(pod_prices_[kind] > 0 ? std::max(0.0, wanted[kind] - run.placed[kind]) : 0);
    return missing;
  }

  double shortfall_of(const MixRun& run, std::span<const double> wanted) const {
    const std::vector<double> missing = missing_from(run, wanted);
    return std::inner_product(missing.begin(), missing.end(), pod_prices_.begin(), 0.0);
  }

  std::vector<double> all_pods() const {
    std::vector<double> pods;
    for (std::size_t kind = 0; kind < pod_prices_.size(); ++kind)
      pods.push_back(pod_prices_[kind] > 0 ? problem_.demand.kinds[kind].count : best_.placed[kind]);
    return pods;
  }

  bool places_all() const { return shortfall_of(best_, all_pods()) == 0; }

  /// Finds a mix that places as many pods as can be, at whatever price.
  void start() {
    constexpr double kLikelyWaste = 0.7;
    guess_ = try_mix(add_nodes_for(all_pods(), {}, problem_, costs_, {.waste = kLikelyWaste}));
    grow(guess_, costs_);
    // Pods that must share a host, or be among few, need large nodes.
    const std::vector<double> units(costs_.size(), 1);
    if (!places_all()) grow(try_mix(add_nodes_for(all_pods(), {}, problem_, units, {.waste = 2})), units);
    // Whole devices, and pods that are cut to the nodes' size, leave no waste.
    const bool is_worth_growing = !places_all() || nodes_in(best_.mix) < 100;
    const MixRun tight = try_mix(add_nodes_for(best_.placed, {}, problem_, costs_, {}));
    if (is_worth_growing) grow(tight, costs_);
    if (!places_all()) guess_ = tight;
  }

  /// Adds nodes for the missing pods until that stops helping. Other pods take much of any new room, and topology rules
  /// may want it in any domain, so a step that does little is followed by a larger and wider one.
  void grow(MixRun run, std::span<const double> costs) {
    constexpr int kMostSteps = 60;
    constexpr int kMostFailures = 4;
    constexpr std::uint32_t kMostDomains = 8;
    const std::vector<double> wanted = all_pods();
    double factor = 1;
    for (int step = 0, failures = 0; step < kMostSteps && failures < kMostFailures; ++step) {
      const std::vector<double> missing = missing_from(run, wanted);
      const double count = std::accumulate(missing.begin(), missing.end(), 0.0);
      if (count == 0) return;
      Guess guess{.is_extra = true,
                  .factor = std::min(factor, 4 + std::accumulate(wanted.begin(), wanted.end(), 0.0) / count)};
      Mix mix = run.mix;
      for (std::uint32_t i = 0; i < (failures > 0 ? std::min(problem_.domains, kMostDomains) : 1); ++i) {
        if (failures > 0) guess.domain = (step * kMostDomains + i) % problem_.domains;
        mix = add_nodes_for(missing, std::move(mix), problem_, costs, guess);
      }
      if (mix == run.mix) return;
      MixRun next = try_mix(mix);
      const bool opens_a_pool = problem_.open_choices(mix) != problem_.open_choices(run.mix);
      if (next.unplaced < run.unplaced || opens_a_pool) {
        if (run.unplaced - std::min(run.unplaced, next.unplaced) < count / 2) factor *= 2;
        run = std::move(next);
        failures = 0;
      } else if (failures++ > 0) {
        factor *= 4;
      }
    }
  }

  void renew_bound() {
    if (!bound_ || bounded_pods_ != best_.placed) bound_.emplace(problem_, bounded_pods_ = best_.placed, costs_);
  }

  /// Returns whether the best mix is now known to be the best there is.
  bool improve(std::uint64_t until) {
    if (!places_all()) try_small_mixes(mixes_run_ + (until - std::min(until, mixes_run_)) / 4);
    renew_bound();
    if (try_every_better_mix(mixes_run_ + (until - std::min(until, mixes_run_)) / 4)) return problem_.has_every_offer;
    trim(until);
    const std::uint64_t forecasts = std::min(options_.most_forecasts, (until - std::min(until, mixes_run_)) * 3 / 4);
    if (most_nodes_ == kMostAddedNodes) follow_forecasts(mixes_run_ + forecasts);
    trim(until);
    walk(until);
    renew_bound();
    if (try_every_better_mix(until + until / 4)) return problem_.has_every_offer;
    return is_proved();
  }

  double gap() const { return cost_of(best_.mix, costs_) - least_cost(); }
  bool meets_bound() const { return gap() <= kPriceTolerance * least_cost(); }
  bool is_proved() const { return meets_bound() && places_all(); }

  void trim(std::uint64_t until) {
    const MixNeighbours neighbours(problem_, *bound_, costs_);
    for (Mix mix; is_new(mix = neighbours.trimmed(best_)) && may_go_on(until);) try_mix(mix);
    // Smaller nodes may send the pods elsewhere, which the loss of empty ones seldom does.
    if (const Mix mix = without_empty_nodes(best_); is_new(mix) && may_go_on(until)) try_mix(mix);
  }

  /// Rules that the relaxation does not know can defeat `grow`, where a few well-chosen nodes would do.
  void try_small_mixes(std::uint64_t until) {
    constexpr std::size_t kMostPods = 200;
    const std::vector<double> pods = all_pods();
    const std::vector<double> units(costs_.size(), 1);
    const double count = std::accumulate(pods.begin(), pods.end(), 0.0);
    for (double nodes = 1; count <= kMostPods && nodes <= count + problem_.domains && !places_all(); ++nodes) {
      const auto mixes = list_mixes({units, nodes, units, nodes}, until, [&](const Mix& mix) { return is_new(mix); });
      if (!mixes || mixes_run_ + mixes->size() > until) return;
      for (const Mix& mix : *mixes) {
        if (may_go_on(until)) try_mix(mix);
      }
    }
  }

  bool is_new(const Mix& mix) const {
    return !tried_.contains(mix) && nodes_in(mix) <= most_nodes_ && problem_.allows(mix);
  }

  /// If they are few enough. Returns whether they were, and the best mix places every pod that a new node could take.
  bool try_every_better_mix(std::uint64_t until) {
    if (!may_go_on(until)) return false;
    std::vector<double> worths;
    for (std::uint32_t choice = 0; choice < costs_.size(); ++choice) worths.push_back(bound_->worth_of(choice));
    const double cost = cost_of(best_.mix, costs_);
    const double pods = std::accumulate(bounded_pods_.begin(), bounded_pods_.end(), 0.0);
    const MixRange range{costs_, counts_nodes() ? cost - 1 : cost * (1 + kPriceTolerance), worths,
                         bound_->needed_worth(),
                         std::min<std::int64_t>(most_nodes_, std::llround(pods) + problem_.domains)};
    auto mixes = list_mixes(range, until - mixes_run_, [&](const Mix& mix) {
      return is_better(mix, best_.mix) && bound_->might_hold(mix) && is_new(mix);
    });
    if (!mixes) return false;
    const auto rank = [&](const Mix& mix) {
      std::set<std::uint32_t> domains;
      for (const auto& each : mix) domains.insert(problem_.choices[each.first].domain);
      return std::tuple(static_cast<float>(cost_of(mix, costs_)), nodes_in(mix),
                        static_cast<float>(cost_of(mix, prices_)), -std::ssize(domains));
    };
    std::ranges::stable_sort(*mixes, {}, rank);
    for (const Mix& mix : *mixes) {
      if (!is_better(mix, best_.mix)) continue;
      if (deadline_.has_passed()) return false;
      try_mix(mix);
    }
    return places_all();
  }

  /// With many nodes, changing a few at a time would take too long. The proposals roam at first, and then stay near the
  /// most promising one and just below the best cost. They end early if the forecast has nothing new to say.
  void follow_forecasts(std::uint64_t until) {
    constexpr double kRoamingInertia = 0.003;
    constexpr double kSettledInertia = 0.02;
    constexpr double kLeastCut = 0.02;  // Of the gap.
    constexpr double kPriceOfShortfall = 8;
    constexpr int kMostRepeats = 20;
    if (nodes_in(best_.mix) < kManyNodes) return;
    MixForecast forecast(problem_);
    if (forecast.is_empty()) return;
    const std::uint64_t end_of_roaming = mixes_run_ + (until - mixes_run_) * 2 / 5;
    MixAim aim{.price_of_risk = cost_of(best_.mix, costs_) / static_cast<double>(nodes_in(best_.mix)) / 4,
               .inertia = kRoamingInertia,
               .budget = 1.25 * cost_of(best_.mix, costs_)};
    std::pair<double, Mix> most_promising{INFINITY, {}};
    double cut = kLeastCut;
    for (int repeats = 0; repeats < kMostRepeats && !is_proved() && may_go_on(until);) {
      const Mix mix = propose_mix(problem_, forecast, costs_, aim);
      if (nodes_in(mix) > kMostAddedNodes) break;
      const bool is_repeat = !is_new(mix);
      repeats += is_repeat ? 1 : 0;
      const MixRun run = try_mix(mix);
      forecast.learn(run, missing_from(run, best_.placed));

      const double cost = cost_of(mix, costs_);
      const double share_short = shortfall_of(run, best_.placed) / (cost_of(best_.mix, prices_) + 1e-9);
      most_promising =
          std::min(most_promising, {cost + kPriceOfShortfall * share_short * cost_of(best_.mix, costs_), mix});
      if (run.unplaced > best_.unplaced && cost < least_cost() + 0.8 * gap()) aim.price_of_risk *= is_repeat ? 2 : 1.05;
      cut = std::clamp(mix == best_.mix ? cut * 2 : cut / 2, kLeastCut, 0.5);
      aim.near = mix;
      if (mixes_run_ < end_of_roaming && repeats < kMostRepeats / 4) continue;
      aim.near = most_promising.second;
      aim.inertia = kSettledInertia;
      aim.budget = cost_of(best_.mix, costs_) - (counts_nodes() ? std::ceil(cut * gap()) : cut * gap());
    }
    guess_ = best_;
  }

  std::optional<Mix> draw_untried(MixNeighbours& neighbours, const MixRun& from, const std::vector<double>& missing,
                                  double budget, std::size_t boldness) {
    constexpr int kMostDraws = 100;
    for (int draws = 0; draws < kMostDraws; ++draws) {
      Mix mix = neighbours.draw(from, missing, budget, boldness);
      if (bound_->might_hold(mix) && is_new(mix)) return mix;
    }
    return std::nullopt;
  }

  /// Aims at a cost below the best, and moves the money about until all pods fit. If they will not, it aims higher.
  void walk(std::uint64_t until) {
    constexpr int kMostDrySpells = 12;
    const double cuts_in_gap = nodes_in(best_.mix) < kManyNodes ? 4 : 24;
    MixNeighbours neighbours(problem_, *bound_, costs_);
    const std::vector<double> wanted = best_.placed;
    const std::uint64_t patience = std::max<std::uint64_t>(4, (until - std::min(until, mixes_run_)) / 20);
    MixRun current = cost_of(guess_.mix, costs_) < cost_of(best_.mix, costs_) && nodes_in(guess_.mix) <= most_nodes_
                         ? guess_
                         : best_;
    double cut = std::max(gap() / cuts_in_gap, (cost_of(best_.mix, costs_) - cost_of(current.mix, costs_)) * 0.75);
    std::uint64_t failures = 0;
    for (int dry_spells = 0; dry_spells < kMostDrySpells && !meets_bound() && may_go_on(until);) {
      const double cost = cost_of(best_.mix, costs_);
      const double budget = cost - (counts_nodes() ? std::ceil(cut) : std::max(cut, 2 * kPriceTolerance * cost));
      const std::vector<double> missing = missing_from(current, wanted);
      const double shortfall = shortfall_of(current, wanted);
      const double nodes_short =
          shortfall / (cost_of(current.mix, prices_) + 1e-9) * static_cast<double>(current.nodes.size());
      const auto boldness =
          static_cast<std::size_t>(std::min(2 + 8 * nodes_short, 2 + static_cast<double>(current.nodes.size()) / 8));
      const std::optional<Mix> mix = draw_untried(neighbours, current, missing, budget, boldness);
      if (!mix) {
        ++dry_spells;
        cut /= 2;
        current = best_;
        continue;
      }
      MixRun run = try_mix(*mix);
      if (run.mix == best_.mix) {
        cut = std::min(cut * 1.5, gap() / cuts_in_gap);
        failures = dry_spells = 0;
        current = std::move(run);
        continue;
      }
      if (cost_of(current.mix, costs_) > budget || shortfall_of(run, wanted) <= shortfall * 1.1) {
        if (shortfall_of(run, wanted) < shortfall * 0.7) failures /= 2;
        current = std::move(run);
      }
      if (++failures >= patience) {
        failures = 0;
        cut /= 2;
        if (cut < gap() / cuts_in_gap / 16) std::tie(cut, current) = std::pair(gap() / cuts_in_gap, best_);
      }
    }
  }

  const MixProblem& problem_;
  MixRunner& runner_;
  std::span<host::Trials* const> trials_;
  const MixSearchOptions& options_;
  optimize::Deadline& deadline_;
  std::vector<double> prices_;      ///< By choice.
  std::vector<double> costs_;       ///< Likewise: what is being minimised.
  std::vector<double> pod_prices_;  ///< By kind: about what room for one costs. 0 if no new node takes it.
  std::int64_t most_nodes_ = kMostAddedNodes;
  std::optional<MixBound> bound_;
  std::vector<double> bounded_pods_;
  std::set<Mix> tried_;
  std::uint64_t mixes_run_ = 0;
  MixRun guess_;  ///< The relaxation's, which seldom holds all pods.
  MixRun best_{.unplaced = UINT32_MAX};
};

}  // namespace

MixSearchResult search_for_mix(const MixProblem& problem, MixRunner& runner, std::span<host::Trials* const> trials,
                               const MixSearchOptions& options, optimize::Deadline& deadline) {
  return MixSearch(problem, runner, trials, options, deadline).run();
}

}  // namespace stowage::whatif
