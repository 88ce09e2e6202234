#include "host/session/running_cluster.h"

#include <algorithm>

#include "controlplane/kueue/admit.h"
#include "controlplane/queue.h"
#include "host/run/caveats.h"
#include "host/run/job.h"
#include "host/session/turns.h"
#include "model/device_lookup.h"

namespace stowage::host {
namespace {

/// Each has its sort's number as its position.
std::deque<Pod> samples_of(std::span<const PodSort> sorts, bool has_kueue) {
  const auto no_gang_yet = std::make_shared<GroupRef>(GroupRef{.implied_by = "Kueue"});
  std::deque<Pod> samples;
  for (const PodSort& sort : sorts) {
    Pod& sample = samples.emplace_back(*sort.replicas.pod);
    sample.position = samples.size() - 1;
    sample.draft.reset();
    // Kueue may admit its pods as a gang, and members are looked for only among the sorts that have a group.
    if (has_kueue && !sample.group) sample.group = no_gang_yet;
  }
  return samples;
}

/// A pod that Kueue has no say in, and that may go wherever some flavor would let this one go.
Pod without_kueue(Pod pod, const Catalog& catalog) {
  std::vector<Labels::Label> labels(pod.labels.begin(), pod.labels.end());
  std::erase_if(labels,
                [](const auto& each) { return each.first == kKueueQueueLabel || each.first == kKueueAdmittedLabel; });
  pod.labels = Labels::from(std::move(labels));
  auto spec = std::make_shared<PodSpec>(*pod.spec);
  for (const ResourceFlavor* flavor : catalog.by_name<ResourceFlavor>())
    spec->tolerations.insert(spec->tolerations.end(), flavor->tolerations.begin(), flavor->tolerations.end());
  pod.spec = std::move(spec);
  return pod;
}

void add_new_kinds(const Warnings& found, Warnings& warnings) {
  for (const Warning& each : found.list()) {
    if (found.sort_of(each.message) == Warnings::Sort::kNotModelled &&
        std::ranges::count(warnings.list(), each.message, &Warning::message) == 0) {
      warnings.add_from(found, each);
    }
  }
}

}  // namespace

RunningCluster::RunningCluster(Cluster& cluster, std::vector<Profile> profiles, const PlaceOptions& options,
                               std::span<const PodSort> sorts, std::span<const std::pair<SortId, BoundPod>> running,
                               std::size_t nodes_at_start)
    : cluster_(cluster),
      all_nodes_(cluster.nodes),
      profiles_(std::move(profiles)),
      options_(options),
      owners_(cluster),
      has_kueue_(kueue::is_in(cluster.catalog)),
      has_quotas_or_policy_(has_kueue_ || Policy::is_in(cluster.catalog) || cluster.catalog.has_any<ResourceQuota>()),
      samples_(samples_of(sorts, has_kueue_)),
      pods_(samples_, Priorities(cluster), all_nodes_.size()),
      driver_({options.backend, options.threads, options.seed, options.tuning}, Driver::Use::kTrials) {
  for (Profile& profile : profiles_) profile.keeps_foreign_nominations = true;
  for (const Pod& sample : samples_) cluster.may_share_gpus |= sample.spec->gpus != nullptr;
  for (const Node& node : all_nodes_) cluster.may_share_gpus |= node.registered_gpus != nullptr;
  for (const auto& [sort, pod] : running) {
    const Slot slot = pods_.add(sort, pod);
    if (Reservation held = devices_.reservation_of(*pod.pod); !held.claims.empty())
      reservations_[slot] = std::move(held);
  }
  for (const Workload& each : cluster.workloads) {
    if (kueue::is_submitted(each)) submitted_to_kueue_.push_back(&each);
  }
  compile(sorts);
  cluster.nodes.resize(nodes_at_start);
  for (auto node = static_cast<NodeIndex>(nodes_at_start); node < all_nodes_.size(); ++node)
    best_nodes_->close(packed_->table().id_of(node), true);
  note_nodes_present();
}

void RunningCluster::compile(std::span<const PodSort> sorts) {
  GivenPods given{.reclaims = cluster_.reclaims};
  for (const Pod& sample : samples_) {
    const PodSort& sort = sorts[sample.position];
    if (!sort.is_ever_queued) continue;
    Replicas& replicas = given.pending.emplace_back(sort.replicas.slice(0, 1));
    const bool is_kueues =
        has_kueue_ && (sample.labels.contains(kKueueQueueLabel) || sample.labels.contains(kKueueAdmittedLabel));
    replicas.pod = is_kueues ? &samples_without_kueue_.emplace_back(without_kueue(sample, cluster_.catalog)) : &sample;
    replicas.workload = nullptr;
  }
  Warnings repeated;
  sample_queue_.emplace(make_backlog(cluster_, profiles_, owners_, std::move(given), repeated, options_.preemption));
  packed_.emplace(all_nodes_, pods_, options_.seed, 0, options_.tuning, clock_);
  classes_.emplace(*packed_, *sample_queue_, pods_, clock_);
  packed_->settle(nullptr);
  best_nodes_.emplace(packed_->columns(), options_.tuning.cell_map_bytes);

  for (const Pod& sample : samples_) {
    traits_.push_back({pods_.priority_of(static_cast<SortId>(sample.position))});
    footprints_.push_back(packed_->resources().footprint(sample.spec->requests));
  }
  const std::vector<QueueEntry>& queue = sample_queue_->queue();
  for (std::size_t i = 0; i < queue.size(); ++i) {
    Traits& traits = traits_[queue[i].pod->position];
    traits.pod_class = &classes_->of_entry(i);
    traits.may_preempt = queue[i].may_preempt && sample_queue_->preempts();
    traits.may_reclaim = queue[i].may_reclaim || has_kueue_;
    traits.is_local = is_local(queue[i], *traits.pod_class);
  }
}

bool RunningCluster::is_local(const QueueEntry& entry, const PodClass& pod_class) {
  return !has_quotas_or_policy_ && !Rules::vary_by_pod(entry) && pod_class.counts.size() == 0 &&
         !pod_class.is_filtered_by_counts && !pod_class.pinned && !pod_class.scoring_error &&
         !pod_class.pipeline->broken_filter && entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter);
}

void RunningCluster::note_nodes_present() {
  follows_any_ = options_.backend != BackendKind::kReference &&
                 (cluster_.nodes.size() == all_nodes_.size() || classes_->rules().outlasts_node_changes());
}

std::vector<std::pair<std::string_view, std::int64_t>> RunningCluster::needs_of(SortId sort) {
  std::vector<std::pair<std::string_view, std::int64_t>> needs;
  for (const kernels::Row& need : traits_[sort].pod_class->needs_in(packed_->columns())) {
    const std::string_view resource = packed_->resources().name_of(need.column);
    const bool may_be_left_to_devices = class_of_resource(resource, cluster_.catalog) != nullptr;
    if (need.amount > 0 && !may_be_left_to_devices) needs.emplace_back(resource, need.amount);
  }
  return needs;
}

bool RunningCluster::suits(SortId sort, NodeIndex node) {
  return traits_[sort].pod_class->statics->allows(packed_->columns(), packed_->table().id_of(node));
}

void RunningCluster::join() {
  const auto node = static_cast<NodeIndex>(cluster_.nodes.size());
  cluster_.nodes.push_back(all_nodes_[node]);
  driver_.node_added();
  best_nodes_->close(packed_->table().id_of(node), false);
  note_nodes_present();
}

void RunningCluster::set_working(NodeIndex node, bool works) {
  Node changed = all_nodes_[node];
  if (!works) {
    changed.allocatable = {};
    changed.taints.push_back({kUnreachableTaint, "", TaintEffect::kNoSchedule});
  }
  driver_.node_replaced(node, std::exchange(cluster_.nodes[node], std::move(changed)));
  best_nodes_->close(packed_->table().id_of(node), !works);
}

RunningCluster::Slot RunningCluster::bind(SortId sort, BoundPod pod, const Prerequisites* prerequisites) {
  pod.arrival = ++arrivals_;
  const Slot slot = pods_.add(sort, pod, prerequisites != nullptr ? prerequisites->gpus : nullptr);
  count(sort, packed_->table().id_of(pod.node), 1);
  driver_.pods_changed(pod.node);
  if (prerequisites == nullptr) return slot;
  if (!prerequisites->devices.empty()) reservations_[slot] = devices_.reserve(*pod.pod, prerequisites);
  for (const ClaimBinding& binding : prerequisites->claims) {
    // A claim that a controller has made for the pod goes with it. Any other stays bound.
    const std::string user = binding.creation ? with_claims_of_their_own_[slot] = pod.qualified_name() : "";
    cluster_.assumed_claims.assume(binding, user, all_nodes_[pod.node].name);
  }
  return slot;
}

void RunningCluster::depart(Slot slot) {
  const SortId sort = pods_[slot].sort;
  const NodeIndex node = pods_[slot].bound.node;
  pods_.remove(slot);
  count(sort, packed_->table().id_of(node), -1);
  driver_.pods_changed(node);
  if (const auto held = reservations_.empty() ? decltype(reservations_)::node_type() : reservations_.extract(slot))
    devices_.release(held.mapped());
  if (with_claims_of_their_own_.empty()) return;
  if (const auto user = with_claims_of_their_own_.extract(slot)) cluster_.assumed_claims.release(user.mapped());
}

void RunningCluster::count(SortId sort, NodeId row, int sign) {
  ResourceTable& resources = packed_->resources();
  if (sign > 0) {
    resources.debit(footprints_[sort], row);
  } else if (!resources.credit(footprints_[sort], row)) {
    resources.repack(row);
  }
  best_nodes_->note_change(row);
}

std::span<const NodeIndex> RunningCluster::find_nodes(SortId sort, std::uint32_t pods, const KeptRoom& kept) {
  const PodClass& pod_class = *traits_[sort].pod_class;
  const NodeTable& table = packed_->table();
  const kernels::Columns& columns = packed_->columns();
  absl::flat_hash_map<NodeId, const Resources*> kept_on;
  for (const auto& [node, amounts] : kept) kept_on[table.id_of(node)] = &amounts;
  const auto leaves_kept_room = [&](NodeId row) {
    const auto amounts = kept_on.find(row);
    const kernels::ResourceBlock resources = columns.resources.block();
    return amounts == kept_on.end() || std::ranges::all_of(pod_class.needs_in(columns), [&](const kernels::Row& need) {
             return resources.free[resources.at(need, row)] - need.amount >=
                    amounts->second->amount(packed_->resources().name_of(need.column));
           });
  };

  found_.clear();
  std::size_t counted = 0;
  while (found_.size() < pods) {
    const NodeId row = best_nodes_->choose(pod_class, leaves_kept_room);
    if (row == kNoNode) break;
    assert_that(pod_class.statics->allows(columns, row) &&
                    kernels::fits(pod_class.needs_in(columns).data(), pod_class.demand->needs.size,
                                  columns.resources.block(), row),
                "a pod fits on the best node of its class");
    found_.push_back(table.index_of(row));
    if (found_.size() == pods) break;
    count(sort, row, 1);
    ++counted;
  }
  for (const NodeIndex node : std::span(found_).first(counted)) count(sort, table.id_of(node), -1);
  best_nodes_->readmit();
  if (found_.size() < pods) found_.clear();
  return found_;
}

std::deque<Pod> RunningCluster::nominees_for(const KeptRoom& kept) const {
  std::deque<Pod> nominees;
  for (const auto& [node, amounts] : kept) {
    auto spec = std::make_shared<PodSpec>();
    spec->requests = {amounts, amounts, amounts, amounts};
    spec->scheduler_name = "(a booking)";
    spec->priority = INT32_MAX;
    Pod& nominee = nominees.emplace_back();
    nominee.name = nominee.nominated_node = all_nodes_[node].name;
    nominee.ns = "(booked)";
    nominee.spec = std::move(spec);
  }
  return nominees;
}

RunningCluster::Round RunningCluster::run(std::vector<Replicas> pending, const KeptRoom& kept, bool may_preempt,
                                          Time now, Warnings& warnings) {
  ++ordinary_runs_;
  GivenPods given{.pending = std::move(pending),
                  .latest_start = now,
                  .submitted_to_kueue = submitted_to_kueue_,
                  .reclaims = may_preempt && cluster_.reclaims};
  const std::deque<Pod> nominees = nominees_for(kept);
  for (const Pod& nominee : nominees) given.pending.push_back({.pod = &nominee});
  if (has_kueue_ || driver_.backend() == BackendKind::kReference) given.bound = pods_.list(cluster_.nodes.size());
  if (cluster_.catalog.has_any<ResourceQuota>()) {
    for (const BoundPod& each : pods_.list(cluster_.nodes.size())) given.users_of_quotas.push_back(each.pod);
  }
  const bool preempts = may_preempt && options_.preemption != Preemption::kOff;
  Warnings found;
  Round round{std::make_shared<Backlog>(make_backlog(cluster_, profiles_, owners_, std::move(given), found,
                                                     preempts ? Preemption::kNeverInVain : Preemption::kOff))};
  // Only Kueue finds something to warn of that depends on the moment.
  if (!has_kueue_ || !kept.empty()) found = {};
  const Plan& plan = round.plan = place(*round.backlog, warnings);
  while (auto next = admit_again(round.backlog, plan, found))
    round.plan = place(*(round.backlog = std::move(next)), warnings);
  for (const BoundPod& victim : plan.evicted()) round.victims.push_back(pods_.slot_of(victim));
  for (const PodIndex pod : plan.bind_order()) round.starts.push_back({&round.backlog->entry_of(pod), pod});
  if (round.backlog->policy() != nullptr) note_turns(*round.backlog, plan);
  add_pod_caveats(*round.backlog, plan, found);
  add_new_kinds(found, warnings);
  devices_.deallocate_as_in(plan);
  return round;
}

/// Leaves the engine as it was.
Plan RunningCluster::place(const Backlog& backlog, Warnings& warnings) {
  Plan plan = driver_.run({backlog, pods_}, warnings).plan;
  for (const Plan::Step& step : plan.steps()) driver_.pods_changed(step.node);
  return plan;
}

void RunningCluster::note_turns(const Backlog& backlog, const Plan& plan) {
  for_each_turn(backlog, plan, [&](const Queue& queue, NodeIndex node) {
    cluster_.last_turns[queue.key][all_nodes_[node].name] = ++turns_;
  });
}

}  // namespace stowage::host
