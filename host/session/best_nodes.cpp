#include "host/session/best_nodes.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "kernels/rules/block_rules.h"

namespace stowage::host {

BestNodes::BestNodes(const kernels::Columns& columns, std::size_t budget_bytes)
    : columns_(columns),
      budget_bytes_(budget_bytes),
      rows_(columns.nodes),
      is_closed_(columns.nodes),
      latest_(columns.nodes) {
  std::iota(rows_.begin(), rows_.end(), NodeId{});
}

void BestNodes::note_change(NodeId node) {
  if (changes_.size() >= 2 * rows_.size()) {
    changes_.erase(changes_.begin(), changes_.begin() + std::ssize(rows_));
    changes_forgotten_ += rows_.size();
  }
  latest_[node] = changes_forgotten_ + changes_.size();
  changes_.push_back(node);
}

void BestNodes::close(NodeId node, bool closes) {
  is_closed_[node] = closes;
  note_change(node);
}

NodeId BestNodes::choose(const PodClass& pod_class, absl::FunctionRef<bool(NodeId)> is_admitted) {
  current_ = &tournament_of(pod_class);
  catch_up(*current_);
  return best_of(*current_, pod_class, is_admitted);
}

void BestNodes::readmit() {
  for (const NodeId node : refused_) score(*current_, node);
  refused_.clear();
}

NodeId BestNodes::best_of(Tournament& tournament, const PodClass& pod_class,
                          absl::FunctionRef<bool(NodeId)> is_admitted) {
  groups_.clear();
  for (const Draw::Cell& cell : tournament.draw->cells) {
    const kernels::Key& winner = tournament.keys[cell.winner];
    while (winner != 0 && !is_admitted(kernels::row_of(winner)))
      enter(tournament, refused_.emplace_back(kernels::row_of(winner)), 0);
    if (winner != 0) groups_.emplace_back(cell.group).key = winner;
  }
  if (groups_.empty()) return kNoNode;
  if (groups_.size() > 1) pod_class.add_up_scores(groups_, [](const auto&, auto) { return std::int64_t{0}; });
  const auto rank = [](const ScoredGroup& each) { return std::pair(-each.total, kernels::row_of(each.key)); };
  return kernels::row_of(std::ranges::min_element(groups_, {}, rank)->key);
}

const BestNodes::Draw& BestNodes::draw_for(const StaticSignature& statics) {
  const auto [entry, is_new] = draws_.try_emplace(&statics);
  Draw& draw = entry->second;
  if (!is_new) return draw;

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<NodeId>> cells;
  for (const NodeId node : rows_) {
    const kernels::StaticVerdict verdict = statics.judge(columns_, node);
    if ((verdict.faults & statics.closing_faults) == 0)
      cells[{verdict.soft_taints, verdict.preference}].push_back(node);
  }
  draw.places.assign(rows_.size(), kNoPlace);
  const auto matches_for = [](std::size_t keys) { return static_cast<std::uint32_t>((keys - 1) / kEntrants + 1); };
  std::vector<std::size_t> finals;
  for (const auto& [scores, nodes] : cells) {
    draw.cells.push_back(
        {{.nodes = 1, .sample = nodes.front(), .soft_taints = scores.first, .preference = scores.second}});
    for (std::uint32_t i = 0; i < nodes.size(); ++i) draw.places[nodes[i]] = draw.size + i;
    for (std::uint32_t matches = matches_for(nodes.size());; matches = matches_for(matches)) {
      draw.size += matches * kEntrants;
      for (std::uint32_t match = 0; match < matches; ++match) draw.winners.push_back(draw.size + match);
      if (matches == 1) break;
    }
    finals.push_back(draw.winners.size() - 1);
  }
  for (std::size_t cell = 0; cell < finals.size(); ++cell)
    draw.cells[cell].winner = draw.winners[finals[cell]] = draw.size++;
  held_bytes_ += sizeof(std::uint32_t) * rows_.size();
  return draw;
}

BestNodes::Tournament& BestNodes::tournament_of(const PodClass& pod_class) {
  const std::pair key(pod_class.statics, pod_class.demand);
  if (const auto known = tournaments_.find(key); known != tournaments_.end()) return known->second;
  if (held_bytes_ > budget_bytes_) {
    tournaments_.clear();
    draws_.clear();
    held_bytes_ = 0;
  }
  const Draw& draw = draw_for(*pod_class.statics);
  Tournament& tournament = tournaments_[key] = {&draw, pod_class.demand, std::vector<kernels::Key>(draw.size)};
  held_bytes_ += sizeof(kernels::Key) * draw.size;
  score_all(tournament);
  return tournament;
}

void BestNodes::catch_up(Tournament& tournament) {
  constexpr std::uint64_t kRowsLikeAChange = 4;
  const std::uint64_t end = changes_forgotten_ + changes_.size();
  if ((end - tournament.changes_read) * kRowsLikeAChange > rows_.size()) return score_all(tournament);
  for (std::uint64_t& read = tournament.changes_read; read < end; ++read) {
    const NodeId node = changes_[read - changes_forgotten_];
    if (latest_[node] == read) score(tournament, node);
  }
}

void BestNodes::score_all(Tournament& tournament) const {
  const Draw& draw = *tournament.draw;
  std::array<kernels::Merit, kernels::kBlockNodes> merits;
  for (std::size_t first = 0; first < rows_.size(); first += merits.size()) {
    const auto nodes = std::span(rows_).subspan(first, std::min(merits.size(), rows_.size() - first));
    kernels::score_block(columns_.demand_tables(), *tournament.demand, columns_.resources.block(first), nodes,
                         merits.data());
    for (const NodeId node : nodes) {
      if (draw.places[node] != kNoPlace)
        tournament.keys[draw.places[node]] = is_closed_[node] ? 0 : kernels::make_key(merits[node - first], node);
    }
  }
  for (std::size_t match = 0; match < draw.winners.size(); ++match)
    tournament.keys[draw.winners[match]] = std::ranges::max(std::span(&tournament.keys[match * kEntrants], kEntrants));
  tournament.changes_read = changes_forgotten_ + changes_.size();
}

void BestNodes::score(Tournament& tournament, NodeId node) const {
  if (tournament.draw->places[node] == kNoPlace) return;
  const kernels::Merit merit =
      is_closed_[node] ? 0 : columns_.demand_tables().merit(*tournament.demand, columns_.resources.block(), node, node);
  enter(tournament, node, kernels::make_key(merit, node));
}

void BestNodes::enter(Tournament& tournament, NodeId node, kernels::Key key) {
  const std::vector<std::uint32_t>& winners = tournament.draw->winners;
  kernels::Key* keys = tournament.keys.data();
  for (std::uint32_t place = tournament.draw->places[node]; keys[place] != key;) {
    const kernels::Key before = std::exchange(keys[place], key);
    const std::size_t match = place / kEntrants;
    if (match >= winners.size()) return;
    place = winners[match];
    if (key > keys[place]) continue;
    if (before != keys[place]) return;
    key = std::ranges::max(std::span(keys + match * kEntrants, kEntrants));
  }
}

}  // namespace stowage::host
