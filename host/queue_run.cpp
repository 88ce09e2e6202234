#include "host/queue_run.h"

#include "host/explanation.h"
#include "host/node_check.h"

namespace stowage::host {
namespace {

using Choice = ClassView::Choice;

/// Neighbouring pods of one queue entry that have not been placed.
struct Run {
  const QueueEntry* entry = nullptr;
  std::uint32_t class_id = 0;
  PodIndex first = 0;
  std::uint32_t count = 0;

  /// Splits off the first so many.
  Run take(std::uint32_t pods) {
    const Run front{entry, class_id, first, pods};
    first += pods;
    count -= pods;
    return front;
  }
};

/// Why a class last failed, and what must change before it is worth trying again.
struct Setback {
  enum class Kind { kNone, kNoRoom, kRefused, kScoringError };

  Kind kind = Kind::kNone;
  std::size_t stamp = 0;
};

class QueueRun {
 public:
  QueueRun(const Backlog& backlog, PackedCluster& cluster, Window& window, const ReportProgress& report_progress)
      : backlog_(backlog),
        cluster_(cluster),
        window_(window),
        report_progress_(report_progress),
        setbacks_(cluster.class_count()),
        plan_(backlog.pod_count()) {}

  Plan run() && {
    enqueue();
    for (bool placed_any = true; placed_any && !waiting_.empty(); is_retry_ = true) {
      const PodIndex placed_before = plan_.placed_count();
      run_pass(std::exchange(waiting_, {}));
      placed_any = plan_.placed_count() > placed_before;
    }
    explain_failures();
    return std::move(plan_);
  }

 private:
  void enqueue() {
    waiting_.reserve(backlog_.queue().size());
    for (std::size_t i = 0; i < backlog_.queue().size(); ++i) {
      const QueueEntry& entry = backlog_.queue()[i];
      const Run run{&entry, cluster_.class_of(i), entry.first, entry.count};
      if (entry.gated) {
        refuse(run, plan_.add_reason(explain_gate()));
      } else {
        waiting_.push_back(run);
      }
    }
  }

  void run_pass(std::vector<Run> runs) {
    for (std::span<Run> rest = runs; !rest.empty();) {
      const std::vector<std::uint32_t> admitted = open_window(rest);
      for (const std::uint32_t pods : admitted) {
        const bool window_holds = merge(rest.front(), pods);
        if (rest.front().count == 0) rest = rest.subspan(1);
        if (!window_holds) break;
      }
      if (report_progress_ && !is_retry_) {
        report_progress_(rest.empty() ? backlog_.pod_count() : rest.front().first);
      }
    }
  }

  /// Returns how many pods of each of the first runs the window has taken.
  std::vector<std::uint32_t> open_window(std::span<const Run> runs) {
    window_.begin();
    std::vector<std::uint32_t> admitted;
    for (const Run& run : runs) {
      std::uint32_t pods = 0;
      if (is_hopeless(run.class_id)) {
        pods = window_.admit_unscanned(1) * run.count;
      } else {
        pods = class_of(run).needs_scan() ? window_.admit(run.class_id, run.count) : window_.admit_unscanned(run.count);
      }
      if (pods > 0) admitted.push_back(pods);
      if (pods < run.count) break;
    }
    window_.scan();
    return admitted;
  }

  /// Decides the first `pods` pods of the run and takes them off it. Returns false if the window must end early.
  bool merge(Run& run, std::uint32_t pods) {
    const PodClass& pod_class = class_of(run);
    if (!pod_class.needs_scan()) {
      for (std::uint32_t i = 0; i < pods; ++i) try_only_node(run.take(1));
      return true;
    }
    if (is_hopeless(run.class_id)) {
      fail(run.take(run.count));
      return true;
    }
    if (!window_.has_scanned(run.class_id)) return false;  // A bind in this window has given it hope.

    ClassView& view = window_.view(run.class_id);
    for (std::uint32_t i = 0; i < pods; ++i) {
      const Choice choice = view.choose();
      if (choice.kind == Choice::Kind::kShortlistTooShort) {
        window_.note_shortlist_too_short();
        return false;
      }
      if (choice.kind != Choice::Kind::kNode) {
        note_setback(run.class_id, choice, view);
        fail(run.take(run.count));  // Nothing has changed for the others.
        break;
      }
      if (!check_node(cluster_.columns(), pod_class, choice.node).is_feasible()) {
        throw DeviceError("the backend offered a node that the pod does not fit");
      }
      bind(run.take(1), choice.node);
    }
    window_.retire(run.class_id, pods);
    return true;
  }

  void try_only_node(const Run& pod) {
    const PodClass& pod_class = class_of(pod);
    const NodeId node = only_node_of(pod);
    pod_class.catch_up_counts();
    if (node != kNoNode && check_node(cluster_.columns(), pod_class, node).is_feasible()) {
      bind(pod, node);
    } else {
      fail(pod);
    }
  }

  NodeId only_node_of(const Run& pod) const {
    if (!pod.entry->pinned_to.empty())
      return cluster_.nodes().id_of(pod.entry->pinned_to[pod.first - pod.entry->first]);
    return *class_of(pod).statics->only_node;
  }

  void bind(const Run& pod, NodeId node) {
    window_.ledger().bind(cluster_, class_of(pod), node);
    plan_.place(pod.first, cluster_.nodes().index_of(node), is_retry_);
  }

  void fail(const Run& run) {
    Run* last = waiting_.empty() ? nullptr : &waiting_.back();
    if (last != nullptr && last->entry == run.entry && last->first + last->count == run.first) {
      last->count += run.count;
    } else {
      waiting_.push_back(run);
    }
  }

  void note_setback(std::uint32_t class_id, Choice choice, const ClassView& view) {
    using Kind = Setback::Kind;
    const Kind refusal = view.fits_anywhere() ? Kind::kRefused : Kind::kNoRoom;
    setbacks_[class_id] = {choice.kind == Choice::Kind::kScoringError ? Kind::kScoringError : refusal,
                           stamp_of(cluster_.pod_class(class_id))};
  }

  /// Moves whenever a class that has failed might succeed. Binds never make room, so that takes a change in its counts.
  /// A class that cannot be scored, though, succeeds once it is down to one feasible node.
  std::size_t stamp_of(const PodClass& pod_class) const {
    if (pod_class.scoring_error) return plan_.placed_count();
    std::size_t arrivals = 0;
    pod_class.terms.for_each([&](const Term& term) { arrivals += term.table->arrivals().size(); });
    return arrivals;
  }

  bool is_hopeless(std::uint32_t class_id) const {
    const PodClass& pod_class = cluster_.pod_class(class_id);
    const Setback& setback = setbacks_[class_id];
    if (!pod_class.needs_scan()) return false;
    if (pod_class.pipeline->broken_filter || setback.kind == Setback::Kind::kNoRoom) return true;
    return setback.kind != Setback::Kind::kNone && setback.stamp == stamp_of(pod_class);
  }

  void explain_failures() {
    const auto needs_count = [&](const Run& run) {
      return !class_of(run).pinned && setbacks_[run.class_id].kind != Setback::Kind::kScoringError;
    };
    std::vector<std::uint32_t> class_ids;
    absl::flat_hash_map<std::uint32_t, Plan::ReasonId> reasons;
    for (const Run& run : waiting_) {
      if (needs_count(run) && reasons.try_emplace(run.class_id).second) class_ids.push_back(run.class_id);
    }
    std::vector<Explanation> messages = explain_classes(cluster_, class_ids, window_);
    for (std::size_t i = 0; i < class_ids.size(); ++i) reasons[class_ids[i]] = plan_.add_reason(std::move(messages[i]));

    for (Run run : waiting_) {
      const PodClass& pod_class = class_of(run);
      if (!pod_class.pinned) {
        refuse(run, needs_count(run) ? reasons[run.class_id] : plan_.add_reason(*pod_class.scoring_error));
        continue;
      }
      while (run.count > 0) {
        const Run pod = run.take(1);
        refuse(pod, plan_.add_reason(explain_pinned(cluster_, pod_class, only_node_of(pod))));
      }
    }
  }

  void refuse(const Run& run, Plan::ReasonId reason) {
    for (PodIndex pod = run.first; pod < run.first + run.count; ++pod) plan_.refuse(pod, reason);
  }

  const PodClass& class_of(const Run& run) const { return cluster_.pod_class(run.class_id); }

  const Backlog& backlog_;
  PackedCluster& cluster_;
  Window& window_;
  const ReportProgress& report_progress_;
  std::vector<Setback> setbacks_;
  Plan plan_;
  std::vector<Run> waiting_;  ///< In queue order: what the next pass tries.
  bool is_retry_ = false;
};

}  // namespace

Plan run_queue(const Backlog& backlog, PackedCluster& cluster, Window& window, const ReportProgress& report_progress) {
  return QueueRun(backlog, cluster, window, report_progress).run();
}

Ranking rank_first_pod(const Backlog& backlog, const PackedCluster& cluster, Window& window, std::size_t most) {
  if (backlog.queue().front().gated) return {.reason = explain_gate()};
  const std::uint32_t class_id = cluster.class_of(0);
  const PodClass& pod_class = cluster.pod_class(class_id);
  if (const std::optional<NodeId> node = pod_class.statics->only_node) {
    pod_class.catch_up_counts();
    if (*node != kNoNode && check_node(cluster.columns(), pod_class, *node).is_feasible()) {
      return {{{cluster.nodes().index_of(*node)}}, 1};
    }
    if (pod_class.pinned) return {.reason = explain_pinned(cluster, pod_class, *node)};
  } else if (!pod_class.pipeline->broken_filter) {
    window.begin();
    window.admit(class_id, 1);
    window.scan(most);
    const Choice::Kind found = window.view(class_id).choose().kind;
    if (found == Choice::Kind::kScoringError) return {.reason = *pod_class.scoring_error};
    if (found != Choice::Kind::kNoFeasibleNode) return window.view(class_id).rank(most);
  }
  return {.reason = explain_classes(cluster, {&class_id, 1}, window).front()};
}

}  // namespace stowage::host
