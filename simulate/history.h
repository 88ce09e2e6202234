#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simulate/room.h"
#include "simulate/roster.h"

namespace stowage::simulate {

/// Adds up how full the cluster is and how many jobs wait, in at most a few hundred periods however long it goes on.
class History {
 public:
  /// The arguments must outlive it. It sets the size of each of the roster's jobs.
  History(const Needs& needs, const Room& room, Roster& roster, Time start);

  /// The node's free amounts have changed, or whether it works.
  void note_change(NodeIndex node, bool works);
  /// Takes all to have been as it is now, since the last call.
  void advance_to(Time time, std::size_t waiting_jobs, std::size_t running_jobs);

  void add_to(Outcome& outcome) const;

 private:
  /// Amounts, or amounts times seconds. `held` and `offered` are by resource.
  struct Levels {
    std::vector<double> held;
    std::vector<double> offered;
    double stranded = 0;
    double waiting_jobs = 0;
    double running_jobs = 0;
    double seconds = 0;

    void add(const Levels& other, double times);
  };

  struct NodeLevels {
    Load held;
    double stranded = 0;
    bool was_working = false;
    bool works = false;
    bool is_stale = false;
  };

  void choose_resources(const Roster& roster, std::span<const double> pods_by_sort);
  void find_typical_pods(std::span<const double> pods_by_sort);
  void measure(NodeIndex node);
  Period period_of(const Levels& sums, Time start) const;

  const Needs& needs_;
  const Room& room_;
  std::vector<std::size_t> reported_;             ///< Resources of `needs_`, the main one first.
  std::vector<std::pair<Load, double>> typical_;  ///< With their shares of the pods.
  std::vector<NodeLevels> nodes_;
  std::vector<NodeIndex> stale_;
  Levels present_;
  Levels blank_;

  Time start_;
  Time now_;
  Time period_seconds_ = 1;
  std::vector<Levels> periods_;
};

}  // namespace stowage::simulate
