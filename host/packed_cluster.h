#pragma once

#include <deque>

#include "host/pod_class.h"

namespace stowage::host {

/// The state of one run: the packed nodes, the queue's pods as classes, and the counts that those read.
class PackedCluster {
 public:
  /// The arguments must outlive it. It replaces the rules in the nodes' columns, and may ask for new resource columns.
  PackedCluster(PackedNodes& nodes, const Backlog& backlog, Residents& residents, kernels::PhaseClock& clock);
  PackedCluster(const PackedCluster&) = delete;
  PackedCluster& operator=(const PackedCluster&) = delete;

  const NodeTable& nodes() const { return nodes_; }
  const kernels::Columns& columns() const { return columns_; }
  std::string_view resource_name(std::uint32_t column) const { return resources_.name_of(column); }

  std::size_t class_count() const { return classes_.size(); }
  const PodClass& pod_class(std::uint32_t id) const { return classes_[id]; }
  /// By position in `Backlog::queue()`.
  std::uint32_t class_of(std::size_t entry) const { return class_of_entry_[entry]; }

  /// Makes a pod resident, unchecked.
  void bind(const Footprint& footprint, const Memberships& memberships, NodeId node);

 private:
  friend class Classifier;

  kernels::Columns& columns_;
  NodeTable& nodes_;
  ResourceTable& resources_;
  PodSets sets_;
  CountTables tables_;
  StaticCompiler statics_;
  std::deque<Pipeline> pipelines_;
  std::deque<kernels::Demand> demands_;
  std::deque<PodClass> classes_;
  std::vector<std::uint32_t> class_of_entry_;
};

}  // namespace stowage::host
