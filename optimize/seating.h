#pragma once

#include "host/run/cursor.h"
#include "optimize/search.h"

namespace stowage::optimize {

/// Rounds a relaxation to binds. Every bind passes the engine's filters: at once for a pod with rules that the problem
/// lacks, and at the end, when the search is done with it, for a movable one.
class Seating {
 public:
  Seating(RunState& state, const Problem& problem, const Relaxation& relaxation, const Plan& by_default,
          Deadline& deadline);

  /// Unless `fixed_go_first`, those of them that have no home are left to the engine's passes.
  void seat_most_pods(bool fixed_go_first);
  /// From scratch, or by emptying nodes of `start`.
  void seat_on_fewest_nodes(const Plan* start);

 private:
  using KindId = Packing::KindId;

  /// Nodes in the order that they are tried, and where the last look at them ended.
  struct Shelf {
    std::vector<NodeId> nodes;
    std::size_t candidates = 16;  ///< The best of so many is taken. If 1, it is the first.
    std::size_t next = 0;
    std::size_t spent = 0;  ///< The nodes before this have refused the kind of `visit`, and will again.
    std::size_t visit = 0;
  };
  using Shelves = std::vector<Shelf*>;
  using ShelvesFor = std::function<Shelves(KindId)>;

  void seat_fixed_pods(bool seats_all);
  void keep_nested_gangs();
  bool repeat_placement(PodIndex pod);
  void copy_seats(const Plan& plan);
  std::vector<KindId> choosiest_first() const;
  void seat_tier(std::span<const KindId> tier, std::span<const std::int64_t> admitted, const ShelvesFor& shelves_for);
  /// As many as it can, up to `most`; and a gang's other members with them.
  void seat(KindId kind, std::int64_t most, const ShelvesFor& shelves_for);
  void start_gang(const Gang& gang, const ShelvesFor& shelves_for);
  bool seat_one(KindId kind, const Shelves& shelves, GangDomain domain);
  std::optional<NodeId> choose(KindId kind, Shelf& shelf, absl::FunctionRef<bool(NodeId)> is_feasible);
  PendingPod next_pod(KindId kind, GangDomain domain);
  void bind(const PendingPod& pending, KindId kind, NodeId node);
  void bind_movable_pods();

  RunState& state_;
  const Problem& problem_;
  const Relaxation& relaxation_;
  const Plan& by_default_;
  Deadline& deadline_;
  Packing packing_{problem_};
  Search search_{problem_, relaxation_, packing_, deadline_};
  std::vector<std::int64_t> waiting_;  ///< By kind: neither bound nor packed.
  std::vector<Cursor> cursors_;        ///< By kind.
  absl::flat_hash_map<const Gang*, std::vector<KindId>> members_;
  std::vector<std::pair<KindId, NodeId>> bound_;
  std::function<void(KindId, NodeId)> on_seat_;
  bool binds_at_once_ = false;
  std::size_t visits_ = 0;
};

}  // namespace stowage::optimize
