// Compiles NodeResourcesFit and NodeResourcesBalancedAllocation for the kernels, and packs the columns that they read.
#pragma once

#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "host/node_table.h"
#include "kernels/columns.h"
#include "model/backlog.h"

namespace stowage::host {

using Rows = absl::InlinedVector<kernels::Row, 4>;

/// A `kernels::Demand` whose rows have not been stored yet.
struct DemandDraft {
  Rows needs;
  Rows fit;
  Rows balance;
  Rows images;
  kernels::Demand demand;
};

/// What a pod takes from its node, by resource column.
using Footprint = absl::InlinedVector<std::int64_t, 5>;

/// Only a resource that some pending pod needs or is scored on gets a column.
class ResourceCompiler {
 public:
  ResourceCompiler(const Backlog& backlog, kernels::Columns& columns);

  /// The arguments must outlive the compiler.
  void compile(const Requests& requests, const Profile& profile, DemandDraft& draft);

  /// Fills the columns as for empty nodes. Nothing may be compiled afterwards.
  void pack(const NodeTable& nodes);

  /// Valid once packed.
  Footprint footprint(const Requests& requests) const;

  std::string_view name_of(std::uint32_t column) const { return layout_[column].resource; }

 private:
  struct Column {
    std::string_view resource;
    bool with_stand_ins = false;  ///< Holds `held_scored` instead of `held`.
    bool scored = false;
  };

  std::uint32_t column_for(std::string_view resource, bool with_stand_ins);
  void add_score_row(Rows& rows, std::string_view resource, int weight, const Resources& ask, bool with_stand_ins);
  std::uint32_t curve_of(const Profile& profile);

  kernels::Columns& columns_;
  std::vector<Column> layout_;
  bool stand_ins_matter_ = false;
  absl::flat_hash_map<const Profile*, std::uint32_t> curves_;
};

}  // namespace stowage::host
