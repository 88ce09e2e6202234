#pragma once

#include "host/run/cursor.h"
#include "host/run/node_chooser.h"
#include "host/run/preemption.h"
#include "host/run/reclaim.h"

namespace stowage::host {

/// The conditions under which a gang's members are tried until it has started.
struct GangConditions {
  const Gang* gang = nullptr;
  GangDomain domain;
  bool may_preempt = true;
  bool stops_at_start = true;  ///< If not, members beyond the minimum are tried too.
};

/// Tries pods in order, a window at a time.
class WindowScheduler {
 public:
  WindowScheduler(RunState& state, Window& window);

  /// Deals with the pods of one window, and moves the cursor past them. Without `conditions`, it stops before a member
  /// of a gang that is due for a trial, and the next pod must not be one.
  void schedule_window(Cursor& cursor, const GangConditions* conditions = nullptr);

  bool is_due_for_trial(const Gang* gang) const {
    return gang != nullptr && !failed_gangs.contains(gang) && !state_.gangs().has_started(*gang);
  }

  NodeChooser& chooser() { return chooser_; }
  Preemptor& preemptor() { return preemptor_; }

  /// Their members are passed over.
  absl::flat_hash_set<const Gang*> failed_gangs;

 private:
  enum class Outcome { kPlaced, kFailed, kShortlistTooShort };

  /// Why a class last failed, and so what must change before it is worth trying again. Any eviction will do.
  struct Failure {
    enum class Needs { kNothing, kEviction, kChangeOfCounts, kAnyChange };

    Needs needs = Needs::kNothing;
    std::size_t removals = 0;
    std::size_t stamp = 0;

    bool operator==(const Failure&) const = default;
  };

  void open_window(const Cursor& cursor, const GangConditions* conditions);
  /// Fills the window that has been begun, and moves the cursor past its pods.
  void admit(Cursor& cursor, const GangConditions* conditions, std::vector<PodRange>& admitted);
  bool merge(const PodRange& range, Cursor& cursor, const GangConditions* conditions);
  bool give_up(const PodRange& range, PodIndex pod, Cursor& cursor, const GangConditions* conditions);
  void book(const PodRange& range, PodIndex first, PodIndex end, const GangConditions* conditions);
  PodIndex place_while_there_is_room(const PodRange& range);
  Outcome attempt(const PodRange& range, PodIndex pod, GangDomain domain, bool may_preempt);
  /// Sets `is_reclaim` if the victims are borrowers.
  std::optional<Eviction> find_eviction(const PendingPod& pending, NodeId nominated, bool& is_reclaim);

  bool shares_failures(const PodRange& range) const;
  bool is_hopeless(const PodRange& range) const;
  void note_failure(const PodRange& range);
  Failure failure_now(Failure::Needs needs, const PodClass& pod_class) const;
  const PodClass& class_of(const PodRange& range) const { return state_.cluster().pod_class(range.class_id); }

  RunState& state_;
  Window& window_;
  NodeChooser chooser_;
  Preemptor preemptor_;
  Reclaimer reclaimer_{state_};
  std::vector<Failure> failures_;
  std::vector<PodRange> admitted_;
  std::vector<PodRange> admitted_ahead_;
  std::optional<Cursor> past_ahead_;
};

}  // namespace stowage::host
