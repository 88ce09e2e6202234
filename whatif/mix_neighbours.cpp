#include "whatif/mix_neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace stowage::whatif {

double cost_of(const Mix& mix, std::span<const double> costs) {
  double cost = 0;
  for (const auto& [choice, count] : mix) cost += costs[choice] * static_cast<double>(count);
  return cost;
}

std::int64_t nodes_in(const Mix& mix) {
  std::int64_t nodes = 0;
  for (const auto& each : mix) nodes += each.second;
  return nodes;
}

Mix without_empty_nodes(const MixRun& run) {
  Mix mix;
  for (const MixRun::AddedNode& node : run.nodes) {
    if (!node.is_empty) ++mix[node.choice];
  }
  return mix;
}

MixNeighbours::MixNeighbours(const MixProblem& problem, const MixBound& bound, std::span<const double> costs)
    : problem_(problem), bound_(bound), costs_(costs) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> known;
  for (std::uint32_t choice = 0; choice < problem.choices.size(); ++choice) {
    const MixProblem::Choice& of = problem.choices[choice];
    family_of_.push_back(known.try_emplace({of.admission, of.domain}, known.size()).first->second);
    families_.resize(known.size());
    families_[family_of_.back()].push_back(choice);
  }
  for (Family& family : families_)
    std::ranges::stable_sort(family, {}, [&](std::uint32_t choice) { return problem.choices[choice].price; });
}

Mix MixNeighbours::trimmed(const MixRun& run) const {
  Mix mix;
  for (const MixRun::AddedNode& node : run.nodes) {
    const auto holds = [&](std::uint32_t choice) {
      return choice == node.choice || std::ranges::equal(node.load, problem_.choices[choice].room, std::less_equal());
    };
    if (!node.is_empty) ++mix[*std::ranges::find_if(families_[family_of_[node.choice]], holds)];
  }
  return mix;
}

Mix MixNeighbours::draw(const MixRun& run, std::span<const double> missing, double budget, std::size_t boldness) {
  slots_.clear();
  for (const MixRun::AddedNode& node : run.nodes) {
    double used = 0;
    for (std::size_t d = 0; d < node.load.size(); ++d)
      used = std::max(used, node.load[d] / std::max(1.0, problem_.choices[node.choice].room[d]));
    slots_.push_back({node.choice, 1 - used});
  }
  cost_ = cost_of(run.mix, costs_);
  for (std::size_t steps = 1 + below(boldness); steps > 0; --steps) {
    choose_focus(run, missing);
    if (!helpful_families_.empty() && below(5) > 0) {
      help();
    } else if (cost_ <= budget || below(2) == 0) {
      reshape();
    }
  }
  while (cost_ > budget && !slots_.empty()) save(cost_ - budget);
  for (int tries = 0; tries < 3; ++tries) spend(budget - cost_);
  Mix mix;
  for (const Slot& slot : slots_) ++mix[slot.choice];
  return mix;
}

/// A pod that stays pending although some nodes have room for it is kept out by its topology rules, so the domains
/// without room are the ones to help.
void MixNeighbours::choose_focus(const MixRun& run, std::span<const double> missing) {
  focus_.reset();
  helpful_families_.clear();
  double lot = fraction() * std::accumulate(missing.begin(), missing.end(), 0.0);
  for (std::uint32_t kind = 0; kind < missing.size() && !focus_; ++kind) {
    if ((lot -= missing[kind]) < 0) focus_ = kind;
  }
  if (!focus_) return;
  const Demand::Kind& kind = problem_.demand.kinds[*focus_];
  std::vector<bool> has_room(problem_.domains);
  for (std::size_t i = 0; kind.is_topological && i < run.nodes.size(); ++i) {
    const MixProblem::Choice& choice = problem_.choices[run.nodes[i].choice];
    bool fits = serves(run.nodes[i].choice);
    for (std::size_t d = 0; d < kind.size.size(); ++d) fits &= run.nodes[i].load[d] + kind.size[d] <= choice.room[d];
    if (fits) has_room[choice.domain] = true;
  }
  const bool takes_any_domain = below(4) == 0;
  for (std::size_t family = 0; family < families_.size(); ++family) {
    if ((takes_any_domain || !has_room[problem_.choices[families_[family].front()].domain]) &&
        std::ranges::any_of(families_[family].rbegin(), families_[family].rend(),
                            [&](std::uint32_t each) { return serves(each); }))
      helpful_families_.push_back(family);
  }
}

/// Mostly a good buy, and the larger the better. Now and then any.
std::optional<std::uint32_t> MixNeighbours::pick(const Family& family, double least_cost, double most_cost,
                                                 bool must_serve) {
  constexpr std::array kThrifts = {0.0, 0.8, 0.9, 0.95};
  const double thrift = kThrifts.at(below(kThrifts.size()));
  const bool takes_any = below(8 + slots_.size()) < 3;
  const double noise = 0.01 + 1 / static_cast<double>(2 + slots_.size());
  std::optional<std::uint32_t> best;
  double best_score = 0;
  for (const std::uint32_t choice : family) {
    if (costs_[choice] < least_cost || costs_[choice] > most_cost || (must_serve && !serves(choice))) continue;
    const double score =
        takes_any ? fraction() : bound_.worth_of(choice) * (1 + noise * fraction()) - thrift * costs_[choice];
    if (best && score <= best_score) continue;
    best = choice;
    best_score = score;
  }
  return best;
}

/// Of a few nodes, one that is of no use to the missing pods, or else the idlest.
std::size_t MixNeighbours::pick_donor() {
  const auto merit = [&](std::size_t i) {
    return std::tuple(!slots_[i].is_new, !serves(slots_[i].choice), slots_[i].idle_share);
  };
  std::size_t best = below(slots_.size());
  for (std::size_t more = below(5); more > 0; --more) {
    if (const std::size_t other = below(slots_.size()); merit(other) > merit(best)) best = other;
  }
  return best;
}

void MixNeighbours::put(std::optional<std::uint32_t> choice) {
  if (!choice) return;
  slots_.push_back({*choice, 0, true});
  cost_ += costs_[*choice];
}

std::uint32_t MixNeighbours::take(std::size_t slot) {
  const std::uint32_t choice = std::exchange(slots_[slot], slots_.back()).choice;
  slots_.pop_back();
  cost_ -= costs_[choice];
  return choice;
}

/// Enlarges a node that the missing pods could use, turns another into one, or adds one.
void MixNeighbours::help() {
  const std::size_t family = helpful_families_[below(helpful_families_.size())];
  if (slots_.empty()) return put(pick(families_[family], 0, INFINITY, true));
  std::vector<std::size_t> members;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (family_of_[slots_[slot].choice] == family) members.push_back(slot);
  }
  const std::size_t way = below(3);
  const bool enlarges = way == 0 && !members.empty();
  const std::size_t slot = enlarges ? members[below(members.size())] : pick_donor();
  const double cost = costs_[slots_[slot].choice];
  auto choice = pick(families_[family], enlarges ? cost : 0, cost * (enlarges ? 1 + 3 * fraction() : 1.05), true);
  if (!choice) choice = pick(families_[family], 0, INFINITY, true);
  if (choice && way < 2) take(slot);
  put(choice);
}

/// Trades one or two nodes for one or two others.
void MixNeighbours::reshape() {
  if (slots_.empty()) return;
  const double before = cost_;
  std::size_t family = family_of_[take(pick_donor())];
  if (!slots_.empty() && below(2) == 0) take(pick_donor());
  if (below(3) == 0) family = below(families_.size());
  if (below(3) == 0) put(pick(families_[family], 0, (before - cost_) * fraction(), false));
  put(pick(families_[family], 0, (before - cost_) * (1 + fraction() / 2), false));
}

/// Drops a node, or trades it for a cheaper one.
void MixNeighbours::save(double excess) {
  const std::uint32_t donor = take(pick_donor());
  const double most = costs_[donor] - std::max(1e-9 * costs_[donor], std::min(excess, costs_[donor] * fraction()));
  if (costs_[donor] > 0 && below(4) > 0) put(pick(families_[family_of_[donor]], 0, most, false));
}

/// On a better node in place of one, or on one more.
void MixNeighbours::spend(double money) {
  if (slots_.empty() || below(4) == 0) {
    const std::size_t family =
        helpful_families_.empty() ? below(families_.size()) : helpful_families_[below(helpful_families_.size())];
    if (below(8 + slots_.size()) < 8) put(pick(families_[family], 0, money, false));
    return;
  }
  std::size_t slot = below(slots_.size());
  for (int tries = 0; tries < 20 && focus_ && !serves(slots_[slot].choice); ++tries) slot = below(slots_.size());
  const std::uint32_t old = slots_[slot].choice;
  const auto better = pick(families_[family_of_[old]], costs_[old], costs_[old] + money, false);
  if (!better || bound_.worth_of(*better) - bound_.worth_of(old) <= (costs_[*better] - costs_[old]) / 2) return;
  take(slot);
  put(better);
}

}  // namespace stowage::whatif
