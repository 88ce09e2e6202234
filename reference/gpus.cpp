#include "reference/gpus.h"

#include <algorithm>
#include <numeric>

namespace stowage::reference {
namespace {

class NodeCards {
 public:
  explicit NodeCards(const NodeGpus& gpus) : gpus_(&gpus), cards_(gpus.cards.size()) {}

  /// A nominated pod has no cards yet, and gets those that it would take now.
  NodeCards(const NodeState& node, GpuPolicy policy) : NodeCards(*node.gpus) {
    for (const PodOnNode* pod : node.bound_pods) {
      if (pod->gpus) add(*pod->gpus);
    }
    for (const PodOnNode* pod : node.bound_pods) {
      if (!pod->gpus) take(gpu_request_of(*pod->pod->spec), policy);
    }
  }

  std::uint32_t size() const { return static_cast<std::uint32_t>(cards_.size()); }

  void add(const GpuHolding& holding) {
    whole_ += holding.whole;
    for (const GpuHolding::Seat& seat : holding.seats) {
      cards_[seat.card].memory += seat.memory;
      cards_[seat.card].cores += seat.cores;
      ++cards_[seat.card].users;
    }
  }

  /// Returns what the pod gets, and whether there was room for it.
  std::pair<GpuHolding, bool> take(const GpuRequest& request, GpuPolicy policy) {
    if (request.is_only_counted(*gpus_)) {
      const bool has_room = request.whole == 0 || unshared_from(0) == size() || request.whole <= spare();
      whole_ += request.whole;
      return {{.whole = request.whole}, has_room};
    }
    GpuHolding holding;
    bool had_room = true;
    for (const GpuAsk& ask : request.asks) {
      std::vector<std::uint32_t> chosen = with_room(request, ask);
      const bool has_room = std::ssize(chosen) >= ask.count;
      had_room &= has_room;
      if (!has_room) {
        chosen.resize(size());
        std::iota(chosen.begin(), chosen.end(), 0);
      }
      const bool prefers_empty = !has_room || policy == GpuPolicy::kSpread;
      std::ranges::stable_sort(chosen, {},
                               [&](std::uint32_t card) { return prefers_empty ? -free(card) : free(card); });
      if (std::ssize(chosen) > ask.count) chosen.resize(ask.count);
      std::ranges::sort(chosen);
      for (const std::uint32_t card : chosen) add({{holding.seats.emplace_back(seat(request, ask, card))}});
    }
    return {holding, had_room};
  }

  GpuHolding::Seat seat(const GpuRequest& request, const GpuAsk& ask, std::uint32_t card) const {
    return {.card = card, .cores = ask.cores, .memory = request.memory_of(ask, gpus_->cards[card])};
  }

  std::vector<std::uint32_t> with_room(const GpuRequest& request, const GpuAsk& ask) const {
    std::vector<std::uint32_t> found;
    for (std::uint32_t card = 0; card < size(); ++card) {
      if (seats_left(request, ask, card) > 0) found.push_back(card);
    }
    return found;
  }

  /// How many times the card could serve the ask.
  std::int64_t seats_left(const GpuRequest& request, const GpuAsk& ask, std::uint32_t card) const {
    const Gpu& gpu = gpus_->cards[card];
    const Card& used = cards_[card];
    if (!request.accepts(gpu) || is_taken_whole(card) || used.memory > gpu.memory() || used.cores > gpu.cores) return 0;
    const bool wants_it_alone = ask.cores == kAllGpuCores && gpu.cores == kAllGpuCores;
    if ((wants_it_alone && used.users > 0) || (gpu.cores > 0 && used.cores == gpu.cores)) return 0;
    std::int64_t seats = std::max<std::int64_t>(0, gpu.slots - used.users);
    if (request.memory_of(ask, gpu) > 0) seats = std::min(seats, free(card) / request.memory_of(ask, gpu));
    return ask.cores > 0 ? std::min(seats, (gpu.cores - used.cores) / ask.cores) : seats;
  }

  std::int64_t free_milli(std::uint32_t card) const { return free(card) * kWholeGpu / gpus_->cards[card].memory(); }
  std::int64_t free_milli() const {
    std::int64_t total = 0;
    for (std::uint32_t card = 0; card < size(); ++card) total += free_milli(card);
    return total;
  }

  bool has_shared_card() const { return unshared_from(0) < size(); }
  std::int64_t spare() const { return unshared_from(0) + gpus_->further - whole_; }

  /// The free thousandths that the typical pods cannot use, summed over those pods.
  std::int64_t fragmentation(const TypicalShapes& typical, std::int64_t free_cpu) const {
    std::int64_t total = 0;
    for (const auto& [cpu, request, pods] : typical.shapes) {
      total += pods * free_milli();
      if (request.asks.empty() || cpu > free_cpu) continue;
      const std::vector<std::uint32_t> usable = with_room(request, request.asks.front());
      if (std::ssize(usable) < request.asks.front().count) continue;
      for (const std::uint32_t card : usable) total -= pods * free_milli(card);
    }
    return total;
  }

 private:
  struct Card {
    std::int64_t memory = 0;
    std::int64_t cores = 0;
    std::int64_t users = 0;
  };

  std::int64_t unshared_from(std::uint32_t first) const {
    return std::ranges::count(std::span(cards_).subspan(first), 0, &Card::users);
  }
  bool is_taken_whole(std::uint32_t card) const {
    return cards_[card].users == 0 && unshared_from(card) + gpus_->further <= whole_;
  }
  std::int64_t free(std::uint32_t card) const {
    return is_taken_whole(card) ? 0 : std::max<std::int64_t>(0, gpus_->cards[card].memory() - cards_[card].memory);
  }

  const NodeGpus* gpus_;
  std::vector<Card> cards_;
  std::int64_t whole_ = 0;
};

/// One for each card that FGD tries, or else the only one.
std::vector<GpuHolding> holdings_to_try(const GpuRequest& request, NodeCards cards, const NodeState& node,
                                        GpuPolicy policy) {
  std::vector<GpuHolding> holdings;
  if (policy == GpuPolicy::kFgd && request.asks.size() == 1 && request.asks.front().count == 1 &&
      !request.is_only_counted(*node.gpus)) {
    for (const std::uint32_t card : cards.with_room(request, request.asks.front()))
      holdings.push_back({{cards.seat(request, request.asks.front(), card)}});
  }
  if (holdings.empty()) holdings.push_back(cards.take(request, policy).first);
  return holdings;
}

}  // namespace

std::optional<Refusal> gpu_refusal(const PodSpec& spec, const NodeState& node, GpuPolicy policy) {
  const GpuRequest request = gpu_request_of(spec);
  if (NodeCards(node, policy).take(request, policy).second) return std::nullopt;
  return NodeCards(*node.gpus).take(request, policy).second ? Refusal::kGpusInUse : Refusal::kNoSuchGpus;
}

std::optional<std::int64_t> gpu_copies(const PodSpec& spec, const NodeState& node, GpuPolicy policy) {
  const GpuRequest request = gpu_request_of(spec);
  const NodeCards cards(node, policy);
  if (request.is_only_counted(*node.gpus))
    return request.whole > 0 && cards.has_shared_card() ? std::optional(cards.spare() / request.whole) : std::nullopt;
  const auto may_seat = [&](std::int64_t pods) {
    return std::ranges::all_of(request.asks, [&](const GpuAsk& ask) {
      std::int64_t seats = 0;
      for (std::uint32_t card = 0; card < cards.size(); ++card)
        seats += std::min(pods, cards.seats_left(request, ask, card));
      return seats >= pods * ask.count;
    });
  };
  std::int64_t copies = 0;
  for (std::int64_t step = std::int64_t{1} << 40; step > 0; step /= 2) copies += may_seat(copies + step) ? step : 0;
  return copies;
}

GpuChoice choose_gpus(const PodSpec& spec, const NodeState& node, const State& state) {
  const GpuPolicy policy = state.cluster.gpu_policy;
  const NodeCards before(node, policy);
  std::int64_t cpu = bounded_cpu(node.node->allocatable);
  for (const PodOnNode* pod : node.bound_pods) cpu -= bounded_cpu(pod->pod->spec->requests.held);
  const std::int64_t cpu_before = std::max<std::int64_t>(0, cpu);
  const std::int64_t cpu_after = std::max<std::int64_t>(0, cpu - bounded_cpu(spec.requests.held));

  std::optional<GpuChoice> best;
  for (const GpuHolding& holding : holdings_to_try(gpu_request_of(spec), before, node, policy)) {
    NodeCards after = before;
    after.add(holding);
    GpuChoice choice{holding};
    if (policy == GpuPolicy::kBestFit) choice.score = best_fit_score(cpu_after, after.free_milli());
    if (policy == GpuPolicy::kSpread) choice.score = gpu_spread_score(after.free_milli(), after.size());
    if (const std::optional<TypicalShapes>& typical = state.typical_shapes)
      choice.score =
          typical->score(after.fragmentation(*typical, cpu_after) - before.fragmentation(*typical, cpu_before));
    if (!best || choice.score > best->score) best = choice;
  }
  return best.value();
}

std::vector<std::int64_t> free_gpu_shares(const NodeState& node, GpuPolicy policy) {
  const NodeCards cards(node, policy);
  std::vector<std::int64_t> free(cards.size());
  for (std::uint32_t card = 0; card < cards.size(); ++card) free[card] = cards.free_milli(card);
  return free;
}

}  // namespace stowage::reference
