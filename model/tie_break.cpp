#include "model/tie_break.h"

#include <algorithm>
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

/// Sorts by key, then by name from `offset` on. Comparing numbers keeps the names out of the inner loop, where each
/// would be a cache miss.
void sort_by_key_then_name(std::span<Sortable> items, const std::vector<Node>& nodes, std::size_t offset) {
  if (!std::ranges::is_sorted(items, {}, &Sortable::key)) std::ranges::sort(items, {}, &Sortable::key);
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

}  // namespace stowage
