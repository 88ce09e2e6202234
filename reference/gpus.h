// Fractions of GPUs. Every answer is worked out afresh from the pods on the node.
#pragma once

#include <cstdint>
#include <optional>

#include "reference/state.h"

namespace stowage::reference {

/// These are for a backlog that `tracks_gpus`.
std::optional<Refusal> gpu_refusal(const PodSpec& spec, const NodeState& node, GpuPolicy policy);
/// How many such pods the cards have room for, for one that they do not refuse. Nothing if they set no limit.
std::optional<std::int64_t> gpu_copies(const PodSpec& spec, const NodeState& node, GpuPolicy policy);

struct GpuChoice {
  GpuHolding holding;
  std::int64_t score = 0;  ///< The policy's.
};

GpuChoice choose_gpus(const PodSpec& spec, const NodeState& node, const State& state);

/// The free thousandths of each card.
std::vector<std::int64_t> free_gpu_shares(const NodeState& node, GpuPolicy policy);

}  // namespace stowage::reference
