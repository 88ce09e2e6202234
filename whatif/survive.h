#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whatif/disruption.h"

namespace stowage::whatif {

/// In place of a label: each node is a domain of its own.
inline constexpr std::string_view kEachNode = "node";

/// What comes of an outage of one domain.
struct Loss {
  struct WorkloadEffect {
    std::string name;
    std::int64_t before = 0;  ///< Running pods, as are the next two.
    std::int64_t during = 0;  ///< Until the replacements start.
    std::int64_t after = 0;
  };

  struct BudgetEffect {
    std::string name;
    std::int64_t desired = 0;  ///< Healthy pods, as are the next two.
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  std::size_t harmed() const { return stranded + displaced; }
  std::size_t workloads_at_zero() const;

  std::string name;
  std::size_t nodes = 0;
  std::size_t pods = 0;  ///< That must move.
  std::size_t stranded = 0;
  std::size_t preempted = 0;              ///< By replacements, on other nodes.
  std::size_t displaced = 0;              ///< Those of the preempted that have nowhere to go.
  std::vector<PodMove> moves;             ///< By name: the stranded and the displaced, or all if that was asked for.
  std::vector<WorkloadEffect> workloads;  ///< Those that end with fewer pods, or have none for a while. Worst first.
  std::vector<BudgetEffect> budgets;      ///< Those that fall below what they ask for.
  std::vector<std::string> volumes;       ///< The claims that no other node can reach.
};

/// The nodes to add so that every loss is survived.
struct Remedy {
  struct Shortfall {
    std::string domain;
    std::size_t pods = 0;
    std::string reason;  ///< Of the first.
  };

  std::int64_t nodes = 0;
  std::vector<std::string> templates;
  std::vector<std::pair<std::string, std::int64_t>> by_domain;  ///< Empty for `kEachNode`.
  std::vector<Shortfall> beyond_help;                           ///< The losses that no number of nodes makes harmless.
};

struct SurviveAnswer {
  std::size_t failures() const;
  bool passes() const { return failures() == 0; }
  std::string outcome() const;

  std::string each;
  std::vector<Loss> losses;  ///< Worst first. There is at least one.
  PendingPods pending;
  std::optional<Remedy> remedy;
  std::vector<NodeUse> before;
  std::vector<NodeUse> after;  ///< The worst loss.
};

/// Loses each value of the label `each` in turn. `templates` may be null. Throws InputError if no node has the label.
SurviveAnswer survive(Input input, const std::string& each, const Cluster* templates, const DisruptionOptions& options,
                      Warnings& warnings);

}  // namespace stowage::whatif
