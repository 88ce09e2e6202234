// Which nodes a cluster can do without, and which cheaper ones could take their place.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whatif/autoscaler_marks.h"
#include "whatif/disruption.h"
#include "whatif/market.h"

namespace stowage::whatif {

/// Why a node is not removed.
struct Stay {
  enum class Kind {
    kKept,
    kControlPlane,
    kAnnotation,
    kBarePod,
    kLocalStorage,
    kSystemPod,
    kBudget,
    kFree,
    kNoRoom,
    kOnePerNode,
    kNotReplaced,
    kComesBack,
    kCloseCall,
    kHeadroom,
    kEvictions,
    kSurvival,
    kUnconfirmed,
  };
  static constexpr std::array<std::string_view, 17> kKindNames = {
      "kept",      "controlPlane", "annotation",   "barePod",    "localStorage", "systemPod",
      "budget",    "free",         "noRoom",       "onePerNode", "notReplaced",  "comesBack",
      "closeCall", "headroom",     "maxEvictions", "survive",    "unconfirmed"};

  Kind kind = Kind::kUnconfirmed;
  std::string reason;  ///< Whole sentences.
};

struct ConsolidationSettings {
  std::vector<std::string> keep;  ///< As `find_nodes` takes them.
  // Each of these lifts one of the autoscalers' rules.
  bool ignores_annotations = false;
  bool ignores_bare_pods = false;
  bool ignores_local_storage = false;
  bool ignores_system_pods = false;

  std::optional<std::uint64_t> most_evictions;
  std::uint32_t headroom_percent = 0;
  std::string survive;                  ///< A label, `kEachNode`, or empty.
  std::optional<std::uint32_t> trials;  ///< By default, more for a smaller cluster.
};

struct ConsolidationAnswer {
  struct Addition {
    Node node;
    std::string type;
    double price = 0;
    Labels labels;  ///< Beyond its type and zone: its NodePool, whether it is spot, and what it takes over from others.
  };

  struct Removal {
    std::string node;
    std::string type;
    double cost = 0;
    std::size_t evictions = 0;
    bool is_cordoned = false;    ///< In the input.
    bool has_bare_pods = false;  ///< Nothing creates them again.
    std::vector<PodMove> moves;  ///< In the first trial, if they were asked for.
  };

  struct Staying {
    std::string node;
    double cost = 0;
    Stay why;
  };

  struct WorkloadEvictions {
    std::string name;
    std::int64_t evictions = 0;
    std::int64_t pods = 0;
  };

  bool passes() const { return !removals.empty(); }
  std::size_t evictions() const;
  double cost_of_additions() const;

  // The plan: add all of the first, cordon all of the second, and drain those in order.
  std::vector<Addition> additions;
  std::vector<Removal> removals;

  std::vector<Staying> stays;                ///< By name.
  std::vector<WorkloadEvictions> workloads;  ///< The most evictions first.
  bool is_priced_by_cpu = false;
  double cost_before = 0;
  double cost_after = 0;
  double bound = 0;      ///< No plan that only adds and drains nodes, under the same settings, ends below it.
  bool is_best = false;  ///< It meets the bound, or every cheaper set of nodes has been tried.
  std::vector<std::optional<std::uint64_t>> seeds;  ///< Of the trials, all of which the plan has passed.
  PendingPods pending;
  std::vector<NodeUse> before;
  std::vector<NodeUse> after;
};

/// `supply.prices` must have every node, and without a catalog no node is added. `options.rehearsal.check` sees the
/// trials of the final plan. Throws InputError for a node without a price, or a query or label that means no node.
ConsolidationAnswer consolidate(Input input, const AutoscalerMarks& marks, Supply supply,
                                const ConsolidationSettings& settings, const DisruptionOptions& options,
                                Warnings& warnings);

}  // namespace stowage::whatif
