#include "model/tie_break.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "model/stable_hash.h"

namespace stowage {
namespace {

struct Sortable {
  std::uint64_t key = 0;
  NodeIndex node = 0;
};

/// Eight bytes of `name` from `offset` on, as a number that sorts like them.
std::uint64_t bytes_at(const std::string& name, std::size_t offset) {
  std::uint64_t bytes = 0;
  for (std::size_t i = offset; i < offset + 8; ++i) {
    bytes = bytes << 8 | (i < name.size() ? static_cast<unsigned char>(name[i]) : 0U);
  }
  return bytes;
}

/// A long list is dealt into buckets by the highest byte in which its keys differ.
void sort_by_key(std::span<Sortable> items) {
  constexpr std::size_t kWorthDealing = 48;
  if (items.size() < kWorthDealing) {
    std::ranges::sort(items, {}, &Sortable::key);
    return;
  }
  std::uint64_t differing = 0;
  for (const Sortable& item : items) differing |= item.key ^ items.front().key;
  if (differing == 0) return;
  const auto bucket_of = [shift = (std::bit_width(differing) - 1) / 8 * 8](const Sortable& item) {
    return item.key >> shift & 255;
  };

  std::array<std::uint32_t, 257> next{};
  for (const Sortable& item : items) ++next[bucket_of(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Sortable& item : std::vector(items.begin(), items.end())) items[next[bucket_of(item)]++] = item;
  for (std::uint32_t first = 0, bucket = 0; bucket < 256; first = next[bucket++]) {
    if (next[bucket] - first > 1) sort_by_key(items.subspan(first, next[bucket] - first));
  }
}

/// Sorts by key, then by name from `offset` on. Comparing numbers keeps the names out of the inner loop, where each
/// would be a cache miss.
void sort_by_key_then_name(std::span<Sortable> items, const std::vector<Node>& nodes, std::size_t offset) {
  sort_by_key(items);
  for (auto first = items.begin(); first != items.end();) {
    const auto last = std::find_if(first, items.end(), [&](const Sortable& item) { return item.key != first->key; });
    const std::span<Sortable> equal(first, last);
    first = last;
    if (equal.size() == 1) continue;
    bool has_more = false;
    for (Sortable& item : equal) {
      item.key = bytes_at(nodes[item.node].name, offset);
      has_more |= nodes[item.node].name.size() > offset;
    }
    if (has_more) sort_by_key_then_name(equal, nodes, offset + 8);
  }
}

}  // namespace

std::vector<NodeIndex> tie_break_order(const std::vector<Node>& nodes, std::optional<std::uint64_t> seed) {
  std::vector<Sortable> items(nodes.size());
  for (NodeIndex node = 0; node < nodes.size(); ++node) {
    items[node] = {seed ? stable_hash(nodes[node].name, *seed) : bytes_at(nodes[node].name, 0), node};
  }
  sort_by_key_then_name(items, nodes, seed ? 0 : 8);
  std::vector<NodeIndex> order(nodes.size());
  std::ranges::transform(items, order.begin(), &Sortable::node);
  return order;
}

bool wins_tie(std::string_view a, std::string_view b, std::optional<std::uint64_t> seed) {
  return seed ? std::pair(stable_hash(a, *seed), a) < std::pair(stable_hash(b, *seed), b) : a < b;
}

}  // namespace stowage
