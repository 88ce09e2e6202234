#include "kernels/kokkos/best_nodes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/block_rules.h"
#include "kernels/simd.h"

namespace stowage::kernels {
namespace {

STOWAGE_PORTABLE std::size_t count_above(std::span<const Merit> merits, Merit bar) {
  std::size_t above = 0;
  for (const Merit merit : merits) above += merit > bar ? 1 : 0;
  return above;
}

struct Cut {
  Merit merit = 0;
  std::size_t above = 0;
};

/// The `rank`-th largest of at least that many merits above `bar`. Merits span few values, so bisecting them with
/// vector counts beats any partitioning.
STOWAGE_VECTORISED Cut find_cut(std::span<const Merit> merits, std::size_t rank, Merit bar) {
  std::int64_t highest = 0;  // Doubles that are not negative sort like their bits, and that maximum vectorises.
  for (const Merit merit : merits) highest = std::max(highest, std::bit_cast<std::int64_t>(merit));
  Cut cut{std::bit_cast<Merit>(highest), 0};
  // The cut is usually close to the top.
  for (Merit step = 1; cut.merit - bar > 1; step *= 2) {
    const Merit probe = std::max(cut.merit - step, std::floor((cut.merit + bar) / 2));
    const std::size_t above = count_above(merits, probe);
    if (above >= rank) {
      bar = probe;
    } else {
      cut = {probe, above};
    }
  }
  return cut;
}

/// Appends the nodes whose merit is above `bar`, and returns how many.
STOWAGE_VECTORISED std::size_t copy_above(std::span<const NodeId> nodes, const Merit* merits, Merit bar,
                                          NodeId* kept_nodes, Merit* kept_merits) {
  std::size_t kept = 0;
  for (std::size_t first = 0; first < nodes.size(); first += 64) {
    const std::size_t count = std::min<std::size_t>(64, nodes.size() - first);
    std::uint64_t passing = 0;
    for (std::uint64_t i = 0; i < count; ++i) passing |= static_cast<std::uint64_t>(merits[first + i] > bar) << i;
    for (; passing != 0; passing &= passing - 1, ++kept) {
      const std::size_t i = first + std::countr_zero(passing);
      kept_nodes[kept] = nodes[i];
      kept_merits[kept] = merits[i];
    }
  }
  return kept;
}

}  // namespace

void BestNodes::reset(std::uint32_t depth) {
  depth_ = depth;
  size_ = 0;
  bar_ = 0;
  const std::size_t room = 2 * depth_ + kBlockNodes;
  if (merits_.size() < room) {
    merits_.resize(room);
    nodes_.resize(room);
  }
}

void BestNodes::offer(std::span<const NodeId> nodes, const Merit* merits) {
  size_ += copy_above(nodes, merits, bar_, &nodes_[size_], &merits_[size_]);
  if (size_ >= 2 * depth_) prune();
}

void BestNodes::write(Key* keys) {
  if (size_ > depth_) prune();
  for (std::size_t i = 0; i < size_; ++i) keys[i] = make_key(merits_[i], nodes_[i]);
}

void BestNodes::prune() {
  const Cut cut = find_cut(std::span(merits_).first(size_), depth_, std::max(bar_ - 1, 0.0));
  std::size_t ties_wanted = depth_ - cut.above;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size_; ++i) {
    const Merit merit = merits_[i];
    const auto tie = static_cast<std::size_t>(merit == cut.merit) & static_cast<std::size_t>(ties_wanted > 0);
    merits_[kept] = merit;
    nodes_[kept] = nodes_[i];
    ties_wanted -= tie;
    kept += tie + static_cast<std::size_t>(merit > cut.merit);
  }
  size_ = kept;
  bar_ = cut.merit;
}

}  // namespace stowage::kernels
