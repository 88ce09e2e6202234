#include "whatif/capacity.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/controllers.h"
#include "controlplane/implied_workloads.h"
#include "controlplane/quota_ledger.h"
#include "host/session/trials.h"
#include "whatif/boundary.h"

namespace stowage::whatif {
namespace {

/// Of the rules that placing pods can bring into play, the one that refuses most nodes.
std::string what_runs_out(const Explanation& reason) {
  const auto weight = [](const std::pair<Objection, std::int64_t>& each) {
    const Refusal refusal = each.first.refusal;
    // A skew comes about because some domain has run out of something else.
    return std::tuple(traits_of(refusal).has(RefusalTraits::kUsedUp), refusal != Refusal::kSpreadSkew, each.second);
  };
  if (reason.kind == Explanation::Kind::kPolicy) return "a quota or limit";
  if (const std::string_view quota = exceeded_quota_in(reason.text); !quota.empty())
    return fmt::format("the ResourceQuota {}", quota);
  const auto most = std::ranges::max_element(reason.nodes_by_objection, {}, weight);
  return most == reason.nodes_by_objection.end() ? "" : describe_what_runs_out(most->first);
}

bool is_in_a_group(const Pod& pod) { return pod.group || pod.labels.contains(kKueueGroupLabel); }

/// The labels by which an operator keeps the pods of one of its Jobs or groups apart from those of all others.
std::vector<std::string> exclusive_labels_of(const Replicas& member) {
  std::vector<std::string> keys;
  if (member.workload->made_by.empty()) return keys;
  for (const PodAffinityTerm& term : member.pod->spec->affinity) {
    for (const std::string& key : term.mismatch_label_keys) {
      if (member.pod->labels.contains(key) && std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  return keys;
}

/// Counts in *units*: copies, or single pods where the mix is one workload that is no gang.
class CapacitySearch {
 public:
  CapacitySearch(Input input, Cluster mix, const host::PlaceOptions& options, Warnings& warnings)
      : input_(std::move(input)), mix_(std::move(mix)), warnings_(warnings) {
    if (!mix_.nodes.empty()) throw InputError("--workload: has nodes, which belong with the cluster's files");
    adopt_surroundings();
    list_members();
    trials_.emplace(input_.cluster, input_.profiles, options, warnings);
  }

  CapacityAnswer run(const Drain* drain) && {
    const host::Placement baseline = trials_->run({}, warnings_);
    if (drain != nullptr) warn_of_templates(answer_.drain.emplace(drain->answer(baseline)), warnings_);
    own_pods_ = baseline.plan.end();
    own_placed_ = baseline.plan.placed_count();
    first_ordinal_ = static_cast<std::uint32_t>(input_.cluster.pods.size()) + own_pods_;  // No name is taken.
    if (own_placed_ < own_pods_)
      warnings_.inform(fmt::format("{} of the cluster's own pending pods are not placed", own_pods_ - own_placed_));
    const std::vector<BoundPod> bound = trials_->bound_pods().list(input_.cluster.nodes.size());
    answer_.before = Usage(*baseline.backlog, bound, baseline.plan).totals();
    if (unit_pods_ > kMostCopiedPods)
      throw InputError(fmt::format("--workload: is past the limit of {} pods", kMostCopiedPods));

    const std::int64_t most = std::min(bound_by_resources() + 1, kMostCopiedPods / unit_pods_);
    const std::int64_t units = search(most);
    answer_.is_at_limit = units == most;
    answer_.copies = is_lone() ? units / answer_.members.front().pods_in_a_copy : units;
    for (CapacityAnswer::Member& member : answer_.members)
      member.pods = is_lone() ? units : units * member.pods_in_a_copy;
    const host::Placement& last = try_units(is_lone() ? tried_ : std::min(units + 1, most));
    Usage when_full(*last.backlog, bound, last.plan);
    answer_.after = when_full.totals();
    answer_.held_when_full = std::move(when_full.held);
    if (!answer_.is_at_limit) note_failure(last);
    for (const auto& [message, subjects] : last_warnings_.list()) {
      if (std::ranges::count(warnings_.list(), message, &Warning::message) == 0)
        warnings_.add(message, "the copies", last_warnings_.sort_of(message));
    }
    return std::move(answer_);
  }

 private:
  bool is_lone() const {
    return unit_.size() == 1 && !is_in_a_group(*unit_.front().pod) && exclusive_labels_of(unit_.front()).empty();
  }

  void adopt_surroundings() {
    Cluster& cluster = input_.cluster;
    borrow_templates(mix_.workloads, cluster.workloads);
    std::ranges::move(mix_.services, std::back_inserter(cluster.services));
    cluster.namespaces.merge(mix_.namespaces);
    cluster.priority_classes.merge(mix_.priority_classes);
    for (Record& record : std::move(mix_.catalog).take_all()) {
      if (cluster.catalog.find(record.index(), key_of(record)) == nullptr) cluster.catalog.put(std::move(record));
    }
  }

  void list_members() {
    for (Workload& workload : mix_.workloads) {
      if (workload.kind == Workload::Kind::kDaemonSet)
        throw InputError(fmt::format("--workload: DaemonSet {}: has one pod for each node, and cannot be copied",
                                     workload.pod.qualified_name()));
    }
    const std::vector<Pod> pods = std::exchange(mix_.pods, {});
    for (Replicas& replicas : missing_replicas(mix_, {}, derived_))
      add_member(replicas, name_of(replicas.workload->kind));
    static const Workload kMakesClaims;
    for (const Pod& pod : pods) add_member({.pod = &pod, .workload = &kMakesClaims}, "Pod");
    if (unit_.empty()) throw InputError("--workload: has no Pod, and no workload with replicas");
    if (!is_lone()) return;
    unit_pods_ = unit_.front().count = 1;
    drop_idle_preferences(derived_.pods.back());
  }

  /// Like pods that only fill nodes up end on the same ones in whatever order, and spreading so many is slow.
  void drop_idle_preferences(Pod& pod) const {
    const Profile& profile = *find_profile(input_.profiles, pod.spec->scheduler_name);
    const bool may_change_scope = !pod.spec->affinity.empty() && input_.cluster.catalog.has_any<ResourceQuota>();
    if (pod.volumes || asks_for_devices(pod, input_.cluster.catalog) || may_change_scope ||
        Policy::is_in(input_.cluster.catalog) ||
        std::ranges::any_of(pod.spec->spread.empty() ? profile.default_spread : pod.spec->spread,
                            &SpreadConstraint::hard) ||
        !std::ranges::all_of(pod.spec->affinity, &PodAffinityTerm::is_preferred)) {
      return;
    }
    const auto spec = std::make_shared<PodSpec>(*pod.spec);
    spec->affinity.clear();
    spec->spread = {
        {.topology_key = std::string(kZoneLabel), .hard = false}};  // It selects nothing, and keeps the defaults off.
    pod.spec = spec;
  }

  void add_member(Replicas replicas, std::string_view kind) {
    Pod& pod = derived_.pods.emplace_back(*replicas.pod);
    const std::string name = fmt::format("{} {}", kind, pod.qualified_name());
    if (find_profile(input_.profiles, pod.spec->scheduler_name) == nullptr)
      throw InputError(fmt::format("--workload: {}: spec.schedulerName: no profile has this name", name));
    const auto spec = std::make_shared<PodSpec>(*pod.spec);
    spec->priority_class = Priorities(input_.cluster).class_name_of(*spec);  // For the scopes of quotas.
    spec->priority = kNeverEvicts;
    pod.spec = spec;
    pod.awaits_admission = pod.labels.contains(kKueueQueueLabel);
    if (pod.awaits_admission) pod.labels.set(kKueuePriorityLabel, "");
    pod.created.reset();
    pod.position = UINT64_MAX;
    if (!pod.node_name.empty())
      warnings_.inform("the nodeName of these workloads is ignored, so their copies may go to any node", name);
    pod.node_name = pod.nominated_node = "";
    pod.terminating = pod.reserves = false;
    replicas.pod = &pod;
    unit_pods_ += replicas.count;
    answer_.members.push_back({name, replicas.count});
    unit_.push_back(std::move(replicas));
  }

  const Pod* with_own_exclusive_labels(const Replicas& member, std::int64_t copy) {
    const std::vector<std::string> keys = exclusive_labels_of(member);
    if (keys.empty()) return member.pod;
    Pod& pod = derived_.pods.emplace_back(*member.pod);
    for (const std::string& key : keys) pod.labels.set(key, fmt::format("{}-copy-{}", *pod.labels.find(key), copy + 1));
    return &pod;
  }

  /// Each copy of a gang is a gang of its own.
  const Pod* member_of_copy(const Pod& pod, std::int64_t copy) {
    if (!is_in_a_group(pod)) return &pod;
    Pod& member = derived_.pods.emplace_back(pod);
    const std::string suffix = fmt::format("-copy-{}", copy + 1);
    if (const std::string* unit = pod.labels.find(kKueueGroupLabel))
      member.labels.set(kKueueGroupLabel, *unit + suffix);
    if (!pod.group) return &member;
    const auto group = std::make_shared<GroupRef>(*pod.group);
    (group->workload.empty() ? group->name : group->replica) += suffix;
    if (const auto* original = input_.cluster.catalog.find<PodGroup>(pod.ns + '/' + pod.group->name)) {
      PodGroup definition = *original;
      definition.key = pod.ns + '/' + group->name;
      input_.cluster.catalog.put(std::move(definition));
    }
    member.group = group;
    return &member;
  }

  /// No more units can fit, by the sums of cpu, memory and pods.
  std::int64_t bound_by_resources() const {
    Resources asked;
    for (const Replicas& member : unit_) {
      const Profile& profile = *find_profile(input_.profiles, member.pod->spec->scheduler_name);
      if (!profile.runs(Plugin::kNodeResourcesFit, Stage::kFilter)) return kMostCopiedPods;
      const Resources& held = member.pod->spec->requests.ask;
      const Resources counted{held.cpu, held.memory, 0, 1};
      for (std::uint32_t i = 0; i < member.count; ++i) asked += counted;
    }
    double bound = kMostCopiedPods;
    for (const Usage::Total& total : std::span(answer_.before).first(3)) {
      if (const auto amount = static_cast<double>(asked.amount(total.resource)); amount > 0)
        bound = std::min(bound, (total.allocatable - total.held) / amount + 1e-6);
    }
    return static_cast<std::int64_t>(bound);
  }

  const host::Placement& try_units(std::int64_t units) {
    if (units == tried_) return last_;
    last_ = host::Placement();
    if (is_lone()) {
      copies_ = unit_;
      copies_.front().count = static_cast<std::uint32_t>(units);
      copies_.front().first_ordinal = first_ordinal_;
    }
    for (auto copy = std::ssize(copies_) / std::ssize(unit_); !is_lone() && copy < units; ++copy) {
      for (const Replicas& member : unit_) {
        copies_.push_back(member);
        copies_.back().pod = member_of_copy(*with_own_exclusive_labels(member, copy), copy);
        copies_.back().first_ordinal = first_ordinal_ + copy * member.count;
      }
    }
    tried_ = units;
    return last_ = trials_->run(std::span(copies_).first(is_lone() ? 1 : units * unit_.size()), last_warnings_ = {});
  }

  /// How many of the first units are whole, without loss to the cluster's own pods.
  std::int64_t whole_units(const Plan& plan) const {
    std::uint32_t own = 0;
    for (PodIndex pod{}; (pod = plan.next_placed(pod, own_pods_)) < own_pods_; ++pod) ++own;
    return own < own_placed_ ? 0 : (plan.next_unplaced(own_pods_, plan.end()) - own_pods_) / unit_pods_;
  }

  /// Whether the plan up to the last of these units is one pass in order, and so the plan of a run without the rest.
  bool is_plain_up_to(std::int64_t units) const {
    const std::span<const Plan::Step> steps = last_.plan.steps();
    return last_.backlog->policy() == nullptr && last_.backlog->admissions() == nullptr &&
           last_.plan.victim_count() + last_.plan.withdrawals() == 0 &&
           std::ranges::is_sorted(steps.first(own_placed_ + units * unit_pods_), {}, &Plan::Step::pod) &&
           (units == 0 || steps[own_placed_ + units * unit_pods_ - 1].pod == own_pods_ + units * unit_pods_ - 1);
  }

  /// A run with too many units gives a guess, which runs with just enough then confirm or mend.
  std::int64_t search(std::int64_t most) {
    const auto fits = [&](std::int64_t units) { return whole_units(try_units(units).plan) == units; };
    std::int64_t no = is_lone() ? most : std::min<std::int64_t>(most, 1024);
    for (; fits(no); no = no * 64 < most ? no * 16 : most) {
      if (no == most) return most;
    }
    const std::int64_t guess = whole_units(last_.plan);
    if (is_lone() && guess > 0 && is_plain_up_to(guess) && last_.plan.placed_count() == own_placed_ + guess)
      return guess;
    std::int64_t units = 0;
    if (guess > 0 && !is_plain_up_to(guess) && !fits(guess)) {
      units = find_boundary(0, guess, fits);
    } else {
      units = fits(guess + 1) ? find_boundary(guess + 1, no, fits) : guess;
    }
    try_units(units + 1);
    return units;
  }

  void note_failure(const host::Placement& placement) {
    const PodIndex pod = placement.plan.next_unplaced(own_pods_, placement.plan.end());
    if (pod == placement.plan.size()) {
      answer_.reason = "One more would take the room of the cluster's own pending pods.";
      return;
    }
    std::int64_t offset = (pod - own_pods_) % unit_pods_;
    std::size_t member = 0;
    while (offset >= unit_[member].count) offset -= unit_[member++].count;
    answer_.first_to_fail = answer_.members[member].name;
    answer_.reason = placement.plan.reason(pod);
    answer_.runs_out = what_runs_out(placement.plan.reasons()[placement.plan.reason_id(pod)]);
  }

  Input input_;
  Cluster mix_;
  Warnings& warnings_;
  CapacityAnswer answer_;
  DerivedObjects derived_;
  std::vector<Replicas> unit_;
  std::int64_t unit_pods_ = 0;
  PodIndex own_pods_{};  ///< Where the copies start.
  std::uint32_t own_placed_ = 0;
  std::uint32_t first_ordinal_ = 0;
  std::vector<Replicas> copies_;
  std::optional<host::Trials> trials_;
  std::int64_t tried_ = 0;
  host::Placement last_;
  Warnings last_warnings_;
};

}  // namespace

std::int64_t CapacityAnswer::pods() const {
  std::int64_t all = 0;
  for (const Member& each : members) all += each.pods;
  return all;
}

CapacityAnswer find_capacity(Input input, Cluster mix, const host::PlaceOptions& options, Warnings& warnings,
                             const Drain* drain) {
  return CapacitySearch(std::move(input), std::move(mix), options, warnings).run(drain);
}

}  // namespace stowage::whatif
