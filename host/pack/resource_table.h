#pragma once

#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "host/pack/bound_pods.h"
#include "host/pack/node_table.h"
#include "kernels/columns.h"

namespace stowage::host {

/// What a pod takes from its node, by resource column.
using Footprint = absl::InlinedVector<std::int64_t, 5>;

/// Packs the resource columns. Only a resource that some pending pod has needed or been scored on gets one.
class ResourceTable {
 public:
  /// The arguments must outlive it.
  ResourceTable(const NodeTable& nodes, const BoundPods& bound_pods, kernels::ResourceColumns& columns)
      : nodes_(nodes), bound_pods_(bound_pods), columns_(columns) {}

  /// A column `with_stand_ins` holds `held_scored` instead of `held`. In one that is `ample_if_unlisted`, a node that
  /// does not list the resource has more than any pod needs.
  std::uint32_t column_for(std::string_view resource, bool with_stand_ins, bool scored, bool ample_if_unlisted = false);
  std::string_view name_of(std::uint32_t column) const { return layout_[column].resource; }
  std::vector<std::size_t> scored_columns() const;
  std::size_t column_count() const { return layout_.size(); }

  /// Whether `pack` must be called before the columns are read.
  bool is_stale() const { return is_stale_; }
  void pack();
  /// Reads one node and its bound pods again. That can leave the table stale.
  void repack(NodeId node);

  Footprint footprint(const Requests& requests) const;
  void debit(const Footprint& footprint, NodeId node);
  /// Undoes a debit. Returns false if one was cut off at `kLeastFree`, and the row must be counted again from `clear`.
  [[nodiscard]] bool credit(const Footprint& footprint, NodeId node);
  void clear(NodeId node);

 private:
  struct Column {
    std::string resource;
    bool with_stand_ins = false;
    bool scored = false;
    std::int64_t Resources::*field = nullptr;  ///< Null for a scalar resource.
    bool ample_if_unlisted = false;

    std::int64_t in(const Resources& resources) const {
      return field != nullptr ? resources.*field : resources.amount(resource);
    }
  };

  /// Returns whether the row is wide.
  bool fill_row(NodeId id, const Node& node);
  void vacate(NodeId node);

  const NodeTable& nodes_;
  const BoundPods& bound_pods_;
  kernels::ResourceColumns& columns_;
  std::vector<Column> layout_;
  bool is_stale_ = true;
};

}  // namespace stowage::host
