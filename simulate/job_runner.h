#pragma once

#include <cstdint>
#include <memory>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "simulate/accounts.h"
#include "simulate/occupancy.h"

namespace stowage::simulate {

/// Takes jobs through their lives: they arrive, wait, start, may be evicted and wait again, and end. Which job is tried
/// when is for the `Dispatcher` to say.
class JobRunner {
 public:
  /// The arguments must outlive it.
  JobRunner(Cluster& cluster, const std::vector<Profile>& profiles, Roster& roster, const Options& options, Time start,
            Warnings& warnings);

  Time now() const { return now_; }
  const Roster& roster() const { return roster_; }
  const host::RunningCluster& cluster() const { return cluster_; }
  Occupancy& occupancy() { return occupancy_; }
  const DecayedUsage& usage() const { return accounts_.usage(); }
  /// The jobs that wait for their turn under a batch system's queueing.
  const WaitingJobs& batch_queue() const { return batch_queue_; }
  /// Those whose pods start as soon as they fit.
  const WaitingJobs& pending() const { return pending_; }
  bool has_waiting_jobs() const { return waiting_jobs_ > 0; }
  std::uint64_t jobs_ended() const { return jobs_ended_; }
  /// These rise whenever a pod leaves a node or a node comes, and whenever a pod is evicted or a node fails.
  std::uint64_t openings() const { return openings_; }
  std::uint64_t upsets() const { return upsets_; }

  /// `kNever` if no job is running.
  Time next_end();
  /// Also ends the jobs whose time has come. Returns how many.
  std::size_t advance_to(Time time);
  void arrive(JobId id);
  void change_node(const Roster::NodeChange& change);
  /// Places the pods that DaemonSets lack on the nodes that have come since the last call.
  void start_daemons();

  /// Starts a job whose lane has a `local_sort` that the cluster follows, if it fits without preemption.
  bool start_followed(JobId id, const host::KeptRoom& kept);
  /// Gives the jobs' waiting pods to the scheduler in this order, and carries out what it decides.
  void place(std::span<const JobId> jobs) { carry_out(run(jobs, {}, true)); }
  /// Likewise for one job, but nothing happens unless it can start.
  bool try_to_start(JobId id, const host::KeptRoom& kept, bool may_preempt);
  bool has_started(JobId job) const { return lives_[job]->started != kNever; }

  /// `waiting` has all jobs that still do, in order.
  Outcome finish(std::span<const JobId> waiting) &&;

 private:
  using Slot = host::RunningCluster::Slot;
  static constexpr Slot kNoSlot = UINT32_MAX;

  /// A job from its arrival to its end.
  struct Life {
    absl::InlinedVector<Pod, 1> pods;    ///< By part.
    absl::InlinedVector<Slot, 2> slots;  ///< By member.
    std::uint32_t running = 0;
    Time started = kNever;  ///< Some of its pods may be on nodes before that, unless they are a gang.
    Time last_interrupted = kNever;
    std::uint32_t interruptions_then = 0;
    Lane* lane = nullptr;  ///< Null unless some of its pods wait.
    WaitingJobs* queue = nullptr;
  };

  struct Member {
    JobId job = kNoJob;
    std::uint32_t part = 0;
    std::uint32_t number = 0;  ///< Within the job.
  };

  Life& begin_life(JobId id);
  const Explanation* refusal_of(const Job& job) const;
  void note_reason(JobId id, const std::string& reason);
  Time expected_end(JobId id) const;

  /// Puts the job in the lane that suits its state, or in none.
  void update_lane(JobId id);
  void leave_lane(JobId id);
  bool takes_turns(JobId id) const;
  bool starts_at_once(JobId id) const { return roster_.jobs[id].gang != nullptr || takes_turns(id); }

  void bind(Member member, std::uint32_t replica, NodeIndex node, const Prerequisites* prerequisites);
  void unbind(Slot slot);
  void unbind_all(JobId id);
  void start(JobId id);
  void stop(JobId id);
  void end(JobId id);
  /// Takes the pod off its node. If that was one of the cluster's own, its replacement arrives. Returns its job.
  JobId evict(Slot slot);
  /// Makes the job start again unless `enough` of its pods are left. Returns whether a job of the trace has to.
  bool interrupt_below(std::uint32_t enough, JobId id);

  host::RunningCluster::Round run(std::span<const JobId> jobs, const host::KeptRoom& kept, bool may_preempt);
  void carry_out(const host::RunningCluster::Round& round);
  void keep_admissions(const Backlog& backlog);
  void withdraw_admissions(JobId id);

  Roster& roster_;
  const Options& options_;
  Warnings& warnings_;
  host::RunningCluster cluster_;
  Occupancy occupancy_;
  Accounts accounts_;

  Time now_;
  Time clock_offset_;  ///< Makes the jobs younger than the cluster's own pods.
  std::vector<std::unique_ptr<Life>> lives_;
  std::vector<Member> members_;  ///< By slot.
  WaitingJobs batch_queue_;
  WaitingJobs pending_;
  std::priority_queue<std::pair<Time, JobId>, std::vector<std::pair<Time, JobId>>, std::greater<>> ends_;
  std::vector<std::pair<NodeIndex, JobId>> daemons_;  ///< The last node's first.
  std::size_t nodes_present_;
  std::vector<Member> offered_;  ///< By position: the first member of each part in the last run.
  std::string name_;

  std::size_t waiting_jobs_ = 0;
  std::size_t running_jobs_ = 0;
  std::uint64_t jobs_ended_ = 0;
  std::uint64_t openings_ = 0;
  std::uint64_t upsets_ = 0;
  Time last_circle_ = kNever;  ///< When jobs last kept evicting each other.
  absl::flat_hash_map<std::string, std::uint32_t> reason_ids_;
  Outcome outcome_;
};

}  // namespace stowage::simulate
