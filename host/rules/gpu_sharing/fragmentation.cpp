#include "host/rules/gpu_sharing/fragmentation.h"

#include <algorithm>

namespace stowage::host {

Fragmentation::Fragmentation(TypicalShapes typical) : typical_(std::move(typical)) {
  std::ranges::sort(typical_.shapes, {}, [](const auto& shape) { return std::tie(shape.request, shape.cpu); });
  for (const TypicalShapes::Shape& shape : typical_.shapes) {
    if (shape.request.asks.empty()) continue;
    if (by_request_.empty() || *by_request_.back().request != shape.request) by_request_.push_back({&shape.request});
    by_request_.back().pods_by_cpu.emplace_back(shape.cpu, shape.pods);
  }
}

std::int64_t Fragmentation::Shapes::pods_within(std::int64_t cpu) const {
  std::int64_t total = 0;
  for (const auto& [asked, pods] : pods_by_cpu) total += asked <= cpu ? pods : 0;
  return total;
}

void Fragmentation::find_prospects(const GpuRoom& room, std::int64_t free_cpu, Prospects& prospects) const {
  prospects.by_request.clear();
  prospects.usable = 0;
  for (std::uint32_t i = 0; i < by_request_.size(); ++i) {
    const std::int64_t pods = by_request_[i].pods_within(free_cpu);
    if (pods == 0) continue;
    const GpuRequest& request = *by_request_[i].request;
    Prospects::OfRequest found{i, -request.asks.front().count};
    for (std::uint32_t card = 0; card < room.size(); ++card) {
      if (!room.may_take(request, request.asks.front(), card)) continue;
      ++found.spare_cards;
      found.cards |= std::uint64_t{1} << card;
      found.usable += room.free_milli(card);
    }
    if (found.spare_cards < 0) continue;
    prospects.by_request.push_back(found);
    prospects.usable += pods * found.usable;
  }
}

std::int64_t Fragmentation::score(const Prospects& prospects, const GpuRoom& before, const GpuRoom& after,
                                  std::int64_t free_cpu) const {
  struct Change {
    std::uint32_t card;
    std::int64_t free_before;
    std::int64_t free_after;
  };
  absl::InlinedVector<Change, 8> changes;
  std::int64_t taken = 0;
  for (std::uint32_t card = 0; card < before.size(); ++card) {
    if (before[card] == after[card]) continue;
    changes.push_back({card, before.free_milli(card), after.free_milli(card)});
    taken += changes.back().free_before - changes.back().free_after;
  }
  std::int64_t usable = 0;
  for (Prospects::OfRequest left : prospects.by_request) {
    const Shapes& shapes = by_request_[left.request];
    for (const auto& [card, free_before, free_after] : changes) {
      if ((left.cards >> card & 1) == 0) continue;
      const bool keeps_room = after.has_room(*shapes.request, shapes.request->asks.front(), card);
      left.usable += (keeps_room ? free_after : 0) - free_before;
      left.spare_cards -= keeps_room ? 0 : 1;
    }
    if (left.spare_cards >= 0) usable += shapes.pods_within(free_cpu) * left.usable;
  }
  return typical_.score(prospects.usable - usable - typical_.pods * taken);
}

}  // namespace stowage::host
