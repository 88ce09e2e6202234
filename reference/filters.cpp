#include "reference/filters.h"

#include <algorithm>

#include "model/device_lookup.h"
#include "reference/bookings.h"
#include "reference/gpus.h"

namespace stowage::reference {
namespace {

using Kind = PodAffinityTerm::Kind;

void count_in_domain(std::map<Domain, std::int64_t>& counts, const PodAffinityTerm& term, const NodeState& node,
                     int sign) {
  const std::string* value = node.label(term.topology_key);
  if (value != nullptr && (counts[{term.topology_key, *value}] += sign) == 0) counts.erase({term.topology_key, *value});
}

bool is_in_any(const std::map<Domain, std::int64_t>& domains, const NodeState& node) {
  return !domains.empty() &&
         std::ranges::any_of(node.node->labels, [&](const Labels::Label& label) { return domains.contains(label); });
}

std::optional<Refusal> unless(bool passes, Refusal refusal) { return passes ? std::nullopt : std::optional(refusal); }

/// In preemption's trial kube-scheduler knows a pod's exclusive claims by their names alone, in whatever namespace.
int count_namesakes(const std::set<const ClaimState*>& exclusive, const Mounts& other) {
  return static_cast<int>(std::ranges::count_if(other.claims, [&](const Mounts::Use& use) {
    return use.is_named && std::ranges::count(exclusive, use.state->name(), &ClaimState::name) > 0;
  }));
}

}  // namespace

std::optional<Refusal> lasting_refusal(Plugin plugin, const PodSpec& spec, const Profile& profile, const Node& node) {
  switch (plugin) {
    case Plugin::kNodeUnschedulable:
      return unless(!node.unschedulable || tolerates_cordon(spec.tolerations), Refusal::kUnschedulable);
    case Plugin::kTaintToleration: return unless(tolerates_hard_taints(spec.tolerations, node.taints), Refusal::kTaint);
    case Plugin::kNodeAffinity:
      if (!profile.added_affinity.allows(node)) return Refusal::kAddedAffinity;
      return unless(spec.node_affinity.allows(node), Refusal::kNodeAffinity);
    default: return std::nullopt;
  }
}

bool fits_only_once(const QueueEntry& entry, const Node& node) {
  const Pod& pod = *entry.pod;
  if (entry.profile->runs(Plugin::kNodePorts, Stage::kFilter) && !pod.spec->ports.empty()) return true;
  if (!entry.profile->runs(Plugin::kInterPodAffinity, Stage::kFilter) || !node.labels.contains(kHostnameLabel))
    return false;
  return std::ranges::any_of(pod.spec->affinity, [&](const PodAffinityTerm& term) {
    const bool is_for_own_namespace = term.namespaces.empty() && !term.namespace_selector;
    const bool selects_itself = is_for_own_namespace && term.selector && term.selector->matches(pod.labels);
    return term.kind == Kind::kRequiredAnti && term.topology_key == kHostnameLabel && selects_itself;
  });
}

Filters::Filters(const Attempt& attempt) : attempt_(attempt) {
  for (const SpreadConstraint& constraint : attempt.entry.spread()) {
    if (constraint.hard) count_spread(constraint);
  }
  for (const NodeState& node : attempt.state.nodes) {
    for (const PodOnNode* other : node.bound_pods) count_affinity(*other->pod, node, 1);
  }
  if (attempt.mounts != nullptr) count_exclusive_claims();
  if (attempt.profile.runs(Plugin::kNodeAffinity, Stage::kPreFilter))
    named_nodes_ = attempt.spec.node_affinity.named_nodes();
}

void Filters::count_spread(const SpreadConstraint& constraint) {
  HardSpread& spread = spread_.emplace_back(HardSpread{.constraint = &constraint});
  for (const NodeState& node : attempt_.state.nodes) {
    if (!attempt_.has_spread_keys(true, node) || !attempt_.includes(constraint, node)) continue;
    spread.counts[*node.label(constraint.topology_key)] += attempt_.peers(constraint, node);
  }
  spread.find_floor();
}

void Filters::HardSpread::find_floor() {
  if (std::ssize(counts) < constraint->min_domains) return;
  floor = INT64_MAX;
  for (const auto& [value, count] : counts) floor = std::min(floor, count);
}

void Filters::count_affinity(const Pod& other, const NodeState& node, int sign) {
  for (const PodAffinityTerm& term : attempt_.spec.affinity) {
    if (term.kind == Kind::kRequired && is_partner(other)) count_in_domain(with_partner_, term, node, sign);
    if (term.kind == Kind::kRequiredAnti && attempt_.state.selects(term, attempt_.pod, true, other)) {
      count_in_domain(avoided_, term, node, sign);
    }
  }
  for (const PodAffinityTerm& term : other.spec->affinity) {
    if (term.kind == Kind::kRequiredAnti && attempt_.state.selects(term, other, false, attempt_.pod)) {
      count_in_domain(hostile_, term, node, sign);
    }
  }
}

void Filters::count_exclusive_claims() {
  for (const ClaimState* claim : exclusive_claims(*attempt_.mounts)) {
    const auto names_it = [&](const PodOnNode* other) {
      return other->mounts != nullptr && std::ranges::any_of(other->mounts->claims, [&](const auto& use) {
               return use.is_named && use.state == claim;
             });
    };
    const auto hosts_user = [&](const NodeState& node) { return std::ranges::any_of(node.bound_pods, names_it); };
    exclusive_claims_in_use_ += std::ranges::any_of(attempt_.state.nodes, hosts_user) ? 1 : 0;
  }
}

void Filters::add(const PodOnNode& on_node, NodeState& node) {
  node.add(on_node);
  move(on_node, node, 1);
}

void Filters::remove(const PodOnNode& on_node, NodeState& node) {
  node.remove(on_node);
  move(on_node, node, -1);
}

void Filters::move(const PodOnNode& on_node, const NodeState& node, int sign) {
  const Pod& pod = *on_node.pod;
  for (HardSpread& spread : spread_) {
    // Even a pod that was never counted moves the count.
    const LabelSelector* selector = attempt_.entry.selector_of(*spread.constraint);
    if (pod.ns != attempt_.pod.ns || selector == nullptr || !selector->matches(pod.labels)) continue;
    if (!attempt_.has_spread_keys(true, node) || !attempt_.includes(*spread.constraint, node)) continue;
    spread.counts[*node.label(spread.constraint->topology_key)] += sign;
    spread.find_floor();
  }
  count_affinity(pod, node, sign);
  if (attempt_.mounts != nullptr && on_node.mounts != nullptr) {
    exclusive_claims_in_use_ += sign * count_namesakes(exclusive_claims(*attempt_.mounts), *on_node.mounts);
  }
}

Verdict Filters::judge(const NodeState& node, NodeIndex index) {
  std::vector<const PodOnNode*> nominees = attempt_.nominees;
  std::erase_if(nominees, [&](const PodOnNode* each) { return each->node != index; });
  if (nominees.empty()) return first_objection(node, index);
  NodeState crowded = node;
  for (const PodOnNode* nominee : nominees) add(*nominee, crowded);
  const Verdict with_nominees = first_objection(crowded, index);
  for (const PodOnNode* nominee : nominees) remove(*nominee, crowded);
  return with_nominees.is_feasible() ? first_objection(node, index) : with_nominees;
}

Verdict Filters::first_objection(const NodeState& node, NodeIndex index) const {
  if (attempt_.gang_domain && !attempt_.gang_domain->has(node)) return {{{Refusal::kOutsideGangDomain}}};
  if (named_nodes_ && !std::ranges::binary_search(*named_nodes_, node.node->name)) return {{{Refusal::kNotNamed}}};
  if (const auto objection = attempt_.state.policy_counts.objection(attempt_.pod, *node.node)) return {{*objection}};
  if (attempt_.bookings != nullptr) {
    if (const auto objection = attempt_.bookings->objection(attempt_.pod, index)) return {{*objection}};
  }
  const auto might_yield = [&](const Objection& objection) {
    if (objection.refusal != Refusal::kShortage) return might_yield_to_eviction(objection.refusal);
    return objection.resource == kPods ||
           attempt_.spec.requests.ask.amount(objection.resource) <= node.node->allocatable.amount(objection.resource);
  };
  for (const Plugin plugin : attempt_.profile.plugins(Stage::kFilter)) {
    if (plugin == broken_filter_) return {.reached_broken_filter = true};
    if (plugin == Plugin::kDynamicResources && attempt_.devices != nullptr) {
      DeviceVerdict verdict = attempt_.state.devices.judge(*attempt_.devices, attempt_.index, *node.node);
      if (verdict.refusal) return {.objections = {{*verdict.refusal}}, .error = std::move(verdict.error)};
      continue;
    }
    const std::vector<Objection> found = objections(plugin, node);
    if (!found.empty()) return {found, std::ranges::all_of(found, might_yield)};
  }
  return {};
}

bool Filters::is_partner(const Pod& pod) const {
  return std::ranges::all_of(attempt_.spec.affinity, [&](const PodAffinityTerm& term) {
    return term.kind != Kind::kRequired || attempt_.state.selects(term, attempt_.pod, true, pod);
  });
}

std::vector<Objection> Filters::objections(Plugin plugin, const NodeState& node) const {
  if (plugin == Plugin::kNodeResourcesFit) return shortages(node);
  if (const auto refused = refusal(plugin, node)) return {{*refused}};
  if (is_volume_filter(plugin) && attempt_.mounts != nullptr) return volume_objections(plugin, node);
  return {};
}

std::optional<Refusal> Filters::refusal(Plugin plugin, const NodeState& node) const {
  switch (plugin) {
    case Plugin::kNodePorts: return unless(!node.has_clashing_port(attempt_.spec), Refusal::kPorts);
    case Plugin::kPodTopologySpread: return spread_refusal(node);
    case Plugin::kInterPodAffinity: return affinity_refusal(node);
    case Plugin::kDynamicResources:
      if (attempt_.devices == nullptr) return std::nullopt;
      return attempt_.state.devices.judge(*attempt_.devices, attempt_.index, *node.node).refusal;
    default: return lasting_refusal(plugin, attempt_.spec, attempt_.profile, *node.node);
  }
}

std::vector<Objection> Filters::shortages(const NodeState& node) const {
  std::vector<Objection> reasons;
  const auto check = [&](std::string_view resource, std::int64_t amount) {
    if (amount > node.node->allocatable.amount(resource) - node.used.amount(resource) &&
        !attempt_.profile.ignores(resource) &&
        !is_left_to_devices(resource, *node.node, attempt_.state.cluster.catalog)) {
      reasons.push_back(shortage_of(resource));
    }
  };
  check(kPods, 1);
  attempt_.spec.requests.ask.for_each(check);
  if (reasons.empty() && attempt_.entry.has_gpus) {
    if (const auto refused = gpu_refusal(attempt_.spec, node, attempt_.state.cluster.gpu_policy))
      reasons.push_back({*refused});
  }
  return reasons;
}

std::vector<Objection> Filters::volume_objections(Plugin plugin, const NodeState& node) const {
  const VolumeFilters::InUse in_use{node.mounts(), exclusive_claims_in_use_};
  std::vector<Objection> reasons;
  for (const Refusal refusal : attempt_.state.volume_filters.refusals(plugin, *attempt_.mounts, *node.node, in_use)) {
    reasons.push_back({refusal});
  }
  return reasons;
}

std::optional<std::int64_t> Filters::skew_on(const NodeState& node, const HardSpread& spread) const {
  const std::string* value = node.label(spread.constraint->topology_key);
  if (value == nullptr) return std::nullopt;
  const LabelSelector* selector = attempt_.entry.selector_of(*spread.constraint);
  const int self = selector != nullptr && selector->matches(attempt_.pod.labels) ? 1 : 0;
  return (spread.counts.contains(*value) ? spread.counts.at(*value) : 0) + self - spread.floor;
}

std::optional<Refusal> Filters::spread_refusal(const NodeState& node) const {
  for (const HardSpread& spread : spread_) {
    const std::optional<std::int64_t> skew = skew_on(node, spread);
    if (!skew) return Refusal::kSpreadKeyMissing;
    if (*skew > spread.constraint->max_skew) return Refusal::kSpreadSkew;
  }
  return std::nullopt;
}

std::optional<Refusal> Filters::affinity_refusal(const NodeState& node) const {
  for (const PodAffinityTerm& term : attempt_.spec.affinity) {
    if (term.kind != Kind::kRequired) continue;
    const std::string* value = node.label(term.topology_key);
    const bool may_be_first = with_partner_.empty() && is_partner(attempt_.pod);
    if (value == nullptr || !(may_be_first || with_partner_.contains({term.topology_key, *value}))) {
      return Refusal::kPodAffinity;
    }
  }
  return anti_affinity_refusal(node);
}

std::optional<Refusal> Filters::anti_affinity_refusal(const NodeState& node) const {
  if (is_in_any(avoided_, node)) return Refusal::kPodAntiAffinity;
  return unless(!is_in_any(hostile_, node), Refusal::kExistingAntiAffinity);
}

}  // namespace stowage::reference
