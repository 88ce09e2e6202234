#pragma once

#include <deque>

#include "host/cell_map_cache.h"
#include "host/class_view.h"
#include "host/packed_cluster.h"

namespace stowage::host {

/// The next pods of the queue, whose classes the backend scans in one call.
///
/// A long window spreads the cost of a call, but each of its classes must re-score the binds that come before it and
/// needs a deeper shortlist. So a window is bounded by its classes times its pods.
class Window {
 public:
  /// It serves any number of runs on these nodes, for as long as their resource columns keep their layout.
  Window(PackedNodes& nodes, kernels::Backend& backend, const Tuning& tuning, kernels::PhaseClock& clock);

  void begin_run(const PackedCluster& cluster);
  /// Tells the backend of the last binds, and forgets the run's classes.
  void end_run();

  /// Forgets the previous window.
  void begin();

  /// Takes up to `pods` pods of a class, and returns how many. The first call takes at least one.
  std::uint32_t admit(std::uint32_t class_id, std::uint32_t pods);

  /// The same, for pods that need no scan.
  std::uint32_t admit_unscanned(std::uint32_t pods);

  /// Each shortlist has at least `least_depth` nodes that the first class does not track, or all that there are.
  void scan(std::size_t least_depth = 0);

  bool has_scanned(std::uint32_t class_id) const { return member_of_class_[class_id] != kNoMember; }
  const CellMap& map_of(std::uint32_t class_id) const { return *members_[member_of_class_[class_id]].map; }
  ClassView& view(std::uint32_t class_id);

  /// So many of the class's pods have been dealt with. After the last, its view's memory is used again.
  void retire(std::uint32_t class_id, std::uint32_t pods);

  /// Makes later shortlists deeper.
  void note_shortlist_too_short();

  kernels::Backend& backend() { return backend_; }
  Ledger& ledger() { return ledger_; }

  double pairs_scanned() const { return pairs_scanned_; }

 private:
  static constexpr std::uint32_t kNoMember = UINT32_MAX;

  struct Member {
    std::uint32_t class_id = 0;
    std::shared_ptr<const CellMap> map;
    std::size_t pods = 0;
    std::size_t end = 0;  ///< The window's pods up to the last of this class.
    std::uint32_t scan = 0;
    ClassView* view = nullptr;
  };

  std::size_t room(std::size_t classes) const;
  std::uint32_t depth_for(const Member& member, std::size_t least_depth) const;
  void score_late_rows();

  const kernels::Columns& columns_;
  const NodeTable& nodes_;
  const PackedCluster* cluster_ = nullptr;
  kernels::Backend& backend_;
  const Tuning& tuning_;
  Ledger ledger_;
  CellMapCache cell_maps_;
  std::size_t area_;

  std::vector<Member> members_;
  std::vector<std::uint32_t> member_of_class_;
  std::size_t pods_ = 0;
  std::size_t bytes_ = 0;
  std::vector<kernels::Scan> scans_;
  kernels::Shortlists shortlists_;
  std::vector<kernels::Merit> late_merits_;  ///< By scan, then by late row.
  std::deque<ClassView> views_;
  std::vector<ClassView*> idle_views_;

  /// The share of a window's other binds that a shortlist is expected to lose. Learnt from those that ran out.
  double attrition_ = 0.5;
  double pairs_scanned_ = 0;
};

}  // namespace stowage::host
