#pragma once

#include "host/run/node_trial.h"
#include "host/run/revisions.h"
#include "host/window.h"

namespace stowage::host {

/// Finds a pod's best node: from its class's view where it can, and otherwise by trying its nodes one by one.
class Chooser {
 public:
  using Choice = ClassView::Choice;

  Chooser(RunState& state, Window& window) : state_(state), window_(window) {}

  /// The window must have scanned the pod's class, if that needs a scan. `trial` is the applicant's, to check the
  /// backend's offer.
  Choice choose(const Applicant& applicant, NodeTrial& trial);
  /// Needs no window.
  Choice choose_by_trial(const Applicant& applicant);

  bool has_feasible_node(const Applicant& applicant);

  /// The best `most` nodes. It opens a window of its own, and leaves the reason to the caller.
  Ranking rank(const Applicant& applicant, std::size_t most);

 private:
  struct Follower {
    Revisions revisions;
    Meters::Watermark policy;
  };

  /// The nodes before this place in its rotation are closed to a class, until there has been another opening.
  struct Bookmark {
    std::uint64_t place = 0;
    std::size_t openings = 0;
  };

  static bool suits_view(const Applicant& applicant);
  Choice choose_from_view(const Applicant& applicant);
  void update_barrier(const Applicant& applicant);
  bool is_barred_by_volumes(const Applicant& applicant, NodeId node) const;

  /// Null unless the pod takes its nodes in turn.
  const Rotation* rotation_of(const Applicant& applicant);
  Choice choose_in_turn(const Applicant& applicant, const Rotation& rotation);
  /// A contender for each feasible node, scored if there are several.
  std::span<Contender> try_candidates(const Applicant& applicant);
  bool is_better(const Contender& a, const Contender& b) const;

  RunState& state_;
  Window& window_;
  absl::flat_hash_map<const Barrier*, Follower> followers_;
  absl::flat_hash_map<std::uint32_t, Bookmark> bookmarks_;  ///< By class.
  std::vector<NodeId> revised_;
  std::vector<Contender> contenders_;
};

}  // namespace stowage::host
