#include "model/gpu_room.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>

namespace stowage {
namespace {

const GpuShares* recorded_shares_of(const BoundPod& pod, const Node& node) {
  if (pod.gpu_shares != nullptr) return pod.gpu_shares;
  return pod.pod->node_name == node.name ? pod.pod->gpu_shares.get() : nullptr;
}

bool has_number(const GpuShare& share, const NodeGpus& gpus) {
  return share.card >= 0 && share.card < std::ssize(gpus.cards);
}

/// By card.
std::vector<std::string> name_groups(const Node& node, const NodeGpus& gpus, std::span<const BoundPod> pods) {
  std::vector<std::string> groups;
  std::set<std::string_view> unnumbered;
  std::uint64_t numbered = 0;
  for (const BoundPod& pod : pods) {
    const GpuShares* recorded = recorded_shares_of(pod, node);
    if (recorded == nullptr) continue;
    for (const GpuShare& share : recorded->shares) {
      if (has_number(share, gpus)) numbered |= std::uint64_t{1} << share.card;
      if (share.id.empty() || gpus.registered_by != GpuScheme::kNone) continue;
      groups.resize(gpus.cards.size());
      if (has_number(share, gpus)) {
        groups[share.card] = std::max(groups[share.card], share.id);
      } else if (recorded->scheme == GpuScheme::kKai) {
        unnumbered.insert(share.id);
      }
    }
  }
  for (const std::string& group : groups) unnumbered.erase(group);
  for (std::size_t card = 0; card < groups.size() && !unnumbered.empty(); ++card) {
    if ((numbered >> card & 1) == 0) groups[card] = unnumbered.extract(unnumbered.begin()).value();
  }
  return groups;
}

std::optional<GpuHolding> look_up_shares(const GpuShares& recorded, const GpuRequest& request,
                                         const RunningGpuPods& running) {
  const NodeGpus& gpus = running.room.gpus();
  GpuHolding holding;
  for (const GpuShare& share : recorded.shares) {
    std::int64_t card = share.card;
    if (!share.id.empty() && gpus.registered_by != GpuScheme::kNone) {
      if (!has_number(share, gpus) || gpus.cards[share.card].id != share.id)
        card = std::ranges::find(gpus.cards, share.id, &Gpu::id) - gpus.cards.begin();
    } else if (const auto group = std::ranges::find(running.groups, share.id);
               card < 0 && !share.id.empty() && group != running.groups.end()) {
      card = group - running.groups.begin();
    }
    if (card < 0 || card >= std::ssize(gpus.cards)) return std::nullopt;
    const auto number = static_cast<std::uint32_t>(card);
    holding.seats.push_back(share.memory >= 0 ? GpuHolding::Seat{number, share.cores, share.memory}
                                              : running.room.seat_on(number, request, request.asks.front()));
  }
  return holding;
}

}  // namespace

std::int64_t GpuRoom::free_memory(std::uint32_t card) const {
  const Use& use = uses_[card];
  return use.is_taken_whole ? 0 : std::max<std::int64_t>(0, gpus_->cards[card].memory() - use.memory);
}

std::int64_t GpuRoom::free_milli() const {
  std::int64_t total = 0;
  for (std::uint32_t card = 0; card < size(); ++card) total += free_milli(card);
  return total;
}

void GpuRoom::add(const GpuHolding& holding, int sign) {
  for (const auto& [card, cores, memory] : holding.seats) {
    uses_[card].memory += sign * memory;
    uses_[card].cores += sign * cores;
    uses_[card].users += sign;
  }
  if (whole_ == 0 && holding.whole == 0) return;
  whole_ += sign * holding.whole;
  std::int64_t left = whole_ - gpus_->further;
  for (Use& use : std::views::reverse(uses_)) use.is_taken_whole = use.users == 0 && left-- > 0;
}

bool GpuRoom::has_room(const GpuRequest& request, const GpuAsk& ask, std::uint32_t card) const {
  const Gpu& gpu = gpus_->cards[card];
  const Use& use = uses_[card];
  if (use.is_taken_whole || use.users >= gpu.slots) return false;
  if (request.memory_of(ask, gpu) > gpu.memory() - use.memory || ask.cores > gpu.cores - use.cores) return false;
  if (ask.cores == 0) return gpu.cores == 0 || use.cores < gpu.cores;
  return ask.cores != kAllGpuCores || gpu.cores != kAllGpuCores || use.users == 0;
}

std::optional<std::int64_t> GpuRoom::spare_gpus() const {
  const auto unshared = std::ranges::count(uses_, 0, &Use::users);
  return unshared == std::ssize(uses_) ? std::nullopt : std::optional(unshared + gpus_->further - whole_);
}

bool GpuRoom::fits(const GpuRequest& request, CardOrder order) const {
  if (request.is_only_counted(*gpus_)) return request.whole == 0 || request.whole <= spare_gpus().value_or(INT64_MAX);
  if (request.asks.size() == 1) {
    std::int32_t missing = request.asks.front().count;
    for (std::uint32_t card = 0; card < size() && missing > 0; ++card)
      missing -= may_take(request, request.asks.front(), card) ? 1 : 0;
    return missing == 0;
  }
  GpuRoom left = *this;
  return std::ranges::all_of(request.asks, [&](const GpuAsk& ask) {
    GpuHolding part;
    const bool had_room = left.add_seats(request, ask, order, part);
    left.add(part);
    return had_room;
  });
}

std::optional<Refusal> GpuRoom::refusal(const GpuRequest& request, CardOrder order) const {
  if (fits(request, order)) return std::nullopt;
  return GpuRoom(*gpus_).fits(request, order) ? Refusal::kGpusInUse : Refusal::kNoSuchGpus;
}

bool GpuRoom::add_seats(const GpuRequest& request, const GpuAsk& ask, CardOrder order, GpuHolding& holding) const {
  absl::InlinedVector<std::uint32_t, 8> cards;
  for (std::uint32_t card = 0; card < size(); ++card) {
    if (may_take(request, ask, card)) cards.push_back(card);
  }
  const bool has_enough = std::ssize(cards) >= ask.count;
  if (!has_enough) {
    cards.resize(size());
    std::iota(cards.begin(), cards.end(), 0);
  }
  const std::int64_t sign = has_enough && order == CardOrder::kFullestFirst ? 1 : -1;
  std::ranges::sort(cards, {}, [&](std::uint32_t card) { return std::pair(sign * free_memory(card), card); });
  cards.resize(std::min<std::size_t>(cards.size(), ask.count));
  std::ranges::sort(cards);
  for (const std::uint32_t card : cards) holding.seats.push_back(seat_on(card, request, ask));
  return has_enough;
}

GpuHolding GpuRoom::choose(const GpuRequest& request, CardOrder order) const {
  if (request.is_only_counted(*gpus_)) return {.whole = request.whole};
  GpuHolding holding;
  GpuRoom left = *this;
  for (const GpuAsk& ask : request.asks) {
    GpuHolding part;
    left.add_seats(request, ask, order, part);
    left.add(part);
    holding.seats.insert(holding.seats.end(), part.seats.begin(), part.seats.end());
  }
  return holding;
}

std::optional<std::int64_t> GpuRoom::copies(const GpuRequest& request) const {
  if (request.is_only_counted(*gpus_)) {
    const std::optional<std::int64_t> spare = spare_gpus();
    return spare && request.whole > 0 ? std::optional(*spare / request.whole) : std::nullopt;
  }
  std::int64_t fewest = INT64_MAX;
  for (const GpuAsk& ask : request.asks) {
    absl::InlinedVector<std::int64_t, 8> seats;
    for (std::uint32_t card = 0; card < size(); ++card) {
      if (!may_take(request, ask, card)) continue;
      const Gpu& gpu = gpus_->cards[card];
      std::int64_t& most = seats.emplace_back(gpu.slots - uses_[card].users);
      if (const std::int64_t memory = request.memory_of(ask, gpu); memory > 0)
        most = std::min(most, free_memory(card) / memory);
      if (ask.cores > 0) most = std::min<std::int64_t>(most, (gpu.cores - uses_[card].cores) / ask.cores);
    }
    // A pod has at most one seat on a card, so even if every pod is on the roomiest, the rest must seat the remainder.
    std::ranges::sort(seats, std::greater());
    std::int64_t rest = std::accumulate(seats.begin(), seats.end(), std::int64_t{0});
    for (std::int32_t roomiest = 0; roomiest < ask.count; ++roomiest) {
      fewest = std::min(fewest, rest / (ask.count - roomiest));
      rest -= roomiest < std::ssize(seats) ? seats[roomiest] : 0;
    }
  }
  return fewest;
}

RunningGpuPods::RunningGpuPods(const Node& node, const NodeGpus& gpus, std::span<const BoundPod> pods)
    : room(gpus), holdings(pods.size()), groups(name_groups(node, gpus, pods)) {
  std::vector<std::size_t> unrecorded;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    const GpuRequest request = gpu_request_of(*pods[i].pod->spec);
    if (request.asks.empty()) continue;
    const GpuShares* recorded = recorded_shares_of(pods[i], node);
    std::optional<GpuHolding> holding;
    if (request.is_only_counted(gpus)) {
      holding = {.whole = request.whole};
    } else if (recorded != nullptr) {
      holding = look_up_shares(*recorded, request, *this);
    }
    if (holding) {
      room.add(holdings[i] = *std::move(holding));
    } else {
      unrecorded.push_back(i);
    }
  }
  std::ranges::stable_sort(unrecorded, {}, [&](std::size_t i) { return std::tie(pods[i].pod->ns, pods[i].name); });
  for (const std::size_t i : unrecorded)
    room.add(holdings[i] = room.choose(gpu_request_of(*pods[i].pod->spec), CardOrder::kFullestFirst));
}

std::shared_ptr<const GpuShares> RunningGpuPods::shares_of(const GpuHolding& holding, GpuScheme scheme) const {
  if (holding.seats.empty()) return nullptr;
  GpuShares recorded{scheme};
  for (const auto& [card, cores, memory] : holding.seats) {
    recorded.shares.push_back(
        {static_cast<std::int32_t>(card), groups.empty() ? room.gpus().cards[card].id : groups[card], memory, cores});
  }
  return std::make_shared<const GpuShares>(std::move(recorded));
}

}  // namespace stowage
