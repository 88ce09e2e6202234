// What is left of one node's GPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/backlog.h"
#include "model/gpus.h"
#include "stowage/explanation.h"

namespace stowage {

/// What one pod has of its node's GPUs.
struct GpuHolding {
  struct Seat {
    std::uint32_t card = 0;
    std::int32_t cores = 0;
    std::int64_t memory = 0;
  };

  absl::InlinedVector<Seat, 2> seats;
  std::int64_t whole = 0;  ///< GPUs that are only counted.
};

/// Which of the cards with room a pod takes first. The lowest number wins a tie.
enum class CardOrder { kFullestFirst, kEmptiestFirst };

class GpuRoom {
 public:
  struct Use {
    std::int64_t memory = 0;
    std::int32_t cores = 0;
    std::int32_t users = 0;
    /// GPUs that are only counted are taken to be the last of those that nobody shares.
    bool is_taken_whole = false;

    bool operator==(const Use&) const = default;
  };

  GpuRoom() = default;
  /// All cards are empty. `gpus` must outlive it.
  explicit GpuRoom(const NodeGpus& gpus) : gpus_(&gpus), uses_(gpus.cards.size()) {}

  const NodeGpus& gpus() const { return *gpus_; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(uses_.size()); }
  const Use& operator[](std::uint32_t card) const { return uses_[card]; }
  std::int64_t free_memory(std::uint32_t card) const;
  /// In thousandths of a card, rounded down.
  std::int64_t free_milli(std::uint32_t card) const { return free_memory(card) / gpus_->cards[card].thousandth(); }
  std::int64_t free_milli() const;

  /// Counts it in or, with a negative sign, out.
  void add(const GpuHolding& holding, int sign = 1);

  /// Whatever the card's model.
  bool has_room(const GpuRequest& request, const GpuAsk& ask, std::uint32_t card) const;
  bool may_take(const GpuRequest& request, const GpuAsk& ask, std::uint32_t card) const {
    return has_room(request, ask, card) && request.accepts(gpus_->cards[card]);
  }
  GpuHolding::Seat seat_on(std::uint32_t card, const GpuRequest& request, const GpuAsk& ask) const {
    return {card, ask.cores, request.memory_of(ask, gpus_->cards[card])};
  }

  /// Whether some choice in `order` has room for every ask.
  bool fits(const GpuRequest& request, CardOrder order) const;
  std::optional<Refusal> refusal(const GpuRequest& request, CardOrder order) const;
  /// An ask that too few cards have room for overfills the emptiest.
  GpuHolding choose(const GpuRequest& request, CardOrder order) const;
  /// No fewer than the node could take, for a request that fits. Nothing if only its resources limit them.
  std::optional<std::int64_t> copies(const GpuRequest& request) const;

 private:
  /// Returns whether there was room.
  bool add_seats(const GpuRequest& request, const GpuAsk& ask, CardOrder order, GpuHolding& holding) const;
  /// Those that nobody shares and that are not taken whole. Nothing if no card is shared.
  std::optional<std::int64_t> spare_gpus() const;

  const NodeGpus* gpus_ = nullptr;
  absl::InlinedVector<Use, 8> uses_;
  std::int64_t whole_ = 0;
};

/// Where the pods that run on a node are, by their annotations or an earlier plan. KAI's groups get the lowest free
/// numbers in order of name. Pods that name no card, or an unknown one, then get the fullest with room.
struct RunningGpuPods {
  RunningGpuPods(const Node& node, const NodeGpus& gpus, std::span<const BoundPod> pods);

  /// As a plan records a holding on this node. Null if it has no seats.
  std::shared_ptr<const GpuShares> shares_of(const GpuHolding& holding, GpuScheme scheme) const;

  GpuRoom room;
  std::vector<GpuHolding> holdings;  ///< By pod.
  std::vector<std::string> groups;   ///< By card. Empty unless there is one.
};

}  // namespace stowage
