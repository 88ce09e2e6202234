#include "controlplane/ordinal_labels.h"

namespace stowage {
namespace {

using Kind = Workload::Kind;

bool is_stateful(const Workload& workload) {
  return workload.kind == Kind::kStatefulSet ||
         (workload.pod_set && workload.pod_set->stands_for == name_of(Kind::kStatefulSet));
}

/// Empty if it has none, apart from a StatefulSet's.
std::string_view index_label_of(const Workload& workload) {
  if (workload.pod_set) return workload.pod_set->index_label;
  return workload.indexed ? kCompletionIndex : "";
}

}  // namespace

OrdinalLabels::OrdinalLabels(const Cluster& cluster) : keys_{kPodNameLabel, kPodIndexLabel, kCompletionIndex} {
  for (const Workload& workload : cluster.workloads) {
    if (workload.pod_set) keys_.insert(workload.pod_set->index_label);
  }
  for (const Pod& pod : cluster.pods) note_rules(pod);
  for (const Workload& workload : cluster.workloads) note_rules(workload.pod);
  for (const Service& service : cluster.services) {
    for (const auto& [key, value] : service.selector) note(service.ns, key);
  }
}

void OrdinalLabels::note_rules(const Pod& pod) {
  const auto note_rule = [&](const auto& rule, std::string_view ns) {
    if (!rule.selector) return;
    for (const Requirement& requirement : rule.selector->requirements) note(ns, requirement.key);
    for (const std::string& key : rule.match_label_keys) note(ns, key);
  };
  for (const SpreadConstraint& constraint : pod.spec->spread) note_rule(constraint, pod.ns);
  for (const PodAffinityTerm& term : pod.spec->affinity) {
    const std::string_view ns = term.namespaces.empty() && !term.namespace_selector ? pod.ns : std::string_view();
    note_rule(term, ns);
    for (const std::string& key : term.mismatch_label_keys) note(ns, key);
  }
}

void OrdinalLabels::note(std::string_view ns, std::string_view key) {
  if (keys_.contains(key)) read_.emplace(ns, key);
}

bool OrdinalLabels::is_read(std::string_view ns, std::string_view key) const {
  return read_.contains({ns, key}) || read_.contains({"", key});
}

bool OrdinalLabels::matter_for(const Workload& workload) const {
  const std::string& ns = workload.pod.ns;
  return is_read(ns, index_label_of(workload)) ||
         (is_stateful(workload) && (is_read(ns, kPodNameLabel) || is_read(ns, kPodIndexLabel)));
}

Pod with_ordinal(Pod pattern, const Workload& workload, std::uint32_t ordinal) {
  pattern.name += '-' + std::to_string(ordinal);
  if (is_stateful(workload)) {
    pattern.labels.set(kPodNameLabel, pattern.name);
    pattern.labels.set(kPodIndexLabel, std::to_string(ordinal));
  }
  if (const std::string_view key = index_label_of(workload); !key.empty())
    pattern.labels.set(key, std::to_string(ordinal));
  return pattern;
}

}  // namespace stowage
