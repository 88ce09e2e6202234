#include "whatif/other_fates.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "controlplane/replacement.h"

namespace stowage::whatif {
namespace {

/// Beyond this, two more runs would keep the answer that was asked for waiting noticeably.
constexpr std::size_t kMostMovesToCompare = 10'000;

bool has_hard_spread(std::span<const SpreadConstraint> constraints) {
  return std::ranges::any_of(constraints, &SpreadConstraint::hard);
}

/// Whether a filter could refuse the pod for the drained nodes or the pods left on them, or let it go back there.
bool minds_drained_nodes(const Pod& pod, const std::vector<Profile>& profiles, const Catalog& catalog) {
  const PodSpec& spec = *pod.spec;
  const auto looks_at_other_nodes = [](const PodAffinityTerm& term) {
    return term.kind == PodAffinityTerm::Kind::kRequired ||
           (term.kind == PodAffinityTerm::Kind::kRequiredAnti && term.topology_key != kHostnameLabel);
  };
  const auto spreads_by_default = [&](const Profile& profile) {
    return spec.spread.empty() && profile.name == spec.scheduler_name && has_hard_spread(profile.default_spread);
  };
  const auto is_for_one_pod = [&](const ClaimUse& use) {
    const auto* claim = catalog.find<Claim>(use.claim_key(pod.ns, pod.name));
    return claim != nullptr && (claim->spec.access_modes & kReadWriteOncePod) != 0;
  };
  const auto is_wanted_elsewhere = [&](const std::string& key) {
    const auto* claim = catalog.find<ResourceClaim>(key);
    return claim != nullptr && claim->allocation &&
           (claim->allocation->reach.node.empty() || claim->owner.name != pod.name);
  };
  return std::ranges::any_of(claims_named_by(pod), is_wanted_elsewhere) || has_hard_spread(spec.spread) ||
         std::ranges::any_of(profiles, spreads_by_default) ||
         std::ranges::any_of(spec.affinity, looks_at_other_nodes) || tolerates_cordon(spec.tolerations) ||
         pod.group != nullptr || (pod.volumes && std::ranges::any_of(pod.volumes->claims, is_for_one_pod));
}

}  // namespace

OtherFates::OtherFates(const Cluster& cluster, const std::vector<Profile>& profiles,
                       const std::vector<std::string>& queries, const std::optional<host::PlaceOptions>& options) {
  const NodeNames drained = find_drained_nodes(cluster, queries);
  const PodOwners owners(cluster);
  const bool has_policy = Policy::is_in(cluster.catalog);  // Pods that stay Terminating still use their quotas.
  const auto minds = [&](const Pod& pod) { return minds_drained_nodes(pod, profiles, cluster.catalog); };
  std::size_t moves = 0;
  for (const Pod& pod : cluster.pods) {
    if (!drained.contains(pod.node_name) || !moves_in_a_drain(pod)) continue;
    ++moves;
    const Workload* workload = template_for(pod, owners);
    if (has_policy || !why_stuck_when_unreachable(pod, owners).empty() || minds(pod) ||
        (workload != nullptr && minds(workload->pod)))
      untried_.push_back(pod.qualified_name());
  }
  if (untried_.empty() || !options || moves > kMostMovesToCompare) return;

  untried_.clear();
  for (const NodeFate fate : {NodeFate::kCordoned, NodeFate::kUnreachable}) {
    Cluster copy = cluster;
    Warnings repeated;
    const Drain drain(copy, queries, repeated, fate);
    stranded_[fate] = drain.answer(host::place(copy, profiles, *options, repeated)).stranded();
  }
}

void OtherFates::warn_if_worse_than(const DrainAnswer& removed, Warnings& warnings) const {
  for (const auto& [fate, stranded] : stranded_) {
    if (stranded <= removed.stranded()) continue;
    warnings.inform("more pods would be stranded for as long as the Node objects are not deleted",
                    fmt::format("{} instead of {} with --as {}", stranded, removed.stranded(), name_of_fate(fate)));
  }
  for (const std::string& pod : untried_) {
    const auto move = std::ranges::lower_bound(removed.moves, pod, {}, &DrainAnswer::Move::pod);
    if (move->to.empty()) continue;
    warnings.inform(
        "these pods may be stranded for as long as the Node objects are not deleted; to find out, use --as cordoned "
        "or --as unreachable",
        pod);
  }
}

}  // namespace stowage::whatif
