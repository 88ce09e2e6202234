#include "host/run/explanation.h"

#include "host/run/device_steps.h"
#include "host/run/node_trial.h"
#include "model/policy_wording.h"

namespace stowage::host {
namespace {

/// Whether the cell map, the shortage kernel and the view each see just the nodes that the one before lets through.
bool filters_run_in_tiers(const PodClass& pod_class) {
  return pod_class.pipeline->filters_in_usual_order && !pod_class.pipeline->broken_filter;
}

}  // namespace

bool Explainer::is_typical(const PendingPod& pending) {
  const PodClass& pod_class = *pending.pod_class;
  return !pod_class.pinned && !pod_class.scoring_error && !pending.needs.any() && pending.domain.key == nullptr &&
         !pod_class.has_node_limits && !state_.is_held(pending.account) && state_.nodes_kept_from(pending).empty();
}

Explanation Explainer::explain(const PendingPod& pending) {
  const PackedCluster& cluster = state_.cluster();
  if (const auto rejection = cluster.rules().rejection(*pending.entry, pending.pod))
    return explain_rejection(cluster.nodes().node_count(), *rejection);
  const PolicyRun* policy = state_.policy();
  if (policy != nullptr && policy->holds(*pending.account)) return *policy->explain_hold(*pending.account);
  if (auto error = explain_device_error(state_, pending)) return *std::move(error);
  if (is_typical(pending)) return explain_classes({&pending, 1}).front();

  if (pending.pod_class->pinned || pending.entry->holds_nomination() ||
      (pending.needs.may_clash_with_nominees() && !state_.nodes_kept_from(pending).empty())) {
    return explain_node_by_node(pending);
  }
  const Account* forfeiter = state_.is_held(pending.account) ? pending.account : nullptr;
  const auto [known, is_new] =
      known_.try_emplace({pending.class_id, cluster.rules().message_key(pending.needs), pending.domain.key,
                          pending.domain.value, policy != nullptr ? policy->bookings_heeded() : 0, forfeiter});
  if (is_new) known->second = explain_node_by_node(pending);
  return known->second;
}

Explanation Explainer::explain_node_by_node(const PendingPod& pending) {
  const PackedCluster& cluster = state_.cluster();
  const PodClass& pod_class = *pending.pod_class;
  std::array<std::int64_t, kRefusalCount> refusals{};
  std::span<const NodeId> nodes = cluster.nodes().occupied_rows();
  const auto narrow_to = [&](std::span<const NodeId> some, Refusal for_the_rest) {
    refusals.at(static_cast<std::size_t>(for_the_rest)) += std::ssize(nodes) - std::ssize(some);
    nodes = some;
  };
  if (pending.domain.key != nullptr) {
    narrow_to(pending.domain.nodes(), Refusal::kOutsideGangDomain);
  } else if (pod_class.pinned) {
    narrow_to(state_.candidates(pending), Refusal::kNotNamed);
  }

  NodeTrial trial(state_, pending);
  std::vector<std::int64_t> shortages(cluster.columns().resources.columns);
  absl::flat_hash_map<const Objection*, std::int64_t> objections;
  for (const NodeId node : nodes) {
    const NodeVerdict verdict = trial.verdict_on(node);
    if (verdict.is_feasible()) {  // Nothing but these two keeps a pod from a feasible node.
      return state_.is_held(pending.account) ? explain_forfeit(*cluster.backlog().policy(), pending.account->queue)
                                             : *pod_class.scoring_error;
    }
    if (verdict.objection != nullptr) ++objections[verdict.objection];
    if (verdict.kind == NodeVerdict::Kind::kReachedBrokenFilter) {
      return explain_broken_plugin(*pod_class.pipeline->broken_filter, Stage::kFilter);
    }
    for (const Refusal refusal : verdict.refusals) ++refusals.at(static_cast<std::size_t>(refusal));
    for (const std::uint32_t column : verdict.short_columns) ++shortages[column];
  }

  RefusalTally tally;
  for (std::size_t i = 0; i < kRefusalCount; ++i) tally.add({static_cast<Refusal>(i)}, refusals.at(i));
  for (const auto& [objection, count] : objections) tally.add(*objection, count);
  for (std::uint32_t column = 0; column < shortages.size(); ++column) {
    if (shortages[column] > 0) tally.add(shortage_of(cluster.resource_name(column)), shortages[column]);
  }
  return tally.explain(cluster.nodes().node_count());
}

std::vector<Explanation> Explainer::explain_classes(std::span<const PendingPod> pods) {
  const PackedCluster& cluster = state_.cluster();
  std::vector<Explanation> messages(pods.size());
  const auto class_at = [&](std::size_t i) -> const PodClass& { return *pods[i].pod_class; };
  std::vector<std::size_t> tiered;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (filters_run_in_tiers(class_at(i))) {
      tiered.push_back(i);
    } else {
      messages[i] = explain_node_by_node(pods[i]);
    }
  }
  std::ranges::sort(tiered, {}, [&](std::size_t i) { return class_at(i).statics; });

  for (std::span<const std::size_t> rest = tiered; !rest.empty();) {
    window_.begin();
    std::vector<kernels::Scan> scans;
    while (scans.size() < rest.size() && window_.admit(pods[rest[scans.size()]].class_id, 1) > 0) {
      const std::size_t i = rest[scans.size()];
      scans.push_back({&window_.map_of(pods[i].class_id).cells, *class_at(i).demand});
    }
    window_.scan();
    for (kernels::Shortages& shortages : window_.backend().count_shortages(scans)) {
      const std::size_t i = rest.front();
      rest = rest.subspan(1);
      RefusalCensus census{window_.map_of(pods[i].class_id).nodes_by_faults, std::move(shortages)};
      cluster.rules().add_to(census, class_at(i));
      window_.view(pods[i].class_id).tally_refusals(census.tally);
      window_.retire(pods[i].class_id, 1);
      messages[i] = census.tally.explain(cluster.nodes().node_count());
    }
  }
  return messages;
}

}  // namespace stowage::host
