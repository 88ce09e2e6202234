#include "host/run/gpu_chooser.h"

#include <algorithm>
#include <bit>

namespace stowage::host {

std::int64_t GpuChooser::score(const PendingPod& pending, NodeId node) {
  return ledger().score(node, part_of<GpuSharing>(pending.needs).request,
                        bounded_cpu(pending.entry->pod->spec->requests.held));
}

std::int32_t GpuChooser::score_if_fit(const PendingPod& pending, NodeId node) {
  const PackedCluster& cluster = state_.cluster();
  const PodClass& pod_class = *pending.pod_class;
  const std::span<const kernels::Row> needs = cluster.needs_of(pod_class);
  const GpuRequest* request = part_of<GpuSharing>(pending.needs).request;
  const bool fits = !cluster.nodes().is_vacant(node) &&
                    kernels::fits(needs.data(), needs.size(), cluster.columns().resources.block(), node) &&
                    cluster.is_allowed(pod_class, node) &&
                    (request == nullptr || ledger().room(node).fits(*request, ledger().order()));
  return fits ? static_cast<std::int32_t>(score(pending, node)) : kUnfit;
}

const GpuChooser::Table& GpuChooser::table_for(const PendingPod& pending) {
  constexpr std::size_t kMostScoresKept = std::size_t{1} << 26;
  const std::size_t rows = state_.cluster().nodes().rows();
  if (tables_.size() * rows > kMostScoresKept) tables_.clear();
  const auto [known, is_new] = tables_.try_emplace({pending.pod_class->statics, pending.pod_class->demand,
                                                    part_of<GpuSharing>(pending.needs).request,
                                                    bounded_cpu(pending.entry->pod->spec->requests.held)});
  Table& table = known->second;
  const std::size_t blocks = (rows + kBlockRows - 1) / kBlockRows;
  table.scores.resize(blocks * kBlockRows, kUnfit);
  table.best_by_block.resize(blocks);

  stale_.assign(blocks, is_new ? UINT64_MAX : 0);
  const std::span<const NodeId> log = ledger().log();
  const std::size_t read = std::exchange(table.log_read, log.size());
  for (const NodeId node : log.subspan(is_new ? log.size() : read))
    stale_[node / kBlockRows] |= std::uint64_t{1} << node % kBlockRows;
  for (std::size_t block = 0; block < blocks; ++block) {
    if (stale_[block] == 0) continue;
    for (std::uint64_t bits = stale_[block]; bits != 0; bits &= bits - 1) {
      const auto node = static_cast<NodeId>(block * kBlockRows + std::countr_zero(bits));
      if (node < rows) table.scores[node] = score_if_fit(pending, node);
    }
    table.best_by_block[block] = std::ranges::max(std::span(table.scores).subspan(block * kBlockRows, kBlockRows));
  }
  return table;
}

NodeId GpuChooser::choose(const PendingPod& pending) {
  const NodeTable& nodes = state_.cluster().nodes();
  NodeTrial trial(state_, pending);
  NodeId best = kNoNode;
  std::int32_t best_score = kUnfit;
  const auto consider = [&](NodeId node, std::int32_t own) {
    const bool is_better = own != best_score ? own > best_score : own != kUnfit && nodes.wins_tie(node, best);
    if (is_better && trial.is_feasible_on(node)) std::tie(best, best_score) = std::pair(node, own);
  };
  if (const std::span<const NodeId> candidates = state_.candidates(pending); 8 * candidates.size() < nodes.rows()) {
    for (const NodeId node : candidates) consider(node, score_if_fit(pending, node));
    return best;
  }
  const Table& table = table_for(pending);
  for (std::size_t block = 0; block < table.best_by_block.size(); ++block) {
    const std::size_t end = (block + 1) * kBlockRows;
    const std::int32_t most = table.best_by_block[block];
    // Of the sorted rows, the earlier wins a tie.
    if (most < best_score || (most == best_score && end <= nodes.sorted_rows())) continue;
    for (auto node = static_cast<NodeId>(block * kBlockRows); node < end; ++node) consider(node, table.scores[node]);
  }
  return best;
}

}  // namespace stowage::host
