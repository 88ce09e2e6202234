#include "controlplane/queue.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "controlplane/admission.h"
#include "controlplane/claim_lookup.h"
#include "controlplane/default_spread.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/queue_order.h"
#include "model/gpu_policy.h"
#include "model/refusal.h"
#include "model/volcano.h"

namespace stowage {

class BacklogBuilder {
 public:
  BacklogBuilder(Backlog& backlog, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                 Warnings& warnings)
      : backlog_(backlog),
        nodes_(backlog.nodes()),
        profiles_(profiles),
        warnings_(warnings),
        owners_(owners),
        priorities_(backlog.cluster()),
        default_selectors_(owners, backlog.derived_) {}

  void add(Replicas replicas) {
    if (quotas_ && is_new(replicas)) return uncreated_.push_back(std::move(replicas));
    add_admitted(std::move(replicas));
  }

  /// Quotas go to the pods in the order of the input. Returns what is left of them.
  std::optional<QuotaLedger> create_pods_under_quotas() {
    std::ranges::stable_sort(uncreated_, {}, [](const Replicas& each) { return each.pod->position; });
    for (Replicas& replicas : uncreated_) add_admitted(std::move(replicas));
    return std::move(quotas_);
  }

  void order_queue() {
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

  /// The cluster's own pods, and those that its workloads lack.
  void add_cluster(const SelectorOwners& owners, RangeRunner run) {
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
      add({.pod = &pod, .owner_selector = pod.node_name.empty() ? owners.selector_of_owner(pod) : nullptr});
    }
    for (Replicas& replicas : missing) add(std::move(replicas));
  }

  void add_given(GivenPods pods) {
    read_policy(warnings_);
    backlog_.reclaims_ = pods.reclaims;
    if (admissions_) admissions_->workloads = std::move(pods.submitted_to_kueue);
    backlog_.latest_start_ = pods.latest_start;
    backlog_.bound_pods_ = std::move(pods.bound);
    backlog_.queue_.reserve(pods.pending.size());
    // For a few pods, adding the default tolerations is quicker than finding out whether they matter.
    constexpr std::size_t kNodesScannedForOnePod = 64;
    if (pods.pending.size() * kNodesScannedForOnePod < nodes_.size()) adds_default_tolerations_ = true;
    if (QuotaLedger::is_needed_for(backlog_.cluster().catalog) && std::ranges::any_of(pods.pending, is_new)) {
      quotas_.emplace(backlog_.cluster());
      for (const Pod* pod : pods.users_of_quotas) quotas_->count(*pod);
      for (const Replicas& each : pods.pending) {
        if (!is_new(each)) quotas_->count(*each.pod, each.count);
      }
      quotas_->create_claims();
    }
    for (Replicas& replicas : pods.pending) add(std::move(replicas));
  }

  void add_queue_of(std::shared_ptr<const Backlog> original, std::vector<BoundPod> bound,
                    absl::FunctionRef<NodeIndex(NodeIndex)> index_now, std::optional<QuotaLedger> quotas) {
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

  void continue_with(Admissions::Round round) { admissions_->round = std::move(round); }

 private:
  void admit_to_queues() {
    Warnings repeated;
    admissions_->submitted = std::move(backlog_.queue_);
    backlog_.queue_ = kueue::admit_workloads(backlog_, *admissions_, backlog_.derived_, backlog_.reasons_,
                                             backlog_.original_ ? repeated : warnings_);
    backlog_.admissions_ = admissions_;
    has_groups_ = true;
  }

  /// While no GPU is shared, the nodes' resources say all there is to say of whole ones.
  void mark_users_of_gpus() {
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

  void check_gpu_request(QueueEntry& entry) {
    const PodSpec& spec = *entry.pod->spec;
    has_scalars_ |= !spec.requests.held.scalars.empty();
    if (!spec.gpus) return;
    backlog_.shares_gpus_ = true;
    const auto refuse = [&](const std::string& why) {
      hold_back(entry, {Explanation::Kind::kUnsupported, "Unsupported: the pod needs a share of a GPU, " + why});
    };
    if (!entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter))
      refuse("and its profile does not run the filter NodeResourcesFit.");
    if (!entry.profile->grants_all_gpu_shares && spec.gpus->scheme != GpuScheme::kFgd)
      refuse("which only the scheduler of KAI, HAMi or Volcano can hand to the node.");
  }

  static bool is_new(const Replicas& replicas) {
    return replicas.workload != nullptr || awaits_creation(*replicas.pod);
  }

  TolerationPlugins toleration_plugins_for(const Pod& pod) {
    if (!pod.draft) return {};
    if (!adds_default_tolerations_) adds_default_tolerations_ = have_taints_of_outages(nodes_);
    return {*adds_default_tolerations_, backlog_.cluster().tolerates_extended_resources};
  }

  void add_admitted(Replicas replicas) {
    const bool is_created_now = is_new(replicas);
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

  void add_created(Replicas replicas) {
    if (!replicas.pod->node_name.empty()) {
      if (replicas.workload != nullptr) warnings_.inform(kBypassWarning, replicas.describe(nodes_));
      if (backlog_.policy() != nullptr && backlog_.policy()->fault_in(*replicas.pod))
        warnings_.add(kOutsidePolicyWarning, replicas.describe(nodes_));
      if (replicas.pod->resource_claims && lacks_allocations(replicas, backlog_.cluster())) {
        warnings_.add(
            "the devices of these running pods count as free, since the input lacks their allocated ResourceClaims",
            replicas.describe(nodes_));
      }
      if (replicas.pod->spec->gpus) {
        backlog_.shares_gpus_ = true;
        if (!replicas.pod->gpu_shares) warnings_.add(kUnrecordedGpusWarning, replicas.describe(nodes_));
      }
      add_bound_pods(replicas);
    } else if (!replicas.pod->terminating) {
      enqueue(std::move(replicas));
    }
  }

  void add_refused(Replicas replicas, const std::string& refusal) {
    const std::size_t first = backlog_.queue_.size();
    enqueue(std::move(replicas));
    for (QueueEntry& entry : std::span(backlog_.queue_).subspan(first))
      hold_back(entry, {Explanation::Kind::kRejected, fmt::format("Forbidden: {}.", refusal)});
  }

  void read_policy(Warnings& warnings) {
    const Catalog& catalog = backlog_.cluster().catalog;
    if (Policy::is_in(catalog)) backlog_.policy_.emplace(catalog, warnings, nodes_);
    if (kueue::is_in(catalog)) admissions_ = std::make_shared<Admissions>();
  }

  void form_gangs() {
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

  void note_pending_members(const QueueEntry& entry) {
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
      const Gang* earlier =
          asks_job && admissions_->round.number > 1 ? backlog_.original_->gang_of(*entry.pod) : nullptr;
      if (earlier != nullptr) members.minimum = earlier->minimum;
    }
    backlog_.gangs_.note_pending(members);
  }

  void add_bound_pods(const Replicas& replicas) {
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
    backlog_.bound_pods_.insert(backlog_.bound_pods_.end(), replicas.count,
                                {&pod, node->second, pod.name, pod.started});
  }

  void hold_back(QueueEntry& entry, Explanation reason) {
    std::deque<Explanation>& reasons = backlog_.reasons_;
    entry.held_back =
        !reasons.empty() && reasons.back() == reason ? &reasons.back() : &reasons.emplace_back(std::move(reason));
  }

  void check_against_policy(QueueEntry& entry) {
    const Policy* policy = backlog_.policy();
    const auto warn = [&](std::string_view message) { warnings_.add(message, entry.describe(nodes_)); };
    if (entry.pod->reserves && (policy == nullptr || policy->settings().most_bookings == 0))
      warn("these pods get no booking, since no QueuePolicy sets maxReservations above 0");
    if (policy == nullptr) {
      if (entry.pod->labels.contains(kQueueLabel))
        warn("the queues of these pods have no effect, since there is no Queue, QueuePolicy or LimitSet");
    } else if (const auto fault = policy->fault_in(*entry.pod)) {
      hold_back(entry, {Explanation::Kind::kPolicy, *fault + '.'});
    } else if (const auto refusal = policy->refusal_of(*entry.pod)) {
      hold_back(entry, {Explanation::Kind::kPolicy, *refusal + '.'});
    }
    if (policy == nullptr || !policy->has_quotas() || entry.priority == kNeverEvicts) return;
    const Policy::Branch& queue = policy->queues()[policy->queue_of(*entry.pod)];
    const bool asks = backlog_.preempts() && (queue.reclaims || policy->queues()[queue.holder].reclaims);
    entry.may_reclaim =
        (asks || backlog_.reclaims()) && queue.holder != kRootQueue && priorities_.may_preempt(*entry.pod->spec);
  }

  /// For the pods of other projects whose queues are not applied.
  void warn_of_foreign_queues(const QueueEntry& entry) {
    const Pod& pod = *entry.pod;
    const auto warn = [&](std::string_view message) { warnings_.add(message, entry.describe(nodes_)); };
    if (pod.awaits_admission && !admissions_ && !pod.spec->gated)
      warn("these pods are placed as if Kueue had admitted them, since there is no ClusterQueue or LocalQueue");
    if (pod.spec->scheduler_name == kDefaultScheduler && !pod.group) return;
    if (entry.profile->name != pod.spec->scheduler_name) {
      warnings_.inform(
          fmt::format("these pods are placed by the default scheduler's profile, and {} may prefer other nodes",
                      pod.spec->scheduler_name),
          entry.describe(nodes_));
    }
    if (pod.labels.contains("kai.scheduler/queue"))
      warn("the queues of these pods have no effect, since they are KAI's");
    if (backlog_.policy() != nullptr && backlog_.policy()->is_volcano()) return;
    if (const std::string_view queue = volcano_queue_named_by(pod, backlog_.cluster().catalog);
        !queue.empty() && queue != kVolcanoDefaultQueue) {
      warn("the queues of these pods have no effect, since no Queue of Volcano is applied");
    }
  }

  /// Kueue takes its own gates away when it admits the pod.
  bool stays_gated(const Pod& pod, const Profile& profile) const {
    return pod.spec->gated && profile.runs(Plugin::kSchedulingGates, Stage::kPreEnqueue) &&
           !(admissions_ && pod.spec->has_only_kueue_gates && (pod.awaits_admission || !pod.spec->has_admission_gate));
  }

  void enqueue(Replicas replicas) {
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
      for (std::uint32_t replica = 0; replica < replicas.count; ++replica)
        enqueue(replicas.slice(replica, replica + 1));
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
    check_against_policy(entry);
    warn_of_foreign_queues(entry);
    entry.has_devices = asks_for_devices(pod, backlog_.cluster().catalog);
    if (auto obstacle = entry.has_devices ? obstacle_to_devices(entry, backlog_.cluster()) : std::nullopt)
      hold_back(entry, *std::move(obstacle));
    check_gpu_request(entry);
    if (stays_gated(pod, *profile)) hold_back(entry, explain_gate());
  }

  Backlog& backlog_;
  const std::vector<Node>& nodes_;
  const std::vector<Profile>& profiles_;
  Warnings& warnings_;
  const SelectorOwners& owners_;
  bool has_groups_ = false;
  bool has_scalars_ = false;      ///< Some pending pod requests one.
  bool has_all_objects_ = false;  ///< The cluster is the whole input, and does not say whether it `may_share_gpus`.
  std::optional<bool> adds_default_tolerations_;  ///< They cost a copy of each pod, and seldom matter.
  std::optional<QuotaLedger> quotas_;
  std::shared_ptr<Admissions> admissions_;  ///< Null without Kueue's queues.
  std::vector<Replicas> uncreated_;
  Priorities priorities_;
  DefaultSelectors default_selectors_;
  absl::flat_hash_map<std::string_view, NodeIndex> node_indices_;
};

static Backlog own_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                           Warnings& warnings, Preemption preemption, RangeRunner run,
                           std::optional<QuotaLedger>& quotas_left) {
  require_room_for_nodes(cluster.nodes.size());
  Backlog backlog(cluster, preemption);
  BacklogBuilder builder(backlog, profiles, owners, warnings);
  builder.add_cluster(owners, run);
  quotas_left = builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

void require_room_for_nodes(std::size_t nodes) {
  if (nodes > kMostNodes) throw InputError(fmt::format("the input has more than {} nodes", kMostNodes));
}

Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings,
                     Preemption preemption, RangeRunner run) {
  std::optional<QuotaLedger> quotas_left;
  return own_backlog(cluster, profiles, SelectorOwners(cluster, run), warnings, preemption, run, quotas_left);
}

Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                     GivenPods pods, Warnings& warnings, Preemption preemption) {
  Backlog backlog(cluster, preemption);
  BacklogBuilder builder(backlog, profiles, owners, warnings);
  builder.add_given(std::move(pods));
  builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

std::shared_ptr<const Backlog> admit_again(const std::shared_ptr<const Backlog>& backlog, const Plan& plan,
                                           Warnings& warnings) {
  if (backlog->admissions() == nullptr) return nullptr;
  std::optional<Admissions::Round> round = kueue::review_trials(*backlog, plan, warnings);
  if (!round) return nullptr;
  const auto next = std::make_shared<Backlog>(backlog->cluster(), backlog->preemption());
  // No pod is added, so none needs a profile or an owner.
  const std::vector<Profile> profiles;
  const SelectorOwners owners;
  Warnings repeated;
  BacklogBuilder builder(*next, profiles, owners, repeated);
  builder.add_queue_of(
      backlog, backlog->bound_pods(), [](NodeIndex node) { return node; }, std::nullopt);
  builder.continue_with(*std::move(round));
  builder.order_queue();
  return next;
}

QueueTemplate::QueueTemplate(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings,
                             Preemption preemption, RangeRunner run)
    : profiles_(profiles),
      owners_(cluster, run),
      original_nodes_(cluster.nodes.size()),
      original_(
          std::make_shared<Backlog>(own_backlog(cluster, profiles, owners_, warnings, preemption, run, quotas_))) {}

Backlog QueueTemplate::make(std::span<const NodeIndex> origins, std::vector<BoundPod> bound,
                            std::span<const Replicas> further, Warnings& warnings) const {
  std::vector<NodeIndex> indices;
  const auto index_now = [&](NodeIndex origin) {
    if (indices.empty()) {
      indices.resize(original_nodes_, kGoneNode);
      for (NodeIndex index{}; index < origins.size(); ++index) {
        if (origins[index] != kGoneNode) indices[origins[index]] = index;
      }
    }
    return indices[origin];
  };
  Backlog backlog(original_->cluster(), original_->preemption());
  BacklogBuilder builder(backlog, profiles_, owners_, warnings);
  builder.add_queue_of(original_, std::move(bound), index_now, quotas_);
  for (const Replicas& replicas : further) builder.add(replicas);
  builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

Backlog QueueTemplate::make_instead(GivenPods pods, Warnings& warnings) const {
  if (original_->policy() != nullptr) pods.latest_start = original_->now();
  pods.reclaims = original_->reclaims();
  for (Replicas& each : pods.pending) {
    if (each.workload == nullptr && each.owner_selector == nullptr)
      each.owner_selector = owners_.selector_of_owner(*each.pod);
  }
  return make_backlog(original_->cluster(), profiles_, owners_, std::move(pods), warnings, original_->preemption());
}

}  // namespace stowage
