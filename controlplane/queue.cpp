#include "controlplane/queue.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "controlplane/admission.h"
#include "controlplane/default_spread.h"
#include "model/refusal.h"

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
    const auto place_in_line = [](const QueueEntry& entry) {
      return std::tuple(-std::int64_t{entry.priority}, entry.pod->created.value_or(INT64_MAX), entry.pod->position);
    };
    std::vector<QueueEntry>& queue = backlog_.queue_;
    if (!std::ranges::is_sorted(queue, {}, place_in_line)) std::ranges::stable_sort(queue, {}, place_in_line);
    PodIndex next{};
    for (QueueEntry& entry : queue) {
      entry.first = next;
      next += entry.count;
    }
    if (has_groups_) form_gangs();
  }

  /// The cluster's own pods, and those that its workloads lack.
  void add_cluster(const SelectorOwners& owners, RangeRunner run) {
    const Cluster& cluster = backlog_.cluster();
    read_policy(warnings_);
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
    backlog_.queue_ = original->queue_;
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

 private:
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
    if (Policy::is_in(backlog_.cluster().catalog)) backlog_.policy_.emplace(backlog_.cluster().catalog, warnings);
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
    backlog_.gangs_.note_pending(
        {.pod = *entry.pod, .count = entry.count, .minimum = of_job != nullptr ? of_job->minimum : 0});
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
    }
  }

  void enqueue(Replicas replicas) {
    const Pod& pod = *replicas.pod;
    const PodSpec& spec = *pod.spec;
    const auto profile = std::ranges::find(profiles_, spec.scheduler_name, &Profile::name);
    if (profile == profiles_.end() && !pod.nominated_node.empty() &&
        std::ranges::any_of(profiles_, &Profile::keeps_foreign_nominations)) {
      warnings_.add("these pods only keep room on their nominated nodes, since no profile has their schedulerName",
                    replicas.describe(nodes_));
      backlog_.foreign_nominees_.push_back({&pod, priorities_.priority_of(spec)});
      return;
    }
    if (profile == profiles_.end()) {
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
    if (priorities_.lacks_class(spec)) {
      warnings_.add("these pods get the default priority, since their PriorityClass is not in the input",
                    replicas.describe(nodes_));
    }
    QueueEntry& entry = backlog_.queue_.emplace_back(QueueEntry{std::move(replicas)});
    entry.profile = &*profile;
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
    if (spec.uses_resource_claims) hold_back(entry, explain_resource_claims());
    if (spec.gated && profile->runs(Plugin::kSchedulingGates, Stage::kPreEnqueue)) hold_back(entry, explain_gate());
  }

  Backlog& backlog_;
  const std::vector<Node>& nodes_;
  const std::vector<Profile>& profiles_;
  Warnings& warnings_;
  const SelectorOwners& owners_;
  bool has_groups_ = false;
  std::optional<bool> adds_default_tolerations_;  ///< They cost a copy of each pod, and seldom matter.
  std::optional<QuotaLedger> quotas_;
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
  for (Replicas& each : pods.pending) {
    if (each.workload == nullptr && each.owner_selector == nullptr)
      each.owner_selector = owners_.selector_of_owner(*each.pod);
  }
  return make_backlog(original_->cluster(), profiles_, owners_, std::move(pods), warnings, original_->preemption());
}

}  // namespace stowage
