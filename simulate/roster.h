#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "host/session/running_cluster.h"
#include "simulate/simulate.h"

namespace stowage::simulate {

using JobId = std::uint32_t;
inline constexpr JobId kNoJob = UINT32_MAX;

/// Pods that end together. The job runs while at least `minimum` of them do.
struct Job {
  /// Some of the replicas of one sort.
  struct Part {
    host::SortId sort{};
    std::uint32_t first = 0;
    std::uint32_t count = 1;
  };

  enum class Origin : std::uint8_t {
    kRow,
    kObject,
    kLaterTask,  ///< Of a Job with more completions than parallelism. It arrives when another task ends.
    kCluster,    ///< One of the cluster's own pods. It never ends, and is in no result.
  };

  absl::InlinedVector<Part, 1> parts;
  std::uint32_t minimum = 1;
  std::uint32_t array = 0;  ///< In `Roster::later_tasks`, where 0 has none.
  Time estimate = kNever;
  Origin origin = Origin::kRow;
  const Gang* gang = nullptr;  ///< Null unless all of its pods are in that one.
};

/// The jobs of a trace and the cluster's own pods, once admission and the controllers have done their part.
class Roster {
 public:
  struct NodeChange {
    Time time = 0;
    NodeEvent::Kind kind{};
    NodeIndex node{};
  };

  /// The cluster must outlive it. It gets the trace's machine and gangs, and the nodes that join are moved to its end.
  Roster(Cluster& cluster, const std::vector<Profile>& profiles, const Trace& trace, Warnings& warnings);
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;

  JobId add(Job job, JobOutcome outcome);

  std::vector<host::PodSort> sorts;
  std::vector<const Explanation*> refusals;  ///< By sort. Null unless its pods are never tried.
  std::vector<std::pair<host::SortId, BoundPod>> running;

  /// Those of the trace come first, in its order.
  std::vector<Job> jobs;
  std::vector<JobOutcome> outcomes;
  std::size_t jobs_of_trace = 0;
  std::vector<std::pair<JobId, JobId>> later_tasks{1};  ///< By array: the next to arrive, and the end.
  std::vector<std::string> users;
  std::vector<std::string> queues;

  std::vector<NodeChange> node_changes;  ///< In order of time.
  std::size_t nodes_at_start = 0;
  Time latest_start = 0;  ///< Of the cluster's own pods.

 private:
  struct Source {
    Timing timing;
    std::uint32_t parallelism = UINT32_MAX;
  };

  void order_nodes(const Trace& trace);
  void find_timed_objects(const Trace& trace);
  std::vector<std::uint64_t> add_templates(const Trace& trace);
  Pod template_of(const JobShape& shape, const std::string& user, const std::string& queue);
  void run_controllers(const std::vector<Profile>& profiles, Warnings& warnings);
  void add_rows(const Trace& trace, std::span<const std::uint64_t> templates);
  void add_objects(Warnings& warnings);
  void add_tasks(std::span<const QueueEntry* const> entries);
  void add_whole(std::span<const QueueEntry* const> entries);
  std::string name_of_whole(const QueueEntry& entry) const;
  JobOutcome outcome_for(std::string name, const QueueEntry& entry, Timing timing, bool exceeds_estimate);
  void add_own_pods();
  /// The queue before Kueue has had its say.
  const std::vector<QueueEntry>& submitted() const;
  const Gang* gang_of(const QueueEntry& entry) const;
  bool runs_as_a_whole(const Workload& workload) const;
  host::SortId add_sort(const QueueEntry& entry);
  Pod& keep_as_pending(const Pod& pod);

  Cluster& cluster_;
  std::map<std::uint64_t, Source> timed_;  ///< By position.
  std::uint64_t first_template_ = 0;       ///< A position.
  absl::flat_hash_map<std::uint64_t, std::shared_ptr<const Draft>> drafts_;
  std::optional<Backlog> backlog_;
  std::deque<Pod> pods_;
  absl::flat_hash_map<std::string, std::uint32_t> user_ids_;
  absl::flat_hash_map<std::string, std::uint32_t> queue_ids_;
};

}  // namespace stowage::simulate
