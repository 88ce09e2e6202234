#include "host/reference/filters.h"

#include <algorithm>

namespace stowage::reference {
namespace {

using Kind = PodAffinityTerm::Kind;

void add_domain(std::set<Domain>& domains, const PodAffinityTerm& term, const NodeState& node) {
  if (const std::string* value = node.label(term.topology_key)) domains.emplace(term.topology_key, *value);
}

bool is_in_any(const std::set<Domain>& domains, const NodeState& node) {
  return !domains.empty() &&
         std::ranges::any_of(node.node->labels, [&](const Labels::Label& label) { return domains.contains(label); });
}

std::optional<Refusal> unless(bool passes, Refusal refusal) { return passes ? std::nullopt : std::optional(refusal); }

}  // namespace

Filters::Filters(const Attempt& attempt) : attempt_(attempt) {
  for (const SpreadConstraint& constraint : attempt.entry.spread()) {
    if (constraint.hard) count_spread(constraint);
  }
  for (const NodeState& node : attempt.state.nodes) {
    for (const Pod* resident : node.residents) note_resident(*resident, node);
  }
}

void Filters::count_spread(const SpreadConstraint& constraint) {
  HardSpread& spread = spread_.emplace_back(HardSpread{.constraint = &constraint});
  for (const NodeState& node : attempt_.state.nodes) {
    if (!attempt_.has_spread_keys(true, node) || !attempt_.includes(constraint, node)) continue;
    spread.counts[*node.label(constraint.topology_key)] += attempt_.peers(constraint, node);
  }
  if (std::ssize(spread.counts) < constraint.min_domains) return;
  spread.floor = INT64_MAX;
  for (const auto& [value, count] : spread.counts) spread.floor = std::min(spread.floor, count);
}

void Filters::note_resident(const Pod& resident, const NodeState& node) {
  for (const PodAffinityTerm& term : attempt_.spec.affinity) {
    if (term.kind == Kind::kRequired && is_partner(resident)) add_domain(with_partner_, term, node);
    if (term.kind == Kind::kRequiredAnti && attempt_.state.selects(term, attempt_.pod, true, resident)) {
      add_domain(avoided_, term, node);
    }
  }
  for (const PodAffinityTerm& term : resident.spec->affinity) {
    if (term.kind == Kind::kRequiredAnti && attempt_.state.selects(term, resident, false, attempt_.pod)) {
      add_domain(hostile_, term, node);
    }
  }
}

bool Filters::is_partner(const Pod& pod) const {
  return std::ranges::all_of(attempt_.spec.affinity, [&](const PodAffinityTerm& term) {
    return term.kind != Kind::kRequired || attempt_.state.selects(term, attempt_.pod, true, pod);
  });
}

std::vector<Objection> Filters::objections(Plugin plugin, const NodeState& node) const {
  if (plugin == Plugin::kNodeResourcesFit) return shortages(node);
  if (const auto refused = refusal(plugin, node)) return {{*refused}};
  return {};
}

std::optional<Refusal> Filters::refusal(Plugin plugin, const NodeState& node) const {
  const PodSpec& spec = attempt_.spec;
  switch (plugin) {
    case Plugin::kNodeUnschedulable:
      return unless(!node.node->unschedulable || tolerates_cordon(spec.tolerations), Refusal::kUnschedulable);
    case Plugin::kTaintToleration:
      return unless(tolerates_hard_taints(spec.tolerations, node.node->taints), Refusal::kTaint);
    case Plugin::kNodeAffinity:
      if (!attempt_.profile.added_affinity.allows(*node.node)) return Refusal::kAddedAffinity;
      return unless(spec.node_affinity.allows(*node.node), Refusal::kNodeAffinity);
    case Plugin::kNodePorts: return unless(!ports_clash(node), Refusal::kPorts);
    case Plugin::kPodTopologySpread: return spread_refusal(node);
    case Plugin::kInterPodAffinity: return affinity_refusal(node);
    default: return std::nullopt;
  }
}

std::vector<Objection> Filters::shortages(const NodeState& node) const {
  std::vector<Objection> reasons;
  const auto check = [&](std::string_view resource, std::int64_t amount) {
    if (amount > node.node->allocatable.amount(resource) - node.used.amount(resource) &&
        !attempt_.profile.ignores(resource)) {
      reasons.push_back(shortage_of(resource));
    }
  };
  check(kPods, 1);
  attempt_.spec.requests.ask.for_each(check);
  return reasons;
}

bool Filters::ports_clash(const NodeState& node) const {
  for (const HostPort& wanted : attempt_.spec.ports) {
    for (const Pod* resident : node.residents) {
      for (const HostPort& held : resident->spec->ports) {
        if (wanted.clashes_with(held)) return true;
      }
    }
  }
  return false;
}

std::optional<Refusal> Filters::spread_refusal(const NodeState& node) const {
  for (const auto& [constraint, counts, floor] : spread_) {
    const std::string* value = node.label(constraint->topology_key);
    if (value == nullptr) return Refusal::kSpreadKeyMissing;
    const LabelSelector* selector = attempt_.entry.selector_of(*constraint);
    const int self = selector != nullptr && selector->matches(attempt_.pod.labels) ? 1 : 0;
    const std::int64_t count = counts.contains(*value) ? counts.at(*value) : 0;
    if (count + self - floor > constraint->max_skew) return Refusal::kSpreadSkew;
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
  if (is_in_any(avoided_, node)) return Refusal::kPodAntiAffinity;
  return unless(!is_in_any(hostile_, node), Refusal::kExistingAntiAffinity);
}

}  // namespace stowage::reference
