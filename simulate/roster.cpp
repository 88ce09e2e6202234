#include "simulate/roster.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/queue.h"
#include "model/usage.h"
#include "simulate/submission.h"

namespace stowage::simulate {
namespace {

std::uint32_t number_of(const std::string* name, absl::flat_hash_map<std::string, std::uint32_t>& ids,
                        std::vector<std::string>& names) {
  const auto [entry, is_new] = ids.try_emplace(name != nullptr ? *name : "", names.size());
  if (is_new) names.push_back(entry->first);
  return entry->second;
}

/// A job is stopped at its time limit. One that has none is taken to be known exactly.
Timing within_limit(Timing timing) {
  if (timing.estimate > 0) timing.duration = std::min(timing.duration, timing.estimate);
  timing.estimate = std::max({timing.estimate, timing.duration, Time{1}});
  return timing;
}

Timing within_limit(Timing timing, const Pod& pod) {
  timing.estimate = std::max(pod.run_seconds, 0);
  return within_limit(timing);
}

/// Items that have a key in common are in one group, which is known by its lowest item.
class KeyedGroups {
 public:
  explicit KeyedGroups(std::size_t items) : parents_(items) { std::iota(parents_.begin(), parents_.end(), 0); }

  void add_key(std::size_t item, std::string key) {
    const std::size_t own = group_of(item);
    const std::size_t other = group_of(first_with_key_.try_emplace(std::move(key), item).first->second);
    parents_[std::max(own, other)] = std::min(own, other);
  }

  std::size_t group_of(std::size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

 private:
  std::vector<std::size_t> parents_;
  absl::flat_hash_map<std::string, std::size_t> first_with_key_;
};

}  // namespace

Roster::Roster(Cluster& cluster, const std::vector<Profile>& profiles, const Trace& trace, Warnings& warnings)
    : users(trace.users), queues(trace.queues), cluster_(cluster) {
  if (trace.machine) cluster.nodes.push_back(*trace.machine);
  order_nodes(trace);
  find_timed_objects(trace);
  const std::vector<std::uint64_t> templates = add_templates(trace);
  // The rows of a table name no scheduler.
  if (std::ranges::count(profiles, kDefaultScheduler, &Profile::name) == 0) {
    for (Pod& pod : cluster.pods) {
      if (pod.position < first_template_) continue;
      PodSpec spec = *pod.spec;
      spec.scheduler_name = profiles.front().name;
      pod.spec = std::make_shared<PodSpec>(std::move(spec));
    }
  }
  run_controllers(profiles, warnings);
  warn_of_queue_policies(cluster.catalog, warnings);
  add_rows(trace, templates);
  add_objects(warnings);
  jobs_of_trace = jobs.size();
  add_own_pods();
}

JobId Roster::add(Job job, JobOutcome outcome) {
  outcome.pods = 0;
  for (const Job::Part& part : job.parts) outcome.pods += part.count;
  jobs.push_back(std::move(job));
  outcomes.push_back(std::move(outcome));
  return static_cast<JobId>(jobs.size() - 1);
}

void Roster::order_nodes(const Trace& trace) {
  std::vector<Node>& nodes = cluster_.nodes;
  nodes_at_start = nodes.size();
  if (trace.node_events.empty()) return;
  std::vector<const NodeEvent*> events;
  for (const NodeEvent& event : trace.node_events) events.push_back(&event);
  std::ranges::stable_sort(events, {}, &NodeEvent::time);

  struct State {
    std::size_t joins_as = 0;  ///< From 1.
    std::optional<bool> works;
  };
  absl::flat_hash_map<std::string, State> states;
  for (const Node& node : nodes) states[node.name];
  for (const NodeEvent* event : events) {
    const auto refuse = [&](std::string_view problem) {
      throw InputError(fmt::format("{}: node {} {}", event->source, in_quotes(event->node), problem));
    };
    if (!states.contains(event->node)) refuse("is not in the cluster");
    State& state = states.at(event->node);
    using enum NodeEvent::Kind;
    if (event->kind == kJoin && state.works) refuse("joins, but is there already");
    if (event->kind == kFail && state.works == false) refuse("fails, but has not returned from an earlier failure");
    if (event->kind == kReturn && state.works != false) refuse("returns, but has not failed");
    if (event->kind == kJoin) state.joins_as = nodes.size() - --nodes_at_start;
    state.works = event->kind != kFail;
  }
  std::ranges::stable_sort(nodes, {}, [&](const Node& node) { return states.at(node.name).joins_as; });
  absl::flat_hash_map<std::string_view, NodeIndex> indices;
  for (NodeIndex index{}; index < nodes.size(); ++index) indices[nodes[index].name] = index;
  for (const NodeEvent* event : events) node_changes.push_back({event->time, event->kind, indices.at(event->node)});
}

void Roster::find_timed_objects(const Trace& trace) {
  const auto source_of = [&](std::string_view kind, const Pod& pod) -> Source* {
    first_template_ = std::max(first_template_, pod.position + 1);
    if (trace.objects.empty()) return nullptr;
    const auto found = trace.objects.find({std::string(kind), pod.ns, pod.name});
    return found != trace.objects.end() ? &(timed_[pod.position] = {found->second}) : nullptr;
  };
  for (Pod& pod : cluster_.pods) {
    if (source_of("Pod", pod) == nullptr) continue;
    pod.node_name.clear();
    pod.finished = pod.terminating = false;
  }
  for (Workload& workload : cluster_.workloads) {
    Source* source = source_of(name_of(workload.kind), workload.pod);
    if (source == nullptr) continue;
    workload.pod.created.reset();  // Kueue would go by it.
    if (workload.kind != Workload::Kind::kJob || workload.completions == INT32_MAX || workload.replicas == 0 ||
        runs_as_a_whole(workload)) {
      continue;
    }
    source->parallelism = std::exchange(workload.replicas, workload.completions);
  }
}

bool Roster::runs_as_a_whole(const Workload& workload) const {
  return workload.pod.group || !workload.made_by.empty() || !kueue_workload_of(workload.pod, cluster_.catalog).empty();
}

/// Returns the position of each row's template.
std::vector<std::uint64_t> Roster::add_templates(const Trace& trace) {
  const bool reads_users = cluster_.catalog.has_any<LimitSet>();
  const bool reads_queues = has_queues(cluster_.catalog);
  absl::flat_hash_map<std::array<std::uint32_t, 3>, std::uint64_t> positions;
  std::vector<std::uint64_t> by_row;
  by_row.reserve(trace.rows.size());
  for (const Trace::Row& row : trace.rows) {
    const auto [entry, is_new] = positions.try_emplace(
        {row.shape, reads_users ? row.user : 0, reads_queues ? row.queue : 0}, first_template_ + positions.size());
    by_row.push_back(entry->second);
    if (!is_new) continue;
    Pod& pod = cluster_.pods.emplace_back(template_of(trace.shapes[row.shape], reads_users ? users[row.user] : "",
                                                      reads_queues ? queues[row.queue] : ""));
    pod.name = row.name;
    pod.position = entry->second;
  }
  return by_row;
}

Pod Roster::template_of(const JobShape& shape, const std::string& user, const std::string& queue) {
  Requirements declared;
  OwnedQuantities limits;
  for (const auto& [resource, amount] : shape.requests) {
    declared.requests[resource] = amount;
    if (is_scalar_resource(resource)) declared.limits[resource] = limits.emplace_back(resource, amount).second;
  }
  auto spec = std::make_shared<PodSpec>();
  spec->requests = total_requests({.containers = {{.declared = declared}}});
  spec->priority = shape.priority;
  spec->node_affinity.selector = shape.node_selector;

  Pod pod;
  pod.spec = std::move(spec);
  pod.draft = std::make_shared<Draft>(Draft{.containers = {{ContainerResources::Role::kMain, shape.requests, limits}}});
  if (!user.empty()) pod.labels.set(kUserLabel, user);
  if (!queue.empty()) submit_to_queue(queue, cluster_.catalog, pod);
  if (shape.pods == 1 && shape.topology_key.empty()) return pod;

  // One object serves all gangs of a size, which then differ in their replica keys.
  auto group = std::make_shared<GroupRef>();
  group->name = "job";
  group->workload =
      fmt::format("{} pods{}{}", shape.pods, shape.topology_key.empty() ? "" : " by ", shape.topology_key);
  GroupedWorkload definition{pod.ns + '/' + group->workload};
  definition.minimums[group->name] = shape.pods;
  definition.topology_key = shape.topology_key;
  cluster_.catalog.put(std::move(definition));
  pod.group = std::move(group);
  return pod;
}

/// ResourceQuotas are left for later, since they hold for the pods that exist at one time.
void Roster::run_controllers(const std::vector<Profile>& profiles, Warnings& warnings) {
  Catalog& catalog = cluster_.catalog;
  std::vector<Record> set_aside;
  catalog.for_each<ResourceQuota>([&](const ResourceQuota& quota) { set_aside.emplace_back(quota); });
  if (!set_aside.empty()) {
    for (const Pod& pod : cluster_.pods) drafts_[pod.position] = pod.draft;
    for (const Workload& workload : cluster_.workloads) drafts_[workload.pod.position] = workload.pod.draft;
  }
  for (const Record& quota : set_aside) catalog.erase(quota.index(), key_of(quota));
  catalog.for_each<QueuePolicy>([&](QueuePolicy policy) {
    policy.now.reset();
    set_aside.emplace_back(std::move(policy));
  });
  backlog_.emplace(make_backlog(cluster_, profiles, warnings, Preemption::kOff));
  for (Record& record : set_aside) catalog.put(std::move(record));
}

const std::vector<QueueEntry>& Roster::submitted() const {
  return backlog_->admissions() != nullptr ? backlog_->admissions()->submitted : backlog_->queue();
}

/// Not one that Kueue makes, since that depends on the flavor.
const Gang* Roster::gang_of(const QueueEntry& entry) const {
  const Pod& pod = *entry.pod;
  if (!pod.group || (pod.group->is_implied() && !kueue_workload_of(pod, cluster_.catalog).empty())) return nullptr;
  return backlog_->gang_of(pod);
}

Pod& Roster::keep_as_pending(const Pod& pod) {
  Pod& kept = pods_.emplace_back(pod);
  kept.node_name.clear();
  kept.nominated_node.clear();
  kept.created.reset();
  kept.started = kNotStarted;
  kept.draft.reset();
  return kept;
}

host::SortId Roster::add_sort(const QueueEntry& entry) {
  Pod& pod = keep_as_pending(*entry.pod);
  if (const auto draft = drafts_.find(pod.position); draft != drafts_.end()) pod.draft = draft->second;
  if (timed_.contains(pod.position) && kueue::is_in(cluster_.catalog))
    pod.awaits_admission = pod.labels.contains(kKueueQueueLabel);
  sorts.push_back({entry});
  sorts.back().replicas.pod = &pod;
  refusals.push_back(entry.held_back);
  return static_cast<host::SortId>(sorts.size() - 1);
}

void Roster::add_rows(const Trace& trace, std::span<const std::uint64_t> templates) {
  absl::flat_hash_map<std::uint64_t, std::pair<host::SortId, const Gang*>> by_template;
  for (const QueueEntry& entry : submitted()) {
    if (entry.pod->position >= first_template_) by_template[entry.pod->position] = {add_sort(entry), gang_of(entry)};
  }
  jobs.reserve(trace.rows.size());
  outcomes.reserve(trace.rows.size());
  for (std::size_t i = 0; i < trace.rows.size(); ++i) {
    const Trace::Row& row = trace.rows[i];
    const auto [sort, gang] = by_template.at(templates[i]);
    const std::uint32_t pods = trace.shapes[row.shape].pods;
    Replicas& replicas = sorts[sort].replicas;
    replicas.count = pods;
    if (pods > 1) replicas.first_ordinal = 0;
    const Timing timing = within_limit(row.timing);
    add({.parts = {{sort, 0, pods}}, .minimum = pods, .estimate = timing.estimate, .gang = gang},
        {.name = row.name,
         .user = row.user,
         .queue = row.queue,
         .arrival = timing.arrival,
         .duration = timing.duration,
         .exceeds_estimate = timing.duration < row.timing.duration});
  }
}

/// The pods of one gang, of one operator's object or of one workload of Kueue are one job.
void Roster::add_objects(Warnings& warnings) {
  std::vector<const QueueEntry*> entries;
  std::map<std::uint64_t, Source> without_pods = timed_;
  for (const QueueEntry& entry : submitted()) {
    if (!timed_.contains(entry.pod->position)) continue;
    without_pods.erase(entry.pod->position);
    entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, {}, [](const QueueEntry* each) { return each->pod->position; });
  KeyedGroups groups(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const QueueEntry& entry = *entries[i];
    const Pod& pod = *entry.pod;
    groups.add_key(i, std::to_string(pod.position));
    if (const Gang* gang = gang_of(entry)) groups.add_key(i, fmt::format("gang {}", gang->id));
    if (const std::string_view unit = kueue_workload_of(pod, cluster_.catalog); !unit.empty()) {
      groups.add_key(i, fmt::format("unit {}/{}", pod.ns, unit));
    } else if (entry.workload != nullptr && !entry.workload->made_by.empty()) {
      groups.add_key(i, fmt::format("object {}/{}", pod.ns, entry.workload->made_by));
    }
  }
  std::map<std::size_t, std::vector<const QueueEntry*>> by_group;
  for (std::size_t i = 0; i < entries.size(); ++i) by_group[groups.group_of(i)].push_back(entries[i]);
  for (const auto& [first, group] : by_group)
    name_of_whole(*group.front()).empty() ? add_tasks(group) : add_whole(group);

  for (const Workload& workload : cluster_.workloads) {
    if (!timed_.contains(workload.pod.position)) continue;
    if (without_pods.contains(workload.pod.position))
      warnings.add("these workloads of the trace are left out, since they queue no pods",
                   workload.pod.qualified_name());
    if (runs_as_a_whole(workload) && workload.completions != INT32_MAX && workload.completions > workload.replicas) {
      warnings.add("these Jobs run once, as a whole, although they have more completions than parallelism",
                   workload.pod.qualified_name());
    }
  }
}

JobOutcome Roster::outcome_for(std::string name, const QueueEntry& entry, Timing timing, bool exceeds_estimate) {
  const std::string queue = queue_named_by(*entry.pod, cluster_.catalog);
  return {.name = std::move(name),
          .user = number_of(entry.pod->labels.find(kUserLabel), user_ids_, users),
          .queue = number_of(&queue, queue_ids_, queues),
          .arrival = timing.arrival,
          .duration = timing.duration,
          .exceeds_estimate = exceeds_estimate};
}

void Roster::add_tasks(std::span<const QueueEntry* const> entries) {
  const Source& source = timed_.at(entries.front()->pod->position);
  const Timing timing = within_limit(source.timing, *entries.front()->pod);
  const std::size_t first = jobs.size();
  const auto array = static_cast<std::uint32_t>(source.parallelism == UINT32_MAX ? 0 : later_tasks.size());
  for (const QueueEntry* entry : entries) {
    const host::SortId sort = add_sort(*entry);
    for (std::uint32_t replica = 0; replica < entry->count; ++replica) {
      add({.parts = {{sort, replica}},
           .array = array,
           .estimate = timing.estimate,
           .origin = jobs.size() - first < source.parallelism ? Job::Origin::kObject : Job::Origin::kLaterTask},
          outcome_for(entry->qualified_name(replica, cluster_.nodes), *entry, timing,
                      timing.duration < source.timing.duration));
    }
  }
  if (array != 0) later_tasks.emplace_back(std::min(first + source.parallelism, jobs.size()), jobs.size());
}

/// Empty if each of the entry's pods is a job of its own.
std::string Roster::name_of_whole(const QueueEntry& entry) const {
  std::string_view name = kueue_workload_of(*entry.pod, cluster_.catalog);
  if (name.empty() && entry.workload != nullptr) name = entry.workload->made_by;
  if (!name.empty()) return fmt::format("{}/{}", entry.pod->ns, name.substr(name.find('/') + 1));
  const Gang* gang = gang_of(entry);
  return gang != nullptr ? gang->name : "";
}

/// It arrives with its last member, and runs for as long as the longest.
void Roster::add_whole(std::span<const QueueEntry* const> entries) {
  Job job{.origin = Job::Origin::kObject, .gang = gang_of(*entries.front())};
  Timing whole{.arrival = INT64_MIN};
  std::uint32_t members = 0;
  bool exceeds_estimate = false;
  for (const QueueEntry* entry : entries) {
    const Pod& pod = *entry->pod;
    const Timing timing = within_limit(timed_.at(pod.position).timing, pod);
    exceeds_estimate |= timing.duration < timed_.at(pod.position).timing.duration;
    whole = {std::max(whole.arrival, timing.arrival), std::max(whole.duration, timing.duration),
             std::max(whole.estimate, timing.estimate)};
    // The pods of a part share their flavors.
    const bool is_admitted_by_pod = pod.labels.contains(kKueueQueueLabel) && !pod.labels.contains(kKueueGroupLabel);
    const std::uint32_t step = is_admitted_by_pod ? 1 : entry->count;
    const host::SortId sort = add_sort(*entry);
    for (std::uint32_t first = 0; first < entry->count; first += step) job.parts.push_back({sort, first, step});
    members += entry->count;
    if (gang_of(*entry) != job.gang) job.gang = nullptr;
  }
  job.minimum = job.gang != nullptr ? std::min(job.gang->minimum, members) : members;
  job.estimate = whole.estimate;
  JobOutcome outcome = outcome_for(name_of_whole(*entries.front()), *entries.front(), whole, exceeds_estimate);
  add(std::move(job), std::move(outcome));
}

void Roster::add_own_pods() {
  for (const QueueEntry& entry : submitted()) {
    if (entry.pod->position >= first_template_ || timed_.contains(entry.pod->position) || entry.held_back != nullptr)
      continue;
    const host::SortId sort = add_sort(entry);
    for (std::uint32_t replica = 0; replica < entry.count; ++replica)
      add({.parts = {{sort, replica}}, .origin = Job::Origin::kCluster, .gang = gang_of(entry)}, {});
  }

  const SelectorOwners owners(cluster_);
  const Pod* last = nullptr;
  for (const BoundPod& bound : backlog_->bound_pods()) {
    if (bound.pod->terminating) continue;
    if (bound.node >= nodes_at_start) {
      throw InputError(fmt::format("Pod {}: spec.nodeName: node {} has yet to join", bound.qualified_name(),
                                   cluster_.nodes[bound.node].name));
    }
    if (bound.started != kNotStarted) latest_start = std::max(latest_start, bound.started);
    Pod& pod = keep_as_pending(*bound.pod);
    pod.awaits_admission = kueue::is_in(cluster_.catalog);  // As its replacement would.
    forget_generated_claims(pod);
    if (last != nullptr && last->ns == pod.ns && are_scheduled_alike(*last, pod)) {
      pods_.pop_back();
    } else {
      last = &pod;
      const bool is_replaced = !pod.owner.kind.empty() && !belongs_to_its_node(pod);
      sorts.push_back({{.pod = &pod, .owner_selector = owners.selector_of_owner(pod)}, is_replaced});
      refusals.push_back(nullptr);
    }
    running.emplace_back(static_cast<host::SortId>(sorts.size() - 1), bound);
  }
}

}  // namespace stowage::simulate
