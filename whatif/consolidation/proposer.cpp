#include "whatif/consolidation/proposer.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace stowage::whatif::consolidation {
namespace {

constexpr double kNoCeiling = 2;
/// Shares of a cost that differ by less are the same.
constexpr double kLeastShare = 1e-9;

/// The resource of which the cluster has the least to spare.
std::size_t scarcest_column(const Census& census) {
  std::pair<double, std::size_t> scarcest(2, 0);
  for (std::size_t column = 0; column < census.columns.size(); ++column) {
    if (census.columns[column].resource != kCpu && census.columns[column].resource != kMemory) continue;
    double free = 0;
    double allocatable = 0;
    for (const Census::Machine& machine : census.machines) {
      free += machine.free[column];
      allocatable += machine.allocatable[column];
    }
    scarcest = std::min(scarcest, {free / allocatable, column});
  }
  return scarcest.second;
}

}  // namespace

double saving_of(std::span<const Move> moves, const Census& census, const Substitutes& substitutes) {
  double saving = 0;
  for (const Move& move : moves) {
    for (const NodeIndex node : move.nodes) saving += census.machines[node].cost;
    for (const std::uint32_t each : move.substitutes) saving -= substitutes[each].offer->price;
  }
  return saving;
}

std::size_t evictions_of(std::span<const Move> moves, const Census& census) {
  std::size_t evictions = 0;
  for (const Move& move : moves) {
    for (const NodeIndex node : move.nodes) evictions += census.machines[node].movers.size();
  }
  return evictions;
}

std::vector<std::vector<NodeIndex>> rank_nodes(const Census& census, const Limits& limits) {
  const auto best_first = [&](auto merit) {
    std::vector<std::pair<decltype(merit(NodeIndex{})), NodeIndex>> ranked;
    for (NodeIndex node{}; node < census.machines.size(); ++node) {
      if (!census.machines[node].blocker) ranked.emplace_back(merit(node), node);
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.first; });
    std::vector<NodeIndex> order;
    order.reserve(ranked.size());
    for (const auto& each : ranked) order.push_back(each.second);
    return order;
  };
  const auto for_each_eviction = [&](NodeIndex node) {
    return census.machines[node].cost / (static_cast<double>(census.machines[node].movers.size()) + 0.01);
  };
  // Where room is scarce, more nodes can go if they have little that needs it, and that in small pieces.
  const auto for_its_trouble = [&](NodeIndex node) {
    return for_each_eviction(node) /
           (1 + 300 * std::pow(limits.strain_of(node), 2) + 30 * std::pow(limits.awkwardness_of(node), 4));
  };
  const std::size_t scarce = scarcest_column(census);
  const auto for_its_size = [&](NodeIndex node) {
    const Census::Machine& machine = census.machines[node];
    const double size = census.columns.empty() ? 0 : machine.allocatable[scarce];
    return std::pair(static_cast<float>(machine.cost / std::max(size, 1.0)), for_each_eviction(node));
  };
  return {best_first(for_its_trouble), best_first(for_each_eviction), best_first(for_its_size)};
}

Proposer::Proposer(const Census& census, const Substitutes& substitutes, Limits& limits, std::vector<NodeIndex> order)
    : census_(census), substitutes_(substitutes), limits_(limits), order_(std::move(order)) {
  failures_.resize(census.machines.size());
  forget_failures();
  set_moves({});
}

void Proposer::set_moves(Moves moves) {
  limits_.restart(moves_ = std::move(moves));
  goes_.assign(census_.machines.size(), false);
  for (const Move& move : moves_) {
    for (const NodeIndex node : move.nodes) goes_[node] = true;
  }
}

void Proposer::forget_failures() { ceilings_.assign(census_.machines.size(), kNoCeiling); }

void Proposer::put_hardest_first() {
  std::vector<double> awkwardness(goes_.size());
  for (Move& move : moves_) {
    for (const NodeIndex node : move.nodes) awkwardness[node] = limits_.awkwardness_of(node);
    std::ranges::stable_sort(move.nodes, std::greater(), [&](NodeIndex node) { return awkwardness[node]; });
  }
  std::ranges::stable_sort(moves_, std::greater(), [&](const Move& move) {
    return std::pair(!move.substitutes.empty(), awkwardness[move.nodes.front()]);
  });
}

void Proposer::drop(std::span<const std::pair<std::size_t, Stay>> failures) {
  for (const auto& [position, why] : failures) {
    note_failure(moves_[position], why);
    moves_[position].nodes.clear();
  }
  std::erase_if(moves_, [](const Move& move) { return move.nodes.empty(); });
  set_moves(std::exchange(moves_, {}));
}

void Proposer::note_failure(const Move& move, const Stay& why) {
  for (const NodeIndex node : move.nodes) ceilings_[node] = std::min(ceilings_[node], share_saved_by(move));
  const NodeIndex first = move.nodes.front();
  if (move.nodes.size() == 1 && (move.substitutes.empty() || !failures_[first])) failures_[first] = why;
}

double Proposer::share_saved_by(const Move& move) const {
  double cost = 0;
  for (const NodeIndex node : move.nodes) cost += census_.machines[node].cost;
  return saving_of({&move, 1}, census_, substitutes_) / cost;
}

bool Proposer::offer(const Move& move, const Judge& judge) {
  if (const std::optional<Stay> why = judge ? judge(move) : std::nullopt) {
    note_failure(move, *why);
    return false;
  }
  limits_.take(move);
  for (const NodeIndex node : move.nodes) goes_[node] = true;
  moves_.push_back(move);
  return true;
}

void Proposer::remove_nodes(Limits::Caution caution, const Judge& judge) {
  for (const NodeIndex node : order_) {
    const Move move{{node}};
    if (!goes_[node] && ceilings_[node] == kNoCeiling && !limits_.objection_to(move, caution)) offer(move, judge);
  }
}

void Proposer::replace_nodes(Limits::Caution caution, const Judge& judge) {
  constexpr int kMostTriesOfANode = 3;
  constexpr int kMostFailuresInARow = 60;
  std::vector<std::vector<NodeIndex>> groups(substitutes_.groups());
  std::vector<std::size_t> positions;
  for (const NodeIndex node : order_) {
    positions.push_back(groups[substitutes_.group_of(node)].size());
    groups[substitutes_.group_of(node)].push_back(node);
  }
  int failures = 0;
  for (std::size_t rank = 0; rank < order_.size() && failures < kMostFailuresInARow; ++rank) {
    const NodeIndex node = order_[rank];
    for (int tries = 0; tries < kMostTriesOfANode && !goes_[node]; ++tries) {
      const auto move =
          best_replacement(std::span(groups[substitutes_.group_of(node)]).subspan(positions[rank]), caution);
      if (!move) break;
      failures = offer(*move, judge) ? 0 : failures + 1;
    }
  }
}

/// For the first of the nodes, and some of the next: the move that saves the largest share of their cost.
std::optional<Move> Proposer::best_replacement(std::span<const NodeIndex> group, Limits::Caution caution) const {
  constexpr std::size_t kMostNodesAtOnce = 12;
  const std::span<const std::uint32_t> all = substitutes_.of_group(substitutes_.group_of(group.front()));
  std::vector<std::uint32_t> choices(all.begin(), all.end());
  std::vector<NodeIndex> nodes;
  std::optional<Move> best;
  double best_share = 0;
  for (const NodeIndex node : group) {
    if (goes_[node]) continue;
    std::erase_if(choices, [&](std::uint32_t each) { return !fits_each_pod(node, each); });
    if (choices.empty() || nodes.size() == kMostNodesAtOnce) break;
    nodes.push_back(node);
    for (const std::uint32_t substitute : choices) {
      const std::optional<std::size_t> fewest = limits_.copies_needed(nodes, substitute, caution);
      if (!fewest) continue;
      Move move{nodes, std::vector(*fewest, substitute)};
      const auto has_failed = [&] { return share_saved_by(move) > ceilings_[group.front()] - kLeastShare; };
      if (has_failed()) move.substitutes.push_back(substitute);
      if (has_failed() || share_saved_by(move) < best_share + kLeastShare || limits_.objection_to(move, caution))
        continue;
      best_share = share_saved_by(move);
      best = std::move(move);
    }
  }
  return best;
}

bool Proposer::fits_each_pod(NodeIndex node, std::uint32_t substitute) const {
  return std::ranges::all_of(census_.machines[node].movers, [&](const Census::Mover& mover) {
    return !mover.demand ||
           std::ranges::equal(census_.demands[*mover.demand].request, substitutes_[substitute].free, std::less_equal());
  });
}

}  // namespace stowage::whatif::consolidation
