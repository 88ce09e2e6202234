#pragma once

#include "host/place.h"
#include "model/input.h"
#include "whatif/drain.h"
#include "whatif/node_examiner.h"

namespace stowage::whatif {

/// The nodes as one pod finds them: at its turn if it is placed, and otherwise at the end of the plan.
struct PodAnswer {
  struct Scored {
    std::string node;
    std::int64_t total = 0;
    std::vector<std::int64_t> scores;  ///< By plugin, before its weight.
  };

  struct Refused {
    std::string node;
    std::vector<Finding> findings;
  };

  bool has_a_node() const { return !node.empty() || !runs_on.empty(); }

  std::string pod;
  std::string runs_on;  ///< If it is bound already. The rest then says what would happen if it alone were pending.
  std::string node;     ///< Empty if it is not placed.
  std::string reason;
  std::vector<std::string> victims;
  std::vector<std::uint32_t> gpus;
  std::vector<std::pair<std::string, std::int64_t>> weights;  ///< By plugin, or of the one GPU policy.
  std::vector<Scored> feasible;                               ///< The best first.
  std::vector<Refused> refused;                               ///< The nearest miss first.
  std::string drained_from;
  std::vector<Resources> held;  ///< By node, at the end of the plan.
};

/// `name` may leave out the namespace if no other has such a pod. Throws InputError if it finds no one pod.
/// `drain` is the one that the input has been through, if any.
PodAnswer explain(Input input, const std::string& name, const host::PlaceOptions& options, Warnings& warnings,
                  const Drain* drain = nullptr);

}  // namespace stowage::whatif
