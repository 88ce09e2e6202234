#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "simulate/simulate.h"

namespace stowage::simulate {

/// A percentile is the least value that so many percent of the jobs do not exceed.
struct Distribution {
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double most = 0;
};

/// The distributions are of the jobs that have finished.
struct GroupSummary {
  std::string name;
  std::uint64_t jobs = 0;
  std::uint64_t finished = 0;
  std::uint64_t stopped = 0;  ///< Those of the finished that ended at their estimates, before their time.
  std::uint64_t evictions = 0;
  double lost_work = 0;  ///< The main resource, in cores or pieces, times seconds.
  Distribution wait;
  Distribution slowdown;
};

struct Summary {
  explicit Summary(const Outcome& outcome);

  GroupSummary all;
  std::vector<GroupSummary> by_queue;  ///< By name, as is the next.
  std::vector<GroupSummary> by_user;
  std::vector<GroupSummary> by_size;     ///< The smallest first.
  std::vector<double> wait_percentiles;  ///< From 0 to 100.
};

/// One replay among those that are compared.
struct Contender {
  std::string name;
  Outcome outcome;
  Summary summary{outcome};
};

/// The one that finishes most jobs, and among those has the lowest mean wait.
const Contender& best_of(const std::vector<Contender>& contenders);

}  // namespace stowage::simulate
