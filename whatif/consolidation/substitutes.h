// The nodes of a catalog that could stand in for the cluster's own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whatif/consolidation/census.h"

namespace stowage::whatif::consolidation {

/// An offer, with the labels and taints of the nodes that it stands in for.
struct Substitute {
  const Offer* offer = nullptr;
  Labels inherited;
  NodeTemplate pattern;
  Sizes allocatable;
  Sizes free;                              ///< With its DaemonSet pods on it.
  std::vector<std::uint32_t> territories;  ///< Those that admit it.
};

class Substitutes {
 public:
  /// There are none.
  explicit Substitutes(const Census& census) : group_of_(census.machines.size()), by_group_(1) {}
  /// The market must outlive it. `label` is inherited even if no pod reads it.
  Substitutes(Rehearsal& cluster, const Census& census, const Market& market, const std::string& label,
              Warnings& warnings);

  const std::vector<Substitute>& all() const { return all_; }
  const Substitute& operator[](std::uint32_t index) const { return all_[index]; }
  /// The nodes of a group have the same zone, taints and labels to pass on.
  std::uint32_t group_of(NodeIndex node) const { return group_of_[node]; }
  std::span<const std::uint32_t> of_group(std::uint32_t group) const { return by_group_[group]; }
  std::size_t groups() const { return by_group_.size(); }
  /// Whether no offer was left out for being dearer than another of about its size.
  bool are_complete() const { return are_complete_; }

 private:
  std::vector<Substitute> all_;
  std::vector<std::uint32_t> group_of_;
  std::vector<std::vector<std::uint32_t>> by_group_;
  bool are_complete_ = true;
};

}  // namespace stowage::whatif::consolidation
