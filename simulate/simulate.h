// Replays a trace on a cluster. docs/simulate.md has the rules.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/run/placement.h"
#include "model/input.h"
#include "simulate/trace.h"

namespace stowage::simulate {

enum class Queueing { kKubernetes, kFcfs, kEasy, kConservative };
inline constexpr std::array<std::string_view, 4> kQueueingNames = {"kubernetes", "fcfs", "easy", "conservative"};

enum class FairShare { kOff, kByUser, kByQueue };

struct Options {
  Queueing queueing = Queueing::kKubernetes;
  FairShare fair_share = FairShare::kOff;
  Time half_life = 7 * 24 * 3600;
  /// The reference backend takes no shortcut: at each event it is given every job that the queueing allows.
  host::PlaceOptions placing;
  /// Called now and then with the number of jobs that have ended and of all jobs. May be empty.
  std::function<void(std::uint64_t, std::uint64_t)> report_progress;
};

struct JobOutcome {
  std::string name;
  std::uint32_t user = 0;
  std::uint32_t queue = 0;
  std::uint32_t pods = 1;
  std::uint32_t evictions = 0;  ///< How often it had to start again.
  double size = 0;              ///< What all of its pods request of the main resource, in cores or pieces.
  Time arrival = 0;
  Time duration = 0;
  Time start = kNever;           ///< Of the run that it finished.
  Time lost = 0;                 ///< In the runs that it did not.
  std::uint64_t first_node = 0;  ///< In `Outcome::nodes_of_jobs`.
  std::uint32_t node_count = 0;
  std::uint32_t reason = 0;       ///< In `Outcome::reasons`.
  bool exceeds_estimate = false;  ///< `duration` has been cut to it.

  bool has_finished() const { return start != kNever; }
  bool was_stopped() const { return has_finished() && exceeds_estimate; }
  Time end() const { return start + duration; }
  Time wait() const { return start - arrival - lost; }
  double bounded_slowdown() const {
    constexpr Time kLeastDuration = 10;
    return std::max(1.0,
                    static_cast<double>(end() - arrival) / static_cast<double>(std::max(duration, kLeastDuration)));
  }
};

/// Means over some time.
struct Period {
  Time start = 0;
  Time seconds = 0;
  std::vector<double> utilization;  ///< By resource: the share that pods request of what the working nodes offer.
  double fragmentation = 0;         ///< The share of the main resource that is free but of no use to a typical pod.
  double waiting_jobs = 0;
  double running_jobs = 0;
};

struct Outcome {
  std::vector<JobOutcome> jobs;
  std::vector<std::string> users;
  std::vector<std::string> queues;
  std::vector<std::string> reasons;
  std::vector<std::string> node_names;
  std::vector<NodeIndex> nodes_of_jobs;  ///< One for each pod.

  std::vector<std::string> resources;  ///< The first is the main one.
  Period whole;
  std::vector<Period> periods;

  std::uint64_t preemptions = 0;  ///< Of jobs that had to start again, as is the next.
  std::uint64_t evictions_by_failures = 0;
  std::uint64_t skipped_rows = 0;

  std::uint64_t events = 0;
  std::uint64_t ordinary_runs = 0;
  double seconds = 0;
};

/// Throws InputError.
Outcome replay(Input input, const Trace& trace, const Options& options, Warnings& warnings);

}  // namespace stowage::simulate
