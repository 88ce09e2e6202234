#include "simulate/job_runner.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "host/run/caveats.h"
#include "model/sort_unique.h"
#include "model/usage.h"
#include "simulate/submission.h"

namespace stowage::simulate {

JobRunner::JobRunner(Cluster& cluster, const std::vector<Profile>& profiles, Roster& roster, const Options& options,
                     Time start, Warnings& warnings)
    : roster_(roster),
      options_(options),
      warnings_(warnings),
      cluster_(cluster, profiles, options.placing, roster.sorts, roster.running, roster.nodes_at_start),
      occupancy_(cluster_, roster, options.queueing == Queueing::kEasy || options.queueing == Queueing::kConservative,
                 start),
      accounts_(roster, occupancy_.needs(), options),
      now_(start),
      clock_offset_(std::max<Time>(roster.latest_start + 1 - start, 0)),
      lives_(roster.jobs.size()),
      members_(roster.running.size()),
      nodes_present_(roster.nodes_at_start) {
  for (const Node& node : cluster_.nodes()) host::add_node_caveats(node, warnings);
  outcome_.reasons.emplace_back("It waits for an earlier task of its Job.");
  if (Timetable* timetable = occupancy_.timetable()) timetable->advance_to(start);
  for (NodeIndex node{}; node < nodes_present_; ++node) occupancy_.set_working(node, true);
  for (const auto& [sort, pod] : roster.running) occupancy_.count(sort, pod.node, kNever, 1);

  for (auto id = static_cast<JobId>(roster.jobs_of_trace); id < roster.jobs.size(); ++id) {
    const Job::Part& part = roster.jobs[id].parts.front();
    const std::vector<NodeIndex>& pins = roster.sorts[part.sort].replicas.pinned_to;
    roster.outcomes[id].arrival = INT64_MIN;
    if (pins.empty()) {
      arrive(id);
    } else {
      daemons_.emplace_back(pins[part.first], id);
    }
  }
  std::ranges::sort(daemons_, std::greater());
}

Time JobRunner::next_end() {
  const auto is_current = [&](Time end, JobId id) {
    return lives_[id] && has_started(id) && lives_[id]->started + roster_.outcomes[id].duration == end;
  };
  while (!ends_.empty() && !is_current(ends_.top().first, ends_.top().second)) ends_.pop();
  return ends_.empty() ? kNever : ends_.top().first;
}

std::size_t JobRunner::advance_to(Time time) {
  occupancy_.history().advance_to(time, waiting_jobs_, running_jobs_);
  accounts_.advance_by(time - std::exchange(now_, time));
  if (Timetable* timetable = occupancy_.timetable()) timetable->advance_to(time);
  const std::uint64_t before = jobs_ended_;
  while (next_end() <= time) end(ends_.top().second);
  return jobs_ended_ - before;
}

const Explanation* JobRunner::refusal_of(const Job& job) const {
  for (const Job::Part& part : job.parts) {
    if (roster_.refusals[part.sort] != nullptr) return roster_.refusals[part.sort];
  }
  return nullptr;
}

void JobRunner::note_reason(JobId id, const std::string& reason) {
  const auto [entry, is_new] = reason_ids_.try_emplace(reason, outcome_.reasons.size());
  if (is_new) outcome_.reasons.push_back(reason);
  roster_.outcomes[id].reason = entry->second;
}

JobRunner::Life& JobRunner::begin_life(JobId id) {
  const Job& job = roster_.jobs[id];
  const JobOutcome& outcome = roster_.outcomes[id];
  Life& life = *(lives_[id] = std::make_unique<Life>());
  life.slots.assign(outcome.pods, kNoSlot);
  for (const Job::Part& part : job.parts) {
    Pod& pod = life.pods.emplace_back(*roster_.sorts[part.sort].replicas.pod);
    if (!outcome.name.empty() && job.origin != Job::Origin::kObject && job.origin != Job::Origin::kLaterTask)
      pod.name = outcome.name;
    if (job.origin != Job::Origin::kRow) continue;
    if (pod.awaits_admission) pod.labels.set(kKueueGroupLabel, fmt::format("Job/{} (job {})", outcome.name, id + 1));
    if (!pod.group) continue;
    auto group = std::make_shared<GroupRef>(*pod.group);
    group->replica = std::to_string(id);
    pod.group = std::move(group);
  }
  return life;
}

void JobRunner::arrive(JobId id) {
  if (const Explanation* refusal = refusal_of(roster_.jobs[id])) return note_reason(id, refusal->text);
  begin_life(id);
  waiting_jobs_ += id < roster_.jobs_of_trace ? 1 : 0;
  update_lane(id);
}

bool JobRunner::takes_turns(JobId id) const {
  return options_.queueing != Queueing::kKubernetes && id < roster_.jobs_of_trace && !has_started(id);
}

void JobRunner::leave_lane(JobId id) {
  Life& life = *lives_[id];
  if (Lane* lane = std::exchange(life.lane, nullptr)) life.queue->remove(*lane, {roster_.outcomes[id].arrival, id});
}

void JobRunner::update_lane(JobId id) {
  leave_lane(id);
  Life& life = *lives_[id];
  if (life.running == life.slots.size()) return;
  if (id >= roster_.jobs_of_trace && !roster_.sorts[roster_.jobs[id].parts.front().sort].replicas.pinned_to.empty())
    return;  // A DaemonSet's pod gets one attempt.
  life.queue = takes_turns(id) ? &batch_queue_ : &pending_;
  const Job& job = roster_.jobs[id];
  const std::uint32_t pods = roster_.outcomes[id].pods;
  const bool is_whole = job.origin != Job::Origin::kCluster && !has_started(id) && (pods == 1 || starts_at_once(id));
  life.lane = &life.queue->lane_for({job, pods, accounts_.of(id), is_whole}, cluster_, occupancy_.needs());
  life.queue->add(*life.lane, {roster_.outcomes[id].arrival, id});
}

Time JobRunner::expected_end(JobId id) const {
  if (id >= roster_.jobs_of_trace) return kNever;
  return (has_started(id) ? lives_[id]->started : now_) + roster_.jobs[id].estimate;
}

void JobRunner::bind(Member member, std::uint32_t replica, NodeIndex node, const Prerequisites* prerequisites) {
  Life& life = *lives_[member.job];
  const Job::Part& part = roster_.jobs[member.job].parts[member.part];
  const Replicas& all = roster_.sorts[part.sort].replicas;
  Replicas one{.pod = &life.pods[member.part]};
  if (all.first_ordinal) one.first_ordinal = *all.first_ordinal + part.first + replica;
  if (!all.pinned_to.empty()) one.pinned_to = {node};
  name_.clear();
  one.append_name(0, cluster_.nodes(), name_);

  const Slot slot = cluster_.bind(part.sort, {one.pod, node, name_, now_ + clock_offset_}, prerequisites);
  if (slot == members_.size()) members_.emplace_back();
  member.number += replica;
  members_[slot] = member;
  life.slots[member.number] = slot;
  ++life.running;
  occupancy_.count(part.sort, node, expected_end(member.job), 1);
}

void JobRunner::unbind(Slot slot) {
  const Member member = members_[slot];
  occupancy_.count(cluster_.pods()[slot].sort, cluster_.pods()[slot].bound.node, expected_end(member.job), -1);
  cluster_.depart(slot);
  ++openings_;
  if (member.job == kNoJob) return;
  lives_[member.job]->slots[member.number] = kNoSlot;
  --lives_[member.job]->running;
}

void JobRunner::unbind_all(JobId id) {
  for (const Slot slot : lives_[id]->slots) {
    if (slot != kNoSlot) unbind(slot);
  }
}

void JobRunner::start(JobId id) {
  lives_[id]->started = now_;
  if (id >= roster_.jobs_of_trace) return;
  ends_.emplace(now_ + roster_.outcomes[id].duration, id);
  accounts_.charge(id, 1);
  --waiting_jobs_;
  ++running_jobs_;
}

void JobRunner::stop(JobId id) {
  unbind_all(id);
  lives_[id]->started = kNever;
  if (id >= roster_.jobs_of_trace) return;
  accounts_.charge(id, -1);
  --running_jobs_;
}

void JobRunner::end(JobId id) {
  JobOutcome& outcome = roster_.outcomes[id];
  outcome.start = lives_[id]->started;
  outcome.first_node = outcome_.nodes_of_jobs.size();
  outcome.node_count = lives_[id]->running;
  for (const Slot slot : lives_[id]->slots) {
    if (slot != kNoSlot) outcome_.nodes_of_jobs.push_back(cluster_.pods()[slot].bound.node);
  }
  stop(id);
  leave_lane(id);
  lives_[id].reset();
  ++jobs_ended_;
  auto& [next_task, tasks_end] = roster_.later_tasks[roster_.jobs[id].array];
  if (next_task == tasks_end) return;
  roster_.outcomes[next_task].arrival = now_;
  arrive(next_task++);
}

JobId JobRunner::evict(Slot slot) {
  const JobId id = members_[slot].job;
  const host::RunningPods::Entry victim = cluster_.pods()[slot];
  unbind(slot);
  ++upsets_;
  if (id != kNoJob) return id;
  if (cluster_.traits_of(victim.sort).pod_class == nullptr) {
    warnings_.inform("these pods of the cluster are evicted, and nothing replaces them",
                     victim.bound.pod->ns + '/' + victim.name);
    return id;
  }
  lives_.emplace_back();
  arrive(
      roster_.add({.parts = {{victim.sort}}, .origin = Job::Origin::kCluster}, {.name = victim.name, .arrival = now_}));
  return id;
}

bool JobRunner::interrupt_below(std::uint32_t enough, JobId id) {
  if (!has_started(id) || lives_[id]->running >= enough) return false;
  JobOutcome& outcome = roster_.outcomes[id];
  outcome.lost += now_ - lives_[id]->started;
  ++outcome.evictions;
  stop(id);
  withdraw_admissions(id);
  waiting_jobs_ += id < roster_.jobs_of_trace ? 1 : 0;

  // A job can reclaim from one that then preempts it, without end.
  constexpr std::uint32_t kMostInterruptionsAtOnce = 8;
  Life& life = *lives_[id];
  life.interruptions_then = std::exchange(life.last_interrupted, now_) == now_ ? life.interruptions_then + 1 : 1;
  if (life.interruptions_then == kMostInterruptionsAtOnce) {
    last_circle_ = now_;
    warnings_.add(
        "these jobs and others kept evicting each other, and all evictions were then put off to the next event",
        outcome.name);
  }
  return id < roster_.jobs_of_trace;
}

void JobRunner::change_node(const Roster::NodeChange& change) {
  const bool works = change.kind != NodeEvent::Kind::kFail;
  if (change.kind == NodeEvent::Kind::kJoin) {
    cluster_.join();
    ++nodes_present_;
  } else {
    cluster_.set_working(change.node, works);
  }
  occupancy_.set_working(change.node, works);
  ++(works ? openings_ : upsets_);
  if (works) return;

  std::vector<JobId> hit;
  const std::span<const Slot> slots = cluster_.pods().on(change.node);
  for (const Slot slot : std::vector(slots.begin(), slots.end())) {
    const host::RunningPods::Entry& entry = cluster_.pods()[slot];
    const JobId id = members_[slot].job;
    if (id >= roster_.jobs_of_trace &&
        belongs_to_its_node(*entry.bound.pod, roster_.sorts[entry.sort].replicas.workload))
      continue;
    if (evict(slot) != kNoJob) hit.push_back(id);
  }
  for (const JobId id : hit) {
    outcome_.evictions_by_failures += interrupt_below(roster_.jobs[id].minimum, id) ? 1 : 0;
    update_lane(id);
  }
}

void JobRunner::start_daemons() {
  std::vector<JobId> jobs;
  for (; !daemons_.empty() && daemons_.back().first < nodes_present_; daemons_.pop_back())
    begin_life(jobs.emplace_back(daemons_.back().second));
  if (jobs.empty()) return;
  std::ranges::sort(jobs);
  place(jobs);
  for (const JobId id : jobs) {
    if (has_started(id)) continue;
    const Job::Part& part = roster_.jobs[id].parts.front();
    warnings_.inform("these pods of DaemonSets do not fit on their nodes, and are left out",
                     roster_.sorts[part.sort].replicas.qualified_name(part.first, cluster_.nodes()));
  }
}

bool JobRunner::start_followed(JobId id, const host::KeptRoom& kept) {
  const Job& job = roster_.jobs[id];
  const std::span<const NodeIndex> nodes = cluster_.find_nodes(job.parts.front().sort, roster_.outcomes[id].pods, kept);
  if (nodes.empty()) return false;
  for (Member member{id}; member.part < job.parts.size(); member.number += job.parts[member.part++].count) {
    for (std::uint32_t replica = 0; replica < job.parts[member.part].count; ++replica)
      bind(member, replica, nodes[member.number + replica], nullptr);
  }
  start(id);
  leave_lane(id);
  return true;
}

host::RunningCluster::Round JobRunner::run(std::span<const JobId> jobs, const host::KeptRoom& kept, bool may_preempt) {
  std::vector<Replicas> pending;
  offered_.clear();
  for (const JobId id : jobs) {
    const Job& job = roster_.jobs[id];
    Life& life = *lives_[id];
    for (Member member{id}; member.part < job.parts.size(); member.number += job.parts[member.part++].count) {
      const Job::Part& part = job.parts[member.part];
      life.pods[member.part].position = offered_.size();
      offered_.push_back(member);
      const std::span<const Slot> slots(&life.slots[member.number], part.count);
      for (auto first = slots.begin(); (first = std::find(first, slots.end(), kNoSlot)) != slots.end();) {
        const auto end = std::find_if(first, slots.end(), [](Slot slot) { return slot != kNoSlot; });
        pending.push_back(roster_.sorts[part.sort].replicas.slice(part.first + (first - slots.begin()),
                                                                  part.first + (end - slots.begin())));
        pending.back().pod = &life.pods[member.part];
        first = end;
      }
    }
  }
  return cluster_.run(std::move(pending), kept, may_preempt && last_circle_ != now_, now_ + clock_offset_, warnings_);
}

bool JobRunner::try_to_start(JobId id, const host::KeptRoom& kept, bool may_preempt) {
  const host::RunningCluster::Round round = run({&id, 1}, kept, may_preempt);
  if (round.starts.size() >= roster_.jobs[id].minimum) carry_out(round);
  return has_started(id);
}

/// A workload keeps its quota and its flavors until it ends or is evicted, even while its pods find no node.
void JobRunner::keep_admissions(const Backlog& backlog) {
  for (const QueueEntry& entry : backlog.queue()) {
    const Member member = offered_[entry.pod->position];
    Life& life = *lives_[member.job];
    if (entry.held_back == nullptr && life.pods[member.part].awaits_admission) {
      keep_admission(*entry.pod, life.pods[member.part]);
    } else if (entry.held_back != nullptr && !entry.pod->awaits_admission && life.running == 0) {
      withdraw_admissions(member.job);
    }
  }
}

void JobRunner::withdraw_admissions(JobId id) {
  const Job& job = roster_.jobs[id];
  for (std::size_t part = 0; cluster_.has_kueue() && part < job.parts.size(); ++part)
    withdraw_admission(*roster_.sorts[job.parts[part].sort].replicas.pod, lives_[id]->pods[part]);
}

void JobRunner::carry_out(const host::RunningCluster::Round& round) {
  std::vector<JobId> touched;
  // Replacements queue in this order, and the backends need not evict in the same one.
  std::vector<Slot> victims = round.victims;
  std::ranges::sort(victims, {}, [&](Slot slot) {
    const BoundPod& pod = cluster_.pods()[slot].bound;
    return std::tie(pod.pod->ns, pod.name, pod.node, pod.arrival);
  });
  for (const Slot victim : victims) {
    if (const JobId id = evict(victim); id != kNoJob) touched.push_back(id);
  }
  for (const JobId id : touched) outcome_.preemptions += interrupt_below(1, id) ? 1 : 0;
  if (cluster_.has_kueue()) keep_admissions(*round.backlog);
  for (const auto& [entry, pod] : round.starts) {
    const Member member = offered_[entry->pod->position];
    const Job::Part& part = roster_.jobs[member.job].parts[member.part];
    const std::optional<std::uint32_t> first = roster_.sorts[part.sort].replicas.first_ordinal;
    const std::uint32_t replica = first ? *entry->first_ordinal + (pod - entry->first) - *first - part.first : 0;
    bind(member, replica, round.plan.node(pod), round.plan.prerequisites(pod).get());
    touched.push_back(member.job);
  }
  sort_unique(touched);
  for (const JobId id : touched) {
    if (has_started(id)) {
      outcome_.preemptions += interrupt_below(roster_.jobs[id].minimum, id) ? 1 : 0;
    } else if (lives_[id]->running >= roster_.jobs[id].minimum) {
      start(id);
    } else if (starts_at_once(id)) {
      unbind_all(id);
    }
    update_lane(id);
  }
}

Outcome JobRunner::finish(std::span<const JobId> waiting) && {
  outcome_.ordinary_runs = cluster_.ordinary_runs();
  if (!waiting.empty()) {
    const host::RunningCluster::Round round = run(waiting, {}, false);
    for (const JobId id : waiting) note_reason(id, "It can start only together with other jobs.");
    for (const QueueEntry& entry : round.backlog->queue()) {
      const PodIndex pod = round.plan.next_unplaced(entry.first, entry.end());
      if (pod >= entry.end()) continue;
      const JobId id = offered_[entry.pod->position].job;
      std::string reason = round.plan.reason(pod);
      // The gang of a table's row has a name that the user has never seen.
      const bool is_of_row = entry.gang != nullptr && roster_.jobs[id].origin == Job::Origin::kRow;
      if (const std::size_t at = is_of_row ? reason.find(entry.gang->name) : std::string::npos; at != std::string::npos)
        reason.replace(at, entry.gang->name.size(), roster_.outcomes[id].name);
      note_reason(id, reason);
    }
  }
  occupancy_.history().add_to(outcome_);
  for (const Node& node : cluster_.nodes()) outcome_.node_names.push_back(node.name);
  roster_.outcomes.resize(roster_.jobs_of_trace);
  outcome_.jobs = std::move(roster_.outcomes);
  outcome_.users = std::move(roster_.users);
  outcome_.queues = std::move(roster_.queues);
  return std::move(outcome_);
}

}  // namespace stowage::simulate
