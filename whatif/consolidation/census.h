// What can be known of a consolidation by counting. It sees only some of the scheduler's rules, so it may allow what an
// exact run refuses, and never the reverse.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whatif/consolidate.h"

namespace stowage::whatif::consolidation {

/// By column of the census.
using Sizes = std::vector<double>;

/// A pod's rules that depend on a node alone.
struct Reach {
  bool admits(const Node& node) const;
  auto operator<=>(const Reach&) const = default;

  bool is_unlimited = false;
  NodeAffinity affinity;
  std::vector<Toleration> tolerations;
  std::vector<std::vector<NodeSelectorTerm>> volumes;  ///< The node affinity of each.
};

/// The nodes that some pods are confined to. The first is the union of all others.
struct Territory {
  bool admits(const Node& new_node) const;

  std::vector<NodeIndex> nodes;
  std::vector<bool> has;              ///< By node.
  std::vector<Reach> reaches;         ///< Those that admit exactly these nodes.
  std::vector<std::uint32_t> within;  ///< The territories that have all its nodes, itself among them.
  std::size_t hosts_needed = 0;       ///< By the largest set of its pods of which no two may share a node.
  Availability::WorkloadId needs_hosts = 0;
};

/// What the replacement of a pod asks for.
struct Demand {
  std::uint32_t territory = 0;
  Sizes request;
  bool excludes_its_like = false;  ///< From its node.
  std::string spread_key;          ///< Of a hard spread constraint that is not over hosts. May be empty.
};

struct Census {
  struct Column {
    std::string resource;
    bool is_filtered = true;  ///< Every profile refuses a node that is short of it.
  };

  struct Mover {
    Rehearsal::Slot slot = 0;
    std::optional<std::uint32_t> demand;  ///< Absent if nothing creates it again.
  };

  struct Machine {
    double cost = 0;
    Sizes allocatable;
    Sizes free;  ///< Once its terminating pods have gone.
    Sizes own;   ///< What its DaemonSet and static pods request.
    std::vector<Mover> movers;
    std::vector<std::uint32_t> territories;  ///< Those that have it.
    std::optional<Stay> blocker;
  };

  Census(const Rehearsal& cluster, const Prices& prices, std::vector<std::optional<Stay>> blockers);

  Sizes sizes_of(const Resources& resources) const;
  double cost() const;
  std::size_t movers() const;

  std::vector<Column> columns;
  std::vector<Machine> machines;  ///< By node.
  std::vector<Territory> territories;
  std::vector<Demand> demands;
  std::vector<std::optional<std::uint32_t>> demand_of_workload;  ///< That of one of its pods.
};

}  // namespace stowage::whatif::consolidation
