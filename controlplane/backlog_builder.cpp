#include "controlplane/backlog_builder.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/pod_checks.h"
#include "controlplane/queue_order.h"
#include "model/gpu_policy.h"
#include "model/refusal.h"

namespace stowage {
namespace {

bool is_uncreated(const Replicas& replicas) { return replicas.workload != nullptr || awaits_creation(*replicas.pod); }

}  // namespace

BacklogBuilder::BacklogBuilder(Backlog& backlog, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                               Warnings& warnings)
    : backlog_(backlog),
      nodes_(backlog.nodes()),
      profiles_(profiles),
      warnings_(warnings),
      owners_(owners),
      priorities_(backlog.cluster()),
      default_selectors_(owners, backlog.derived_) {}

void BacklogBuilder::add(Replicas replicas) {
  if (quotas_ && is_uncreated(replicas)) return uncreated_.push_back(std::move(replicas));
  add_admitted(std::move(replicas));
}

std::optional<QuotaLedger> BacklogBuilder::create_pods_under_quotas() {
  std::ranges::stable_sort(uncreated_, {}, [](const Replicas& each) { return each.pod->position; });
  for (Replicas& replicas : uncreated_) add_admitted(std::move(replicas));
  return std::move(quotas_);
}

void BacklogBuilder::order_queue() {
  std::vector<QueueEntry>& queue = backlog_.queue_;
  const auto place = [](const QueueEntry& entry) { return place_in_line(entry, entry.pod->position); };
  if (!std::ranges::is_sorted(queue, {}, place)) std::ranges::stable_sort(queue, {}, place);
  if (admissions_) admit_to_queues();
  PodIndex next{};
  for (QueueEntry& entry : queue) {
    entry.first = next;
    next += entry.count;
  }
  if (has_groups_) form_gangs();
  mark_users_of_gpus();
  if (admissions_) kueue::find_entries_of_trials(queue, *admissions_);
}

void BacklogBuilder::add_cluster(RangeRunner run) {
  const Cluster& cluster = backlog_.cluster();
  has_all_objects_ = true;
  read_policy(warnings_);
  for (const Workload& each : std::span(cluster.workloads).first(admissions_ ? cluster.workloads.size() : 0)) {
    if (kueue::is_submitted(each)) admissions_->workloads.push_back(&each);
  }
  if (backlog_.policy() != nullptr) {
    for (const Pod& pod : cluster.pods) note_start(pod.started, backlog_.latest_start_);
  }
  if (QuotaLedger::is_needed_for(cluster.catalog)) {
    quotas_.emplace(cluster).count_own_pods();
    quotas_->create_claims();
  }
  std::vector<Replicas> missing = missing_replicas(cluster, nodes_, backlog_.derived_, run, &warnings_);
  backlog_.bound_pods_.reserve(cluster.pods.size());
  backlog_.queue_.reserve(missing.size());
  for (const Pod& pod : cluster.pods) {
    if (pod.finished) continue;
    add({.pod = &pod, .owner_selector = pod.node_name.empty() ? owners_.selector_of_owner(pod) : nullptr});
  }
  for (Replicas& replicas : missing) add(std::move(replicas));
}

void BacklogBuilder::add_given(GivenPods pods) {
  read_policy(warnings_);
  backlog_.reclaims_ = pods.reclaims;
  if (admissions_) admissions_->workloads = std::move(pods.submitted_to_kueue);
  backlog_.latest_start_ = pods.latest_start;
  backlog_.bound_pods_ = std::move(pods.bound);
  backlog_.queue_.reserve(pods.pending.size());
  // For a few pods, adding the default tolerations is quicker than finding out whether they matter.
  constexpr std::size_t kNodesScannedForOnePod = 64;
  if (pods.pending.size() * kNodesScannedForOnePod < nodes_.size()) adds_default_tolerations_ = true;
  if (QuotaLedger::is_needed_for(backlog_.cluster().catalog) && std::ranges::any_of(pods.pending, is_uncreated)) {
    quotas_.emplace(backlog_.cluster());
    for (const Pod* pod : pods.users_of_quotas) quotas_->count(*pod);
    for (const Replicas& each : pods.pending) {
      if (!is_uncreated(each)) quotas_->count(*each.pod, each.count);
    }
    quotas_->create_claims();
  }
  for (Replicas& replicas : pods.pending) add(std::move(replicas));
}

void BacklogBuilder::add_queue_of(std::shared_ptr<const Backlog> original, std::vector<BoundPod> bound,
                                  absl::FunctionRef<NodeIndex(NodeIndex)> index_now,
                                  std::optional<QuotaLedger> quotas) {
  quotas_ = std::move(quotas);
  Warnings repeated;
  read_policy(repeated);
  backlog_.latest_start_ = original->latest_start_;
  backlog_.bound_pods_ = std::move(bound);
  backlog_.reclaims_ = original->reclaims_;
  backlog_.shares_gpus_ |= original->shares_gpus_;
  backlog_.queue_ = original->admissions_ ? original->admissions_->submitted : original->queue_;
  if (admissions_ && original->admissions_) admissions_->workloads = original->admissions_->workloads;
  backlog_.foreign_nominees_ = original->foreign_nominees_;
  for (QueueEntry& entry : backlog_.queue_) {
    has_groups_ |= entry.pod->group != nullptr;
    if (entry.pinned_to.empty()) continue;
    std::ranges::transform(entry.pinned_to, entry.pinned_to.begin(), index_now);
    entry.count -= static_cast<std::uint32_t>(std::erase(entry.pinned_to, kGoneNode));
  }
  std::erase_if(backlog_.queue_, [](const QueueEntry& entry) { return entry.count == 0; });
  backlog_.original_ = std::move(original);
}

void BacklogBuilder::admit_to_queues() {
  Warnings repeated;
  admissions_->submitted = std::move(backlog_.queue_);
  backlog_.queue_ = kueue::admit_workloads(backlog_, *admissions_, backlog_.derived_, backlog_.reasons_,
                                           backlog_.original_ ? repeated : warnings_);
  backlog_.admissions_ = admissions_;
  has_groups_ = true;
}

/// While no GPU is shared, the nodes' resources say all there is to say of whole ones.
void BacklogBuilder::mark_users_of_gpus() {
  const auto registers_gpus = [](const Node& node) { return node.registered_gpus != nullptr; };
  if (has_all_objects_ && has_scalars_) backlog_.shares_gpus_ |= std::ranges::any_of(nodes_, registers_gpus);
  const GpuPolicy policy = backlog_.cluster().gpu_policy;
  if (!backlog_.shares_gpus_ && policy == GpuPolicy::kProfile) return;
  for (QueueEntry& entry : backlog_.queue_) {
    entry.has_gpus = is_scored_by(policy, entry) ||
                     (wants_gpus(*entry.pod->spec) && entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter));
    backlog_.tracks_gpus_ |= entry.has_gpus;
  }
}

TolerationPlugins BacklogBuilder::toleration_plugins_for(const Pod& pod) {
  if (!pod.draft) return {};
  if (!adds_default_tolerations_) adds_default_tolerations_ = have_taints_of_outages(nodes_);
  return {*adds_default_tolerations_, backlog_.cluster().tolerates_extended_resources};
}

void BacklogBuilder::add_admitted(Replicas replicas) {
  const bool is_created_now = is_uncreated(replicas);
  Admission admission = admit(*replicas.pod, backlog_.cluster().catalog, toleration_plugins_for(*replicas.pod));
  if (admission.pod) replicas.pod = &backlog_.derived_.pods.emplace_back(*std::move(admission.pod));
  if (admission.lacks_runtime_class) {
    warnings_.add(kMissingRuntimeClassWarning, replicas.describe(nodes_));
  }
  if (is_created_now && !admission.refusal.empty()) return add_refused(std::move(replicas), admission.refusal);
  if (!is_created_now || !quotas_) return add_created(std::move(replicas));
  const auto [created, refusal] = quotas_->create(replicas, admission.unstated, warnings_);
  if (created > 0) add_created(replicas.slice(0, created));
  if (created < replicas.count) add_refused(replicas.slice(created, replicas.count), refusal);
}

void BacklogBuilder::add_created(Replicas replicas) {
  if (!replicas.pod->node_name.empty()) {
    warn_of_running_pods(replicas, backlog_, warnings_);
    backlog_.shares_gpus_ |= static_cast<bool>(replicas.pod->spec->gpus);
    add_bound_pods(replicas);
  } else if (!replicas.pod->terminating) {
    enqueue(std::move(replicas));
  }
}

void BacklogBuilder::add_refused(Replicas replicas, const std::string& refusal) {
  const std::size_t first = backlog_.queue_.size();
  enqueue(std::move(replicas));
  for (QueueEntry& entry : std::span(backlog_.queue_).subspan(first))
    hold_back(entry, {Explanation::Kind::kRejected, fmt::format("Forbidden: {}.", refusal)});
}

void BacklogBuilder::read_policy(Warnings& warnings) {
  const Catalog& catalog = backlog_.cluster().catalog;
  if (Policy::is_in(catalog)) backlog_.policy_.emplace(catalog, warnings, nodes_);
  if (kueue::is_in(catalog)) admissions_ = std::make_shared<Admissions>();
}

void BacklogBuilder::form_gangs() {
  for (const QueueEntry& entry : backlog_.queue_) note_pending_members(entry);
  for (QueueEntry& entry : backlog_.queue_) {
    entry.gang = backlog_.gang_of(*entry.pod);
    if (entry.held_back != nullptr || entry.gang == nullptr) continue;
    const PodSetTopology* pod_set = entry.gang->pod_set_of(*entry.pod);
    if (!entry.gang->is_defined) {
      hold_back(entry, explain_undefined_gang(*entry.pod));
    } else if (pod_set != nullptr && !pod_set->fault.empty()) {
      hold_back(entry, {Explanation::Kind::kGang, pod_set->fault});
    }
  }
}

void BacklogBuilder::note_pending_members(const QueueEntry& entry) {
  const GroupRef* group = entry.pod->group.get();
  if (group == nullptr) return;
  const bool asks_job = group->implied_by == name_of(Workload::Kind::kJob) && entry.workload == nullptr;
  const GroupRef* of_job = asks_job ? owners_.gang_of_job(*entry.pod) : nullptr;
  if (asks_job && of_job == nullptr && group->is_whole && group->minimum == 0) {
    warnings_.add("the gangs of these pods need only their pending members, since their Jobs are not in the input",
                  entry.describe(nodes_));
  }
  PendingMembers members{.pod = *entry.pod, .count = entry.count, .minimum = of_job != nullptr ? of_job->minimum : 0};
  if (admissions_) {
    if (admissions_->topologies.contains(entry.pod)) members.topology = admissions_->topologies.at(entry.pod);
    // Later rounds do not know the owners.
    const Gang* earlier = asks_job && admissions_->round.number > 1 ? backlog_.original_->gang_of(*entry.pod) : nullptr;
    if (earlier != nullptr) members.minimum = earlier->minimum;
  }
  backlog_.gangs_.note_pending(members);
}

void BacklogBuilder::add_bound_pods(const Replicas& replicas) {
  if (node_indices_.empty()) {
    node_indices_.reserve(nodes_.size());
    for (NodeIndex index{}; index < nodes_.size(); ++index) node_indices_.emplace(nodes_[index].name, index);
  }
  const auto node = node_indices_.find(replicas.pod->node_name);
  if (node == node_indices_.end()) {
    warnings_.add("these pods are left out, since their nodes are not in the input", replicas.describe(nodes_));
    return;
  }
  const Pod& pod = *replicas.pod;
  backlog_.bound_pods_.insert(backlog_.bound_pods_.end(), replicas.count, {&pod, node->second, pod.name, pod.started});
}

void BacklogBuilder::hold_back(QueueEntry& entry, Explanation reason) {
  std::deque<Explanation>& reasons = backlog_.reasons_;
  entry.held_back =
      !reasons.empty() && reasons.back() == reason ? &reasons.back() : &reasons.emplace_back(std::move(reason));
}

void BacklogBuilder::enqueue(Replicas replicas) {
  const Pod& pod = *replicas.pod;
  const PodSpec& spec = *pod.spec;
  const Profile* profile = find_profile(profiles_, spec.scheduler_name);
  if (!pod.nominated_node.empty() && (profile == nullptr || profile->name != spec.scheduler_name) &&
      std::ranges::any_of(profiles_, &Profile::keeps_foreign_nominations)) {
    warnings_.add("these pods only keep room on their nominated nodes, since no profile has their schedulerName",
                  replicas.describe(nodes_));
    backlog_.foreign_nominees_.push_back({&pod, priorities_.priority_of(spec)});
    return;
  }
  if (profile == nullptr) {
    warnings_.add(
        fmt::format("these pods are left out, since no profile has their schedulerName, \"{}\"", spec.scheduler_name),
        replicas.describe(nodes_));
    return;
  }
  if (!replicas.pinned_to.empty() && !profile->runs(Plugin::kNodeAffinity, Stage::kPreFilter)) {
    // Without that stage a pin is a node selector like any other.
    for (std::uint32_t replica = 0; replica < replicas.count; ++replica) {
      enqueue({.pod = &backlog_.derived_.pods.emplace_back(replicas.spell_out(replica, nodes_)),
               .workload = replicas.workload});
    }
    return;
  }
  if (pod.resource_claims && replicas.count > 1 && replicas.workload == nullptr &&
      !find_claims_of(replicas, backlog_.cluster()).fault.empty()) {
    // The reason may have each pod's name.
    for (std::uint32_t replica = 0; replica < replicas.count; ++replica) enqueue(replicas.slice(replica, replica + 1));
    return;
  }
  if (priorities_.lacks_class(spec)) {
    warnings_.add("these pods get the default priority, since their PriorityClass is not in the input",
                  replicas.describe(nodes_));
  }
  QueueEntry& entry = backlog_.queue_.emplace_back(QueueEntry{std::move(replicas)});
  entry.profile = profile;
  if (spec.spread.empty()) entry.default_selector = default_selectors_.combined(pod, entry.owner_selector);
  if (spec.spread.empty() && entry.owner_selector == nullptr && !profile->default_spread.empty() &&
      SelectorOwners::spreads_by_owner(pod)) {
    warnings_.add("these pods are not spread by their owners' selectors, since the owners are not in the input",
                  entry.describe(nodes_));
  }
  entry.has_volumes = pod.volumes != nullptr;
  entry.is_nominated = !pod.nominated_node.empty();
  has_groups_ |= pod.group != nullptr;
  if (owners_.gang_of_job(pod) != nullptr && !asks_for_topology(pod))
    warnings_.add(kUnmarkedPodsWarning, entry.describe(nodes_));
  entry.priority = priorities_.priority_of(spec);
  entry.may_preempt = priorities_.may_preempt(spec) && profile->runs(Plugin::kDefaultPreemption, Stage::kPostFilter);
  entry.may_reclaim = may_reclaim(entry, backlog_, priorities_);
  entry.has_devices = asks_for_devices(pod, backlog_.cluster().catalog);
  has_scalars_ |= !spec.requests.held.scalars.empty();
  backlog_.shares_gpus_ |= static_cast<bool>(spec.gpus);
  check(entry);
}

/// Of several reasons to hold the pods back, the last is given.
void BacklogBuilder::check(QueueEntry& entry) {
  const bool has_kueue = admissions_ != nullptr;
  if (auto obstacle = obstacle_in_policy(entry, backlog_, warnings_)) hold_back(entry, *std::move(obstacle));
  warn_of_foreign_queues(entry, backlog_, has_kueue, warnings_);
  if (auto obstacle = entry.has_devices ? obstacle_to_devices(entry, backlog_.cluster()) : std::nullopt)
    hold_back(entry, *std::move(obstacle));
  if (auto obstacle = obstacle_to_gpu_shares(entry)) hold_back(entry, *std::move(obstacle));
  if (stays_gated(entry, has_kueue)) hold_back(entry, explain_gate());
}

}  // namespace stowage
