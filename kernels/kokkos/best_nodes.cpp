#include "kernels/kokkos/best_nodes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/block_rules.h"
#include "kernels/simd.h"

namespace stowage::kernels {
namespace {

/// An integer as wide as the value, which keeps a loop over both in one vector width.
template <class Value>
using Lane = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

template <class Value>
struct Cut {
  Value value = 0;
  std::size_t above = 0;
};

/// The `rank`-th largest of at least that many values above `bar`. Merits span few values, so bisecting them with
/// vector counts beats any partitioning.
template <class Value>
STOWAGE_VECTORISED Cut<Value> find_cut(std::span<const Value> values, std::size_t rank, Value bar) {
  Lane<Value> highest = 0;  // Values that are not negative sort like their bits, and that maximum vectorises.
  for (const Value value : values) highest = std::max(highest, std::bit_cast<Lane<Value>>(value));
  Cut<Value> cut{std::bit_cast<Value>(highest), 0};
  // The cut is usually close to the top.
  for (Value step = 1; cut.value - bar > 1; step *= 2) {
    const Value probe = std::max(cut.value - step, std::floor((cut.value + bar) / 2));
    Lane<Value> above = 0;
    for (const Value value : values) above += value > probe ? 1 : 0;
    if (above >= rank) {
      bar = probe;
    } else {
      cut = {probe, above};
    }
  }
  return cut;
}

/// Copies the nodes whose value is above `bar`, and returns how many. It may copy in place. It reads values up to the
/// next multiple of 64, since a loop of fixed length is far quicker.
template <class Value>
STOWAGE_VECTORISED std::size_t copy_above(std::span<const NodeId> nodes, const Value* values, Value bar,
                                          NodeId* kept_nodes, Value* kept_values) {
  constexpr std::size_t kBits = 8 * sizeof(Value);
  std::size_t kept = 0;
  for (std::size_t first = 0; first < nodes.size(); first += kBits) {
    const Value* some = values + first;
    Lane<Value> passing = 0;
#pragma GCC unroll 1
    for (Lane<Value> i = 0; i < kBits; ++i) passing |= static_cast<Lane<Value>>(some[i] > bar) << i;
    if (nodes.size() - first < kBits) passing &= (Lane<Value>{1} << (nodes.size() - first)) - 1;
    for (; passing != 0; passing &= passing - 1, ++kept) {
      const std::size_t i = first + std::countr_zero(passing);
      kept_nodes[kept] = nodes[i];
      kept_values[kept] = values[i];
    }
  }
  return kept;
}

}  // namespace

template <class Value>
void BestNodes<Value>::reset(std::size_t depth) {
  depth_ = depth;
  size_ = 0;
  bar_ = 0;
  const std::size_t room = 2 * depth_ + 2 * kBlockNodes;
  if (values_.size() < room) {
    values_.resize(room);
    nodes_.resize(room);
  }
}

template <class Value>
void BestNodes<Value>::offer(std::span<const NodeId> nodes, const Value* values) {
  size_ += copy_above(nodes, values, bar_, &nodes_[size_], &values_[size_]);
  if (size_ >= 2 * depth_) prune();
}

template <class Value>
void BestNodes<Value>::write(Key* keys) {
  if (size_ > depth_) prune();
  for (std::size_t i = 0; i < size_; ++i) keys[i] = make_key(values_[i], nodes_[i]);
}

template <class Value>
void BestNodes<Value>::prune() {
  const Cut cut = find_cut<Value>(std::span(values_).first(size_), depth_, std::max<Value>(bar_ - 1, 0));
  size_ = copy_above(std::span(nodes_).first(size_), values_.data(), cut.value - 1, nodes_.data(), values_.data());
  std::size_t ties_wanted = depth_ - cut.above;
  std::size_t kept = 0;
  for (std::size_t i = 0; kept < depth_; ++i) {
    const Value value = values_[i];
    const auto tie = static_cast<std::size_t>(value == cut.value) & static_cast<std::size_t>(ties_wanted > 0);
    values_[kept] = value;
    nodes_[kept] = nodes_[i];
    ties_wanted -= tie;
    kept += tie + static_cast<std::size_t>(value > cut.value);
  }
  size_ = kept;
  bar_ = cut.value;
}

template class BestNodes<float>;
template class BestNodes<Merit>;

}  // namespace stowage::kernels
