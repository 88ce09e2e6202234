#include "whatif/consolidation/search.h"

#include <algorithm>
#include <cmath>

#include "whatif/consolidation/enumeration.h"

namespace stowage::whatif::consolidation {
namespace {

/// The scheduler spreads its pods, and large ones find no room long before the nodes are full. So a first plan leaves
/// this share of each territory free, and exact runs take it further.
constexpr double kFirstReserve = 0.15;
/// The work after which each way to improve a plan is given up.
constexpr std::uint64_t kMostEvictionsToImprove = 30'000;

}  // namespace

Confirmed Search::run() {
  choose_order();
  Confirmed best = search_from(kFirstReserve, false);
  if (!substitutes_.all().empty()) {
    // A new node's size is chosen once, so each reserve leads to another plan.
    for (const double reserve : {kFirstReserve, kFirstReserve / 2, 0.0}) {
      Confirmed other = search_from(reserve, true);
      if (is_better(other.moves, best.moves)) {
        best = std::move(other);
      } else if (!runner_.is_small_cluster()) {
        break;
      }
    }
  }
  if (runner_.is_small_cluster()) {
    try_all_sets(best);
    try_each_node(best);
  }
  limits_.restart(best.moves);
  return best;
}

bool Search::is_better(const Moves& a, const Moves& b) const {
  const double gain = saving_of(a, census_, substitutes_) - saving_of(b, census_, substitutes_);
  return std::abs(gain) > census_.cost() * 1e-12 ? gain > 0 : evictions_of(a, census_) < evictions_of(b, census_);
}

/// The first, unless counting shows another to be clearly better.
void Search::choose_order() {
  std::optional<Moves> best;
  for (std::vector<NodeIndex>& order : rank_nodes(census_, limits_)) {
    Proposer proposer(census_, substitutes_, limits_, order);
    propose(proposer, kFirstReserve / 3, true);
    if (best) {
      const double known = saving_of(*best, census_, substitutes_);
      const bool saves_more = saving_of(proposer.moves(), census_, substitutes_) > 1.01 * known;
      const bool evicts_fewer = is_better(proposer.moves(), *best) &&
                                10 * evictions_of(proposer.moves(), census_) < 9 * evictions_of(*best, census_);
      if (!saves_more && !evicts_fewer) continue;
    }
    best = proposer.moves();
    order_ = std::move(order);
  }
}

void Search::propose(Proposer& proposer, double reserve, bool replaces) const {
  proposer.remove_nodes({reserve, true}, {});
  if (!replaces) return;
  proposer.replace_nodes({reserve, true}, {});
  proposer.remove_nodes({reserve, true}, {});
}

/// The plan is made with a margin and confirmed without, so that its trials are a test and not a fit.
Confirmed Search::search_from(double reserve, bool replaces) {
  Proposer proposer(census_, substitutes_, limits_, order_);
  blames_for_outage_ = 1;
  const std::uint64_t most = runner_.evictions_so_far() + kMostEvictionsToImprove;
  // Other nodes take the place of those that fail, while that is cheap. Each round has another order of ties.
  std::uint32_t round = 0;
  for (bool is_settled = false; !is_settled && runner_.evictions_so_far() <= most; ++round) {
    const std::size_t known = proposer.moves().size();
    propose(proposer, reserve, replaces);
    proposer.put_hardest_first();
    if (round > 0 && proposer.moves().size() == known) break;
    is_settled = correct(proposer, round % trials_, true);
  }
  extend(proposer, true, replaces);
  correct(proposer, round % trials_, true);
  Confirmed best = confirm(proposer, (round + 1) % trials_);
  if (!runner_.is_small_cluster() && trials_ < kThoroughTrials) return best;

  proposer.forget_failures();
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds && extend(proposer, false, replaces); ++round) {
    Confirmed tighter = confirm(proposer, 0);
    if (is_better(tighter.moves, best.moves)) best = std::move(tighter);
  }
  return best;
}

/// Drops the moves that fail in one trial. Returns whether there were none.
bool Search::correct(Proposer& proposer, std::uint32_t trial, bool wants_margin) {
  Trial outcome =
      runner_.run(proposer.moves(), trial, {.wants_margin = wants_margin, .blames_for_outage = blames_for_outage_});
  const bool passes = outcome.passes();
  if (!passes) {
    proposer.drop(outcome.failures);
    if (outcome.failures.front().second.kind == Stay::Kind::kSurvival)
      blames_for_outage_ += (blames_for_outage_ + 1) / 2;
  }
  if (trial == 0) first_trial_ = std::move(outcome);
  return passes;
}

/// From where the last trial has ended. Returns whether it has found any move.
bool Search::extend(Proposer& proposer, bool wants_margin, bool replaces) {
  const std::size_t known = proposer.moves().size();
  const Proposer::Judge judge = [&](const Move& move) { return runner_.extend(move, {wants_margin}); };
  proposer.remove_nodes({0, true}, judge);
  if (replaces) {
    for (const double reserve : {kFirstReserve, kFirstReserve * 2 / 3, kFirstReserve / 3, 0.0})
      proposer.replace_nodes({reserve, true}, judge);
  }
  proposer.put_hardest_first();
  return proposer.moves().size() > known;
}

/// Goes round the trials until all pass in a row. Each failure drops a move, and no plan at all passes.
Confirmed Search::confirm(Proposer& proposer, std::uint32_t first) {
  bool wants_margin = false;
  for (std::uint32_t trial = first, passed = 0; passed < trials_; trial = (trial + 1) % trials_) {
    const bool passes = correct(proposer, trial, wants_margin);
    // In a large cluster one failure foretells others, and each would cost a round of trials.
    wants_margin = !passes && !wants_margin && !runner_.is_small_cluster() && trials_ < kThoroughTrials;
    passed = passes ? passed + 1 : 0;
  }
  Confirmed confirmed{proposer.moves(), std::exchange(first_trial_, {})};
  confirmed.failures.resize(census_.machines.size());
  for (const NodeIndex node : order_) {
    std::optional<Stay>& why = confirmed.failures[node];
    why = proposer.failure_of(node);
    if (!why && !proposer.removes(node) && !limits_.objection_to({{node}}, {.heeds_outages = true}))
      why = runner_.extend({{node}}, {.wants_margin = !runner_.is_small_cluster(), .is_kept = false});
  }
  return confirmed;
}

/// Makes the plan the best if it passes every trial, or says why it does not.
std::optional<Stay> Search::try_instead(Moves moves, Confirmed& best) {
  Trial first;
  for (std::uint32_t trial = 0; trial < trials_; ++trial) {
    Trial outcome = runner_.run(moves, trial, {.stops_at_failure = true});
    if (!outcome.passes()) return std::move(outcome.failures.front().second);
    if (trial == 0) first = std::move(outcome);
  }
  best.moves = std::move(moves);
  best.first_trial = std::move(first);
  return std::nullopt;
}

void Search::try_all_sets(Confirmed& best) {
  Moves none;
  limits_.restart(none);
  const Enumeration all =
      enumerate_plans(order_, saving_of(best.moves, census_, substitutes_), census_, substitutes_, limits_);
  const std::uint64_t most = runner_.evictions_so_far() + kMostEvictionsToImprove;
  for (const Move& plan : all.plans) {
    if (!is_better({plan}, best.moves)) break;
    if (runner_.evictions_so_far() > most) return;
    try_instead({plan}, best);
  }
  was_exhaustive_ = all.is_complete && substitutes_.are_complete();
}

/// On top of the final plan, which also gives each node its reason to stay.
void Search::try_each_node(Confirmed& best) {
  const std::uint64_t most = runner_.evictions_so_far() + kMostEvictionsToImprove;
  for (const NodeIndex node : order_) {
    limits_.restart(best.moves);
    const auto removes_it = [&](const Move& move) { return std::ranges::count(move.nodes, node) > 0; };
    if (std::ranges::any_of(best.moves, removes_it) || limits_.objection_to({{node}}, {})) continue;
    if (runner_.evictions_so_far() > most) return;
    Moves more = best.moves;
    more.push_back({{node}});
    best.failures[node] = try_instead(std::move(more), best);
  }
}

}  // namespace stowage::whatif::consolidation
